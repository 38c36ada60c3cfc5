// Numbers as text: the syntax that Ruby reads, and the digits that it prints for a Float.
#pragma once

#include <optional>
#include <string_view>

namespace rb {

class StringBuilder;

// Kernel#Integer and Kernel#Float take the whole text or nothing; to_i and to_f take a prefix.
enum class Parse { kWhole, kPrefix };

struct IntegerText {
  bool negative;
  int base;
  std::string_view digits;  // With their underscores.
};

// A `base` of zero or less lets a prefix such as 0x choose it, and otherwise means -base (or 10).
// With Parse::kPrefix it always succeeds, perhaps with no digits.
std::optional<IntegerText> scan_integer(std::string_view text, int base, Parse mode);

// With Parse::kPrefix it always succeeds, perhaps with 0.0.
std::optional<double> scan_float(std::string_view text, Parse mode);

// The shortest text that reads back as `number`, as Float#to_s lays it out.
void append_float(StringBuilder& out, double number);

// printf's conversion %f, %e, %g or %a of a finite number that is not negative. A precision below
// zero means the default; `alternate` is the # flag.
void append_float_conversion(StringBuilder& out, double number, char conversion, int precision,
                             bool alternate);

}  // namespace rb
