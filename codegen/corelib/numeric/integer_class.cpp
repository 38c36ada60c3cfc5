// The class Integer, apart from the operators that it shares with Float.
#include <cmath>

#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/numeric/internal.h"
#include "corelib/range/range.h"

namespace rb {
namespace {

Value absolute(Value self) { return integer_sign(self) < 0 ? integer_negate(self) : self; }
bool is_odd(Value self) { return (integer_low_bits(self) & 1) != 0; }

Value require_integer(Value value) {
  if (!is_integer(value)) raise(eTypeError, "not an integer");
  return value;
}

Value bitwise(Value self, Value name, Value other, Value (*operation)(Value, Value)) {
  if (is_integer(other)) return operation(self, other);
  if (is_float(other)) raise(eTypeError, "%s can't be coerced into Integer", inspect_cstr(other));
  return coerce_and_send(self, name, other);
}

// A count that is no fixnum shifts as far as any.
int64_t shift_count(Value value) {
  const Value count = value.is_fixnum() ? value : to_int(value);
  return count.is_fixnum() ? count.as_fixnum() : integer_sign(count) * kFixnumMax;
}

Value low_bits(Value integer, int64_t count) {
  return integer_and(integer, integer_subtract(integer_shift(fixnum(1), count), fixnum(1)));
}

Value bits_in_range(Value self, const Range* range) {
  const int64_t past_end =
      range->end.is_nil() ? kFixnumMin : shift_count(range->end) + (range->exclude_end ? 0 : 1);
  if (range->begin.is_nil()) {
    if (past_end <= 0 || low_bits(self, past_end) == fixnum(0)) return fixnum(0);
    raise(eArgumentError, "The beginless range for Integer#[] results in infinity");
  }
  const int64_t start = shift_count(range->begin);
  const Value shifted = integer_shift(self, -start);
  return past_end - (range->exclude_end ? 0 : 1) < start ? shifted
                                                         : low_bits(shifted, past_end - start);
}

Value bits_at(Value self, Value position, Optional count) {
  if (is<Range>(position) && !count.given()) return bits_in_range(self, as<Range>(position));
  const int64_t start = shift_count(position);
  if (!count.given()) return fixnum(start >= 0 && is_odd(integer_shift(self, -start)) ? 1 : 0);
  const int64_t length = shift_count(*count);
  return length < 0 ? integer_shift(self, -start) : low_bits(integer_shift(self, -start), length);
}

Value power(Value self, Value exponent, Optional modulus) {
  if (!modulus.given()) return number_power(self, exponent);
  if (!is_integer(exponent)) {
    raise(eTypeError, "Integer#pow() 2nd argument not allowed unless a 1st argument is integer");
  }
  if (integer_sign(exponent) < 0) {
    raise(eRangeError, "Integer#pow() 1st argument cannot be negative when 2nd argument specified");
  }
  if (!is_integer(*modulus)) {
    raise(eTypeError, "Integer#pow() 2nd argument not allowed unless all arguments are integers");
  }
  if (*modulus == fixnum(0)) raise_zero_division();
  return integer_modulo(integer_power_modulo(self, exponent, absolute(*modulus)), *modulus);
}

Value remainder_of(Value self, Value divisor) {
  if (is_float(divisor)) return numeric_remainder(self, divisor);
  if (!is_integer(divisor)) return coerce_and_send(self, "remainder"_sym, divisor);
  const Value magnitude = integer_modulo(absolute(self), absolute(divisor));
  return integer_sign(self) < 0 ? integer_negate(magnitude) : magnitude;
}

// Integers too long for a Float are divided first, to 64 bits and one that stands for the rest.
Value float_quotient(Value self, Value divisor) {
  if (!is_number(divisor)) return coerce_and_send(self, "fdiv"_sym, divisor);
  if (is_float(divisor) || divisor == fixnum(0) || self == fixnum(0) ||
      std::max(integer_bit_length(self), integer_bit_length(divisor)) <= 53) {
    return float_new(integer_to_double(self) / number_to_double(divisor));
  }
  const auto shift =
      static_cast<int64_t>(65 + integer_bit_length(divisor) - integer_bit_length(self));
  const Value scaled = integer_shift(absolute(self), std::max<int64_t>(shift, 0));
  const Value scaled_divisor = integer_shift(absolute(divisor), std::max<int64_t>(-shift, 0));
  const bool inexact = integer_modulo(scaled, scaled_divisor) != fixnum(0);
  const Value quotient =
      integer_or(integer_divide(scaled, scaled_divisor), fixnum(inexact ? 1 : 0));
  return float_new(std::scalbln(integer_to_double(quotient), -shift) * integer_sign(self) *
                   integer_sign(divisor));
}

Value least_common_multiple(Value self, Value other) {
  if (require_integer(other) == fixnum(0)) return other;
  return absolute(integer_multiply(integer_divide(self, integer_gcd(self, other)), other));
}

Array* digits_of(Value self, Optional radix) {
  const Value base = radix.given() ? to_int(*radix) : fixnum(10);
  if (integer_sign(self) < 0) raise(eMathDomainError, "out of domain");
  if (integer_sign(base) < 0) raise(eArgumentError, "negative radix");
  if (integer_compare(base, fixnum(2)) < 0)
    raise(eArgumentError, "invalid radix %ld", base.as_fixnum());

  Array* digits = new_array(4);
  if (!self.is_fixnum() && integer_compare(base, fixnum(36)) <= 0) {
    StringBuilder text;
    append_integer(text, self, static_cast<int>(base.as_fixnum()));
    for (size_t i = text.size(); i-- > 0;)
      array_push(digits, fixnum(ascii::digit_value(text.view()[i])));
    return digits;
  }
  do {
    array_push(digits, integer_modulo(self, base));
    self = integer_divide(self, base);
    poll();
  } while (self != fixnum(0));
  return digits;
}

String* to_text(Value self, Optional radix) {
  const int64_t base = radix.given() ? to_int64(*radix) : 10;
  if (base < 2 || base > 36) raise(eArgumentError, "invalid radix %ld", base);
  StringBuilder out(Encoding::kUsAscii);
  if (base == 10 && self.is_fixnum()) {
    out.append_integer(self.as_fixnum());
  } else {
    append_integer(out, self, static_cast<int>(base));
  }
  return out.finish();
}

String* to_character(Value self, Optional encoding_name) {
  if (!self.is_fixnum()) raise(eRangeError, "bignum out of char range");
  const int64_t code = self.as_fixnum();
  const Encoding encoding = encoding_name.given() ? to_encoding(*encoding_name)
                            : code > INT8_MAX     ? Encoding::kBinary
                                                  : Encoding::kUsAscii;
  const int64_t largest = encoding == Encoding::kUtf8     ? UINT32_MAX
                          : encoding == Encoding::kBinary ? UINT8_MAX
                                                          : INT8_MAX;
  if (code < 0 || code > largest) raise(eRangeError, "%ld out of char range", code);
  if (!utf8::is_scalar(code)) raise(eRangeError, "invalid codepoint 0x%lX in UTF-8", code);
  char bytes[utf8::kMaxLength] = {static_cast<char>(code)};
  return string_new({bytes, encoding == Encoding::kUtf8 ? utf8::encode(code, bytes) : 1}, encoding);
}

Array* coerce(Value self, Value other) {
  if (is_integer(other)) return array_of(other, self);
  return array_of(float_new(convert_to_float(other)), float_new(integer_to_double(self)));
}

template <Rounding kRounding>
Value round_in_direction(Value self, Optional digits) {
  return digits.given() ? round_integer(self, to_int64(*digits), kRounding) : self;
}

template <int kStep>
Value count_to(Value self, Value limit, Block block) {
  if (self.is_fixnum() && limit.is_fixnum()) {
    for (int64_t i = self.as_fixnum(); (limit.as_fixnum() - i) * kStep >= 0; i += kStep) {
      block(fixnum(i));
      poll();
    }
    return self;
  }
  const auto is_past = kStep > 0 ? number_greater : number_less;
  for (Value i = self; !is_past(i, limit).truthy(); i = integer_add(i, fixnum(kStep))) {
    block(i);
    poll();
  }
  return self;
}

template <int kStep>
Value count_size(Value self, Args args) {
  if (!is_number(args[0])) raise_comparison_failed(self, args[0]);
  const Value distance =
      kStep > 0 ? number_subtract(args[0], self) : number_subtract(self, args[0]);
  if (number_less(distance, fixnum(0)).truthy()) return fixnum(0);
  if (is_float(distance) && std::isinf(float_value(distance))) return distance;
  return integer_add(to_int(distance), fixnum(1));
}

Value times(Value self, Block block) {
  count_to<1>(fixnum(0), integer_subtract(self, fixnum(1)), block);
  return self;
}

Value times_size(Value self, Args) { return integer_sign(self) < 0 ? fixnum(0) : self; }

Value square_root(Value, Value value) {
  const Value integer = to_int(value);
  if (integer_sign(integer) < 0)
    raise(eMathDomainError, R"(Numerical argument is out of domain - "isqrt")");
  return integer_sqrt(integer);
}

void define_bit_operations() {
  def(cInteger, "&",
      [](Value self, Value other) { return bitwise(self, "&"_sym, other, integer_and); });
  def(cInteger, "|",
      [](Value self, Value other) { return bitwise(self, "|"_sym, other, integer_or); });
  def(cInteger, "^",
      [](Value self, Value other) { return bitwise(self, "^"_sym, other, integer_xor); });
  def(cInteger, "~", [](Value self) { return integer_subtract(fixnum(-1), self); });
  def(cInteger, "<<",
      [](Value self, Value count) { return integer_shift(self, shift_count(count)); });
  def(cInteger, ">>",
      [](Value self, Value count) { return integer_shift(self, -shift_count(count)); });
  def(cInteger, "[]", bits_at);
  def(cInteger, "bit_length", integer_bit_length);
  def(cInteger, "size", [](Value self) {
    return self.is_fixnum() ? 8 : (integer_bit_length(absolute(self)) + 7) / 8;
  });
  def(cInteger, "allbits?", [](Value self, Value mask) {
    const Value bits = to_int(mask);
    return integer_compare(integer_and(self, bits), bits) == 0;
  });
  def(cInteger, "anybits?",
      [](Value self, Value mask) { return integer_and(self, to_int(mask)) != fixnum(0); });
  def(cInteger, "nobits?",
      [](Value self, Value mask) { return integer_and(self, to_int(mask)) == fixnum(0); });
}

void define_arithmetic() {
  define_operators(cInteger);
  def_singleton(cInteger, "sqrt", square_root);
  def(cInteger, "-@", integer_negate);
  def(cInteger, {"abs", "magnitude"}, absolute);
  def(cInteger, {"succ", "next"}, [](Value self) { return integer_add(self, fixnum(1)); });
  def(cInteger, "pred", [](Value self) { return integer_add(self, fixnum(-1)); });
  def(cInteger, "pow", power);
  def(cInteger, "remainder", remainder_of);
  def(cInteger, "fdiv", float_quotient);
  def(cInteger, "ceildiv", [](Value self, Value divisor) {
    return send(number_floor_divide(integer_negate(self), divisor), "-@"_sym);
  });
  def(cInteger, "gcd",
      [](Value self, Value other) { return integer_gcd(self, require_integer(other)); });
  def(cInteger, "lcm", least_common_multiple);
  def(cInteger, "gcdlcm", [](Value self, Value other) {
    return array_of(integer_gcd(self, require_integer(other)), least_common_multiple(self, other));
  });
  def(cInteger, "digits", digits_of);
  def(cInteger, "floor", round_in_direction<Rounding::kFloor>);
  def(cInteger, "ceil", round_in_direction<Rounding::kCeiling>);
  def(cInteger, "truncate", round_in_direction<Rounding::kTruncate>);
  def(cInteger, "round", [](Value self, Optional digits, Keywords options) {
    return round_integer(self, digits.given() ? to_int64(*digits) : 0, rounding_from(options));
  });
}

}  // namespace

Value round_integer(Value integer, int64_t digits, Rounding rounding) {
  if (digits >= 0) return integer;
  const bool is_directed = rounding == Rounding::kFloor || rounding == Rounding::kCeiling;
  if (!is_directed && -static_cast<uint64_t>(digits) > integer_bit_length(integer))
    return fixnum(0);
  const Value unit = integer_power(fixnum(10), -static_cast<uint64_t>(digits));
  const Value excess = integer_modulo(integer, unit);
  if (excess == fixnum(0)) return integer;
  const bool negative = integer_sign(integer) < 0;
  const int past_half = integer_compare(integer_add(excess, excess), unit);
  bool up = past_half > 0;
  switch (rounding) {
    case Rounding::kFloor: up = false; break;
    case Rounding::kCeiling: up = true; break;
    case Rounding::kTruncate: up = negative; break;
    case Rounding::kHalfUp: up |= past_half == 0 && !negative; break;
    case Rounding::kHalfDown: up |= past_half == 0 && negative; break;
    case Rounding::kHalfEven: up |= past_half == 0 && is_odd(integer_divide(integer, unit)); break;
  }
  const Value below = integer_subtract(integer, excess);
  return up ? integer_add(below, unit) : below;
}

void define_integer() {
  set_instance_type<Bignum>(cInteger, nullptr);
  define_arithmetic();
  define_bit_operations();
  def_singleton(cInteger, "try_convert",
                [](Value, Value value) { return try_convert(value, cInteger, "to_int"_sym); });
  def(cInteger, "eql?", [](Value self, Value other) {
    return is_integer(other) && integer_compare(self, other) == 0;
  });
  def(cInteger, "hash", [](Value self) {
    return hash_result(self.is_fixnum() ? hash_word(self.bits) : bignum_hash(as<Bignum>(self)));
  });
  def(cInteger, "odd?", is_odd);
  def(cInteger, "even?", [](Value self) { return !is_odd(self); });
  def(cInteger, "integer?", [](Value) { return true; });
  def(cInteger, {"to_i", "to_int", "ord", "numerator"}, [](Value self) { return self; });
  def(cInteger, "denominator", [](Value) { return 1; });
  def(cInteger, "to_f", [](Value self) { return float_new(integer_to_double(self)); });
  def(cInteger, {"to_s", "inspect"}, to_text);
  def(cInteger, "chr", to_character);
  def(cInteger, "coerce", coerce);
  def_iterator<times_size>(cInteger, "times", times);
  def_iterator<count_size<1>>(cInteger, "upto", count_to<1>);
  def_iterator<count_size<-1>>(cInteger, "downto", count_to<-1>);
}

}  // namespace rb
