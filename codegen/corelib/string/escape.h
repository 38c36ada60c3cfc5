// Text as Ruby source: String#inspect, dump and undump, and Symbol#inspect.
#pragma once

#include <string_view>

#include "corelib/string/text.h"

namespace rb {

class StringBuilder;

void append_inspected_text(StringBuilder& out, const Text& text);
void append_dumped_text(StringBuilder& out, const Text& text);

// Returns null, or what is wrong with `dumped`.
const char* append_undumped_text(StringBuilder& out, std::string_view dumped);

// Whether a symbol can be written without quotes: as `:name`, and as the key `name:`.
bool is_plain_symbol(std::string_view name);
bool is_plain_symbol_key(std::string_view name);

// `\x0A` and the like: the prefix, then at least `digits` upper-case hexadecimal digits.
void append_hex(StringBuilder& out, std::string_view prefix, uint32_t value, int digits);

}  // namespace rb
