// The template language of Array#pack and String#unpack.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rb {

inline constexpr std::string_view kBase64Digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct PackDirective {
  enum class Kind : uint8_t { kOther, kSigned, kUnsigned, kReal };

  char letter;
  Kind kind;
  uint8_t size;  // In bytes, of a number.
  bool big_endian;
  bool star;
  bool has_count;
  size_t count;  // 1 if none is written.

  // Where a number's byte of some significance lies, counting both from 0.
  size_t position_of(size_t significance) const {
    return big_endian ? size - 1 - significance : significance;
  }
};

class PackTemplate {
 public:
  // `operation` is "pack" or "unpack", for messages.
  PackTemplate(std::string_view text, const char* operation)
      : text_(text), rest_(text), operation_(operation) {}

  // False at the end. Raises for a modifier that the directive does not take.
  bool next(PackDirective* directive);
  [[noreturn]] void raise_unknown(char letter) const;

 private:
  void take_modifiers(PackDirective* directive);
  void take_count(PackDirective* directive);

  std::string_view text_;
  std::string_view rest_;
  const char* operation_;
};

}  // namespace rb
