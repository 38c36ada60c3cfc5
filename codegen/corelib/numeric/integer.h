// Integer: fixnums, and Bignums for every value that is no fixnum. The functions take and return
// Integers of either kind; the operators that also accept Floats and coerce are in arithmetic.h.
#pragma once

#include <span>
#include <string_view>

#include "corelib/object/object.h"

namespace rb {

class StringBuilder;

// Immutable. GMP's limbs follow, least significant first; the last is not zero.
struct Bignum : HeapObject {
  int64_t signed_size;  // The number of limbs, negated for a negative number.
};

inline bool is_integer(Value value) { return value.is_fixnum() || is<Bignum>(value); }

Value integer_from_wide(__int128_t number);
inline Value integer_new(int64_t number) {
  return fits_fixnum(number) ? fixnum(number) : integer_from_wide(number);
}
inline Value integer_from_unsigned(uint64_t number) { return integer_from_wide(number); }
// Truncates. Raises FloatDomainError for NaN and the infinities.
Value integer_from_double(double number);
// From digits of `base`, perhaps with underscores, and no sign or prefix.
Value integer_from_digits(std::string_view digits, int base, bool negative);

// A magnitude in groups of 1 to 32 bits, least significant first. There is at least one group, and
// they are in collected memory.
std::span<uint32_t> integer_to_groups(Value integer, int bits);
Value integer_from_groups(std::span<const uint32_t> groups, int bits);

// False if it does not fit.
bool integer_to_int64(Value integer, int64_t* result);
// The low 64 bits of its two's complement.
uint64_t integer_low_bits(Value integer);
// The nearest Float.
double integer_to_double(Value integer);
void append_integer(StringBuilder& out, Value integer, int base = 10);

// -1, 0 or 1. `number` is not NaN.
int integer_sign(Value integer);
int integer_compare(Value left, Value right);
int integer_compare_double(Value integer, double number);
uint64_t bignum_hash(const Bignum* integer);

Value integer_add(Value left, Value right);
Value integer_subtract(Value left, Value right);
Value integer_multiply(Value left, Value right);
// These two round towards negative infinity, and raise ZeroDivisionError.
Value integer_divide(Value left, Value right);
Value integer_modulo(Value left, Value right);
Value integer_negate(Value integer);
Value integer_and(Value left, Value right);
Value integer_or(Value left, Value right);
Value integer_xor(Value left, Value right);
// To the left, or to the right if `count` is negative.
Value integer_shift(Value integer, int64_t count);
Value integer_power(Value base, uint64_t exponent);
// `exponent` is not negative, and `modulus` is positive.
Value integer_power_modulo(Value base, Value exponent, Value modulus);
Value integer_gcd(Value left, Value right);
// `integer` is not negative.
Value integer_sqrt(Value integer);
uint64_t integer_bit_length(Value integer);

}  // namespace rb
