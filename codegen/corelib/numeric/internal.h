// What the files that define the numeric classes share.
#pragma once

#include "corelib/numeric/arithmetic.h"
#include "corelib/object/define.h"
#include "corelib/string/builder.h"

namespace rb {

extern Class* eMathDomainError;

// Which way `round`, `floor`, `ceil` and `truncate` go.
enum class Rounding { kHalfUp, kHalfEven, kHalfDown, kFloor, kCeiling, kTruncate };

// From the `half:` keyword.
Rounding rounding_from(Keywords options);
// To a multiple of 10 ** -digits.
Value round_integer(Value integer, int64_t digits, Rounding rounding);

// An Integer or a Float as a double.
inline double number_to_double(Value number) {
  return is_integer(number) ? integer_to_double(number) : float_value(number);
}

// Numeric#div and Numeric#divmod.
Value number_floor_divide(Value left, Value right);
Value number_divide_and_modulo(Value left, Value right);

// Numeric#remainder, from `%`.
Value numeric_remainder(Value self, Value divisor);

// For results that would be a Rational or a Complex.
[[noreturn]] void raise_unsupported_number(const char* type);

// The operators that Integer and Float have in common.
void define_operators(Class* klass);

// Each defines the methods of one file.
void init_bignums();
void define_integer();
void define_float();
void define_number_conversions();
void define_math();
void define_random();

}  // namespace rb
