#include "diag/json_buffer.h"

#include <algorithm>
#include <bit>
#include <charconv>

namespace heddle::diag {
namespace {

// Of the well-formed multi-byte character that `text` starts with, or 0.
size_t utf8_length(std::string_view text) {
  constexpr uint32_t kLeastOfLength[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3F);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kLeastOfLength[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

}  // namespace

JsonBuffer& JsonBuffer::operator<<(std::string_view verbatim) {
  size_ += verbatim.copy(bytes_ + size_, verbatim.size());
  return *this;
}

JsonBuffer& JsonBuffer::operator<<(uint64_t number) {
  size_ = std::to_chars(bytes_ + size_, bytes_ + kCapacity, number).ptr - bytes_;
  return *this;
}

JsonBuffer& JsonBuffer::operator<<(Quoted string) {
  put('"');
  for (size_t at = 0; at < std::min(string.text.size(), kLongestString);) {
    const char byte = string.text[at];
    const auto code = static_cast<uint8_t>(byte);
    size_t length = 0;
    if (code >= 0x80) {
      length = utf8_length(string.text.substr(at));
      *this << (length != 0 ? string.text.substr(at, length) : "\\ufffd");
    } else if (code < 0x20) {
      *this << (code < 0x10 ? "\\u000" : "\\u001");
      put("0123456789abcdef"[code % 16]);
    } else {
      if (byte == '"' || byte == '\\') put('\\');
      put(byte);
    }
    at += std::max<size_t>(length, 1);
  }
  put('"');
  return *this;
}

JsonBuffer& JsonBuffer::operator<<(Microseconds time) {
  const auto nanoseconds = static_cast<uint64_t>(std::max<hd_time>(time.nanoseconds, 0));
  *this << nanoseconds / 1000 << ".";
  for (const uint64_t place : {100, 10, 1}) put(static_cast<char>('0' + nanoseconds / place % 10));
  return *this;
}

}  // namespace heddle::diag
