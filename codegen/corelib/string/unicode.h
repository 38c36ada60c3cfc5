// Unicode character properties and case mapping, from Oniguruma's and the C library's tables.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rb::unicode {

// What one character becomes: "ß" in upper case is "SS".
struct Mapping {
  uint32_t codepoints[3];
  size_t count;

  const uint32_t* begin() const { return codepoints; }
  const uint32_t* end() const { return codepoints + count; }
};

Mapping to_upper(uint32_t codepoint);
Mapping to_lower(uint32_t codepoint);
Mapping to_title(uint32_t codepoint);
Mapping fold_case(uint32_t codepoint);

bool is_printable(uint32_t codepoint);
bool is_alphabetic(uint32_t codepoint);

}  // namespace rb::unicode
