// UTF-8 and ASCII primitives. They read only inside the bytes given, whatever those bytes are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rb::ascii {

constexpr bool is_digit(uint32_t c) { return c >= '0' && c <= '9'; }
constexpr bool is_upper(uint32_t c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(uint32_t c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_alpha(uint32_t c) { return is_upper(c) || is_lower(c); }
constexpr bool is_alnum(uint32_t c) { return is_alpha(c) || is_digit(c); }
constexpr bool is_space(uint32_t c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_print(uint32_t c) { return c >= ' ' && c <= '~'; }
constexpr char to_upper(char c) { return is_lower(c) ? static_cast<char>(c - 'a' + 'A') : c; }
constexpr char to_lower(char c) { return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c; }

// The value of a digit in bases up to 36, or kNoDigit, which is too large for any base.
constexpr int kNoDigit = 99;
constexpr int digit_value(char c) {
  if (is_digit(c)) return c - '0';
  return is_alpha(c) ? to_lower(c) - 'a' + 10 : kNoDigit;
}

// The length of the longest prefix without a byte above 127.
size_t prefix_length(std::string_view bytes);
inline bool is_ascii(std::string_view bytes) { return prefix_length(bytes) == bytes.size(); }

bool equal_ignoring_case(std::string_view left, std::string_view right);

}  // namespace rb::ascii

namespace rb::utf8 {

constexpr size_t kMaxLength = 4;
constexpr uint32_t kMaxCodepoint = 0x10FFFF;

// One character. A byte that starts no well-formed sequence is a character of its own.
struct Char {
  uint32_t codepoint;  // The byte itself, if not valid.
  uint8_t length;
  bool valid;
};

constexpr bool is_continuation(char byte) { return (byte & 0xC0) == 0x80; }
constexpr bool is_scalar(uint64_t codepoint) {
  return codepoint <= kMaxCodepoint && (codepoint < 0xD800 || codepoint > 0xDFFF);
}

Char decode_multibyte(std::string_view bytes, size_t offset);

// Requires offset < bytes.size().
inline Char decode(std::string_view bytes, size_t offset) {
  const auto lead = static_cast<uint8_t>(bytes[offset]);
  return lead < 0x80 ? Char{lead, 1, true} : decode_multibyte(bytes, offset);
}

// How many bytes at `offset` could begin a well-formed sequence; at least 1.
size_t truncated_length(std::string_view bytes, size_t offset);

// Writes up to kMaxLength bytes and returns their number.
size_t encode(uint32_t codepoint, char* out);

bool is_valid(std::string_view bytes);

// For well-formed text: the number of characters, and the offset of character `index` (the size of
// the text if there are fewer).
size_t count_valid(std::string_view bytes);
size_t offset_in_valid(std::string_view bytes, size_t index);

// The offset of the character that contains the byte at `offset`.
size_t char_start(std::string_view bytes, size_t offset);

}  // namespace rb::utf8
