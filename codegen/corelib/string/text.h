// Text: a string's bytes at one moment, seen as characters.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "corelib/string/utf8.h"

namespace rb {

enum class Encoding : uint8_t { kUtf8 = 0, kBinary = 1, kUsAscii = 2 };

// "UTF-8", and the form that messages use, which for binary is "BINARY (ASCII-8BIT)".
const char* encoding_name(Encoding encoding);
const char* encoding_description(Encoding encoding);

// What is known of some bytes in their encoding. kValid implies a byte above 127.
enum class Content : uint8_t { kUnknown = 0, kAscii = 1, kValid = 2, kBroken = 3 };

Content classify(std::string_view bytes, Encoding encoding);

// A racing writer can make `content` untrue. The results are then meaningless, but every method
// still stays inside `bytes`.
struct Text {
  std::string_view bytes;
  Encoding encoding;
  Content content;  // Never kUnknown.

  size_t size() const { return bytes.size(); }
  bool is_ascii() const { return content == Content::kAscii; }
  bool is_valid() const { return content != Content::kBroken; }
  bool is_single_byte() const { return is_ascii() || encoding != Encoding::kUtf8; }

  // Requires offset < size().
  utf8::Char char_at(size_t offset) const {
    if (encoding == Encoding::kUtf8) return utf8::decode(bytes, offset);
    const auto byte = static_cast<uint8_t>(bytes[offset]);
    return {byte, 1, byte < 0x80 || encoding == Encoding::kBinary};
  }

  // The offset after the character at `offset`; at the end, one more than size().
  size_t next(size_t offset) const {
    return offset + (offset < size() ? char_at(offset).length : 1);
  }

  // The offset of the character before `offset`, which is not 0.
  size_t previous(size_t offset) const {
    return is_single_byte() ? offset - 1 : utf8::char_start(bytes, offset - 1);
  }

  bool is_boundary(size_t offset) const {
    return is_single_byte() || utf8::char_start(bytes, offset) == offset;
  }

  // The number of characters: in all, and before a byte offset.
  size_t length() const { return index_at(size()); }
  size_t index_at(size_t offset) const {
    return is_single_byte() ? offset : count_multibyte(offset);
  }

  // The offset `count` characters after `offset`, at most size().
  size_t advance(size_t offset, size_t count) const {
    return is_single_byte() ? offset + std::min(count, size() - offset)
                            : advance_multibyte(offset, count);
  }

  bool starts_with(std::string_view prefix) const {
    return bytes.starts_with(prefix) && is_boundary(prefix.size());
  }
  bool ends_with(std::string_view suffix) const {
    return bytes.ends_with(suffix) && is_boundary(size() - suffix.size());
  }

  // The first match at or after `from`, or the last at or before it, that starts on a character.
  size_t find(std::string_view needle, size_t from = 0) const;
  size_t rfind(std::string_view needle, size_t from = kNotFound) const;
  static constexpr size_t kNotFound = std::string_view::npos;

 private:
  size_t count_multibyte(size_t end) const;
  size_t advance_multibyte(size_t offset, size_t count) const;
};

}  // namespace rb
