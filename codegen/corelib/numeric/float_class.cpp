// The class Float, apart from the operators that it shares with Integer.
#include <cfloat>
#include <cmath>

#include "corelib/array/array.h"
#include "corelib/numeric/internal.h"
#include "corelib/numeric/number_text.h"

namespace rb {
namespace {

// The fraction is scaled by itself, which keeps more of its bits. `number` is not negative.
double round_half_even(double number, double scale) {
  double whole;
  const double fraction = std::modf(number, &whole) * scale;
  const double below = whole * scale + std::floor(fraction);
  const double excess = fraction - std::floor(fraction);
  if (excess > 0.5) return below + 1;
  const bool is_tie = excess == 0.5 || (excess > 0 && (below + 0.5) / scale <= number);
  return is_tie ? below + std::fmod(below, 2) : below;
}

// `number * scale` rounded to a whole number. The product is itself rounded, so, as in ruby, every
// case but the ceiling looks back at `number` to see on which side of the boundary it lies.
double round_scaled(double number, double scale, Rounding rounding) {
  if (rounding == Rounding::kTruncate)
    rounding = number < 0 ? Rounding::kCeiling : Rounding::kFloor;
  const double scaled = number * scale;
  const double below = std::floor(scaled);
  if (rounding == Rounding::kCeiling) return std::ceil(scaled);
  if (rounding == Rounding::kFloor)
    return scale != 1 && (below + 1) / scale <= number ? below + 1 : below;
  if (number < 0) return -round_scaled(-number, scale, rounding);

  const double nearest = std::round(scaled);
  switch (rounding) {
    case Rounding::kHalfDown:
      return scaled != below && (nearest - 0.5) / scale >= number ? nearest - 1 : nearest;
    case Rounding::kHalfEven: return round_half_even(number, scale);
    default: return scale != 1 && (nearest + 0.5) / scale <= number ? nearest + 1 : nearest;
  }
}

// With integers, for more places than a Float can scale by.
double round_exactly(double number, int64_t digits, Rounding rounding) {
  int exponent;
  const Value mantissa =
      integer_from_double(std::ldexp(std::frexp(number, &exponent), DBL_MANT_DIG));
  // The number is mantissa / 2**places, which is mantissa * 5**places / 10**places.
  const int64_t places = DBL_MANT_DIG - exponent;
  if (places <= digits) return number;
  StringBuilder text;
  const Value decimal = integer_multiply(mantissa, integer_power(fixnum(5), places));
  append_integer(text, round_integer(decimal, digits - places, rounding));
  text.append('e');
  text.append_integer(-places);
  return *scan_float(text.view(), Parse::kPrefix);
}

double round_to_places(double number, int64_t digits, Rounding rounding) {
  constexpr int kMostScalableDigits = 14;
  if (number == 0 || !std::isfinite(number)) return number;
  int exponent;
  std::frexp(number, &exponent);
  // A binary place is worth between a quarter and a third of a decimal one.
  if (digits >= DBL_DECIMAL_DIG - (exponent > 0 ? exponent / 4 : exponent / 3 - 1)) return number;
  if (digits > kMostScalableDigits) return round_exactly(number, digits, rounding);
  double scale = 1;
  for (int64_t i = 0; i < digits; ++i) scale *= 10;
  return round_scaled(number, scale, rounding) / scale;
}

Value round_float(Value self, Optional places, Rounding rounding) {
  const double number = float_value(self);
  const int64_t digits = places.given() ? to_int64(*places) : 0;
  if (digits > 0) return float_new(round_to_places(number, digits, rounding));
  const bool is_directed = rounding == Rounding::kFloor || rounding == Rounding::kCeiling;
  const double whole = digits == 0 || is_directed ? round_scaled(number, 1, rounding) : number;
  return round_integer(integer_from_double(whole), digits, rounding);
}

template <Rounding kRounding>
Value round_in_direction(Value self, Optional places) {
  return round_float(self, places, kRounding);
}

String* to_text(Value self) {
  StringBuilder out(Encoding::kUsAscii);
  append_float(out, float_value(self));
  return out.finish();
}

bool is_equal_float(Value self, Value other) {
  return is_float(other) && float_value(self) == float_value(other);
}

Value hash(Value self) {
  const double number = float_value(self);
  if (number == 0) return hash_result(hash_word(try_flonum(0).bits));
  return hash_result(
      hash_word(self.is_flonum() ? self.bits : __builtin_bit_cast(uint64_t, number)));
}

Value infinite_sign(Value self) {
  const double number = float_value(self);
  return std::isinf(number) ? fixnum(number < 0 ? -1 : 1) : kNil;
}

void define_constants() {
  define_const(cFloat, "INFINITY", float_new(HUGE_VAL));
  define_const(cFloat, "NAN", float_new(NAN));
  define_const(cFloat, "EPSILON", float_new(DBL_EPSILON));
  define_const(cFloat, "MAX", float_new(DBL_MAX));
  define_const(cFloat, "MIN", float_new(DBL_MIN));
  define_const(cFloat, "DIG", fixnum(DBL_DIG));
  define_const(cFloat, "MANT_DIG", fixnum(DBL_MANT_DIG));
  define_const(cFloat, "RADIX", fixnum(FLT_RADIX));
  define_const(cFloat, "MAX_EXP", fixnum(DBL_MAX_EXP));
  define_const(cFloat, "MIN_EXP", fixnum(DBL_MIN_EXP));
  define_const(cFloat, "MAX_10_EXP", fixnum(DBL_MAX_10_EXP));
  define_const(cFloat, "MIN_10_EXP", fixnum(DBL_MIN_10_EXP));
}

}  // namespace

Rounding rounding_from(Keywords options) {
  if (options.hash.is_nil()) return Rounding::kHalfUp;
  options.permit({"half"_sym});
  const Value half = options.get("half"_sym);
  const std::string_view name = half.is_nil() ? "up" : to_s(half)->view();
  if (name == "up") return Rounding::kHalfUp;
  if (name == "even") return Rounding::kHalfEven;
  if (name == "down") return Rounding::kHalfDown;
  raise(eArgumentError, "invalid rounding mode: %s", to_s_cstr(half));
}

void define_float() {
  set_instance_type<BoxedFloat>(cFloat, nullptr);
  define_constants();
  define_operators(cFloat);
  def(cFloat, {"fdiv", "quo"}, number_divide);
  def(cFloat, "-@", [](Value self) { return float_new(-float_value(self)); });
  def(cFloat, {"abs", "magnitude"},
      [](Value self) { return float_new(std::fabs(float_value(self))); });
  def(cFloat, "next_float",
      [](Value self) { return float_new(std::nextafter(float_value(self), HUGE_VAL)); });
  def(cFloat, "prev_float",
      [](Value self) { return float_new(std::nextafter(float_value(self), -HUGE_VAL)); });
  def(cFloat, "floor", round_in_direction<Rounding::kFloor>);
  def(cFloat, "ceil", round_in_direction<Rounding::kCeiling>);
  def(cFloat, "truncate", round_in_direction<Rounding::kTruncate>);
  def(cFloat, "round", [](Value self, Optional places, Keywords options) {
    return round_float(self, places, rounding_from(options));
  });
  def(cFloat, "nan?", [](Value self) { return std::isnan(float_value(self)); });
  def(cFloat, "finite?", [](Value self) { return std::isfinite(float_value(self)); });
  def(cFloat, "infinite?", infinite_sign);
  def(cFloat, "eql?", is_equal_float);
  def(cFloat, "hash", hash);
  def(cFloat, {"to_i", "to_int"},
      [](Value self) { return integer_from_double(float_value(self)); });
  def(cFloat, "to_f", [](Value self) { return self; });
  def(cFloat, {"to_s", "inspect"}, to_text);
  def(cFloat, "coerce",
      [](Value self, Value other) { return array_of(float_new(convert_to_float(other)), self); });
}

}  // namespace rb
