// The operators of Integer and Float, for every mixture of the two, and coercion for the rest.
#include "corelib/numeric/arithmetic.h"

#include <cmath>
#include <functional>

#include "corelib/array/array.h"
#include "corelib/numeric/internal.h"

namespace rb {
namespace {

// How messages name an operand: "nil" and ":a", but "String".
const char* describe(Value value) {
  return !value.is_heap() || is_float(value) ? inspect_cstr(value) : class_name_of(value);
}

// Null if `right` has no `coerce`, or `may_decline` and that returns nil.
Array* try_coerce(Value left, Value right, bool may_decline) {
  const Value pair = try_send(right, "coerce"_sym, {&left, 1});
  if (pair.is_undef() || (may_decline && pair.is_nil())) return nullptr;
  if (!is<Array>(pair) || as<Array>(pair)->size() != 2)
    raise(eTypeError, "coerce must return [x, y]");
  return as<Array>(pair);
}

// Nil if the two cannot be coerced.
Value coerce_and_compare(Value left, Value name, Value right) {
  const Array* pair = try_coerce(left, right, true);
  return pair == nullptr ? kNil : send(array_at(pair, 0), name, array_at(pair, 1));
}

template <class OnIntegers, class OnFloats>
Value operate(Value left, Value name, Value right, const OnIntegers& on_integers,
              const OnFloats& on_floats) {
  if (is_integer(left) && is_integer(right)) return on_integers(left, right);
  if (!is_number(right)) return coerce_and_send(left, name, right);
  return float_new(on_floats(number_to_double(left), number_to_double(right)));
}

// Of two numbers; exact, also between a large Integer and a Float.
std::partial_ordering order_of(Value left, Value right) {
  if (is_integer(left) && is_integer(right)) return integer_compare(left, right) <=> 0;
  if (is_float(left) && is_float(right)) return float_value(left) <=> float_value(right);
  const double real = float_value(is_float(left) ? left : right);
  if (std::isnan(real)) return std::partial_ordering::unordered;
  return is_float(left) ? 0 <=> integer_compare_double(right, real)
                        : integer_compare_double(left, real) <=> 0;
}

Value coerce_and_relate(Value left, Value name, Value right) {
  const Value result = coerce_and_compare(left, name, right);
  if (result.is_nil()) raise_comparison_failed(left, right);
  return result;
}

Value integer_to_the(Value base, Value exponent) {
  const bool is_unit = base == fixnum(1) || base == fixnum(-1);
  if (is_unit) return integer_power(base, integer_low_bits(exponent) % 2);
  if (integer_sign(exponent) < 0) {
    if (base == fixnum(0)) raise_zero_division();
    raise_unsupported_number("Rational");
  }
  return integer_power(base, exponent.is_fixnum() ? exponent.as_fixnum() : UINT64_MAX);
}

double float_to_the(double base, double exponent) {
  if (exponent == 2) return base * base;
  if (base < 0 && exponent != std::round(exponent) && !std::isnan(exponent))
    raise_unsupported_number("Complex");
  return std::pow(base, exponent);
}

}  // namespace

void raise_unsupported_number(const char* type) {
  raise(eNotImplementedError, "the result would be a %s, which is not supported", type);
}

Value float_box(double number) {
  auto* box = allocate_leaf<BoxedFloat>(cFloat);
  box->header |= HeapObject::kFrozenBit;
  box->value = number;
  return box;
}

double to_double_slow(Value value) {
  if (is_number(value)) return number_to_double(value);
  if (!is_a(value, cNumeric)) {
    raise(eTypeError, "can't convert %s into Float",
          value.is_heap() || value.is_symbol() ? class_name_of(value) : inspect_cstr(value));
  }
  return float_value(convert(value, cFloat, "to_f"_sym));
}

double float_modulo(double dividend, double divisor) {
  if (divisor == 0) raise_zero_division();
  const double remainder = std::fmod(dividend, divisor);
  return remainder * divisor < 0 ? remainder + divisor : remainder;
}

Value coerce_and_send(Value left, Value name, Value right) {
  const Array* pair = try_coerce(left, right, false);
  if (pair == nullptr)
    raise(eTypeError, "%s can't be coerced into %s", describe(right), class_name_of(left));
  poll();
  return send(array_at(pair, 0), name, array_at(pair, 1));
}

Value number_add(Value left, Value right) {
  return operate(left, "+"_sym, right, integer_add, std::plus());
}
Value number_subtract(Value left, Value right) {
  return operate(left, "-"_sym, right, integer_subtract, std::minus());
}
Value number_multiply(Value left, Value right) {
  return operate(left, "*"_sym, right, integer_multiply, std::multiplies());
}
Value number_divide(Value left, Value right) {
  return operate(left, "/"_sym, right, integer_divide, std::divides());
}
Value number_modulo(Value left, Value right) {
  return operate(left, "%"_sym, right, integer_modulo, float_modulo);
}
Value number_power(Value left, Value right) {
  return operate(left, "**"_sym, right, integer_to_the, float_to_the);
}

Value number_floor_divide(Value left, Value right) {
  if (is_integer(left) && is_integer(right)) return integer_divide(left, right);
  if (!is_number(right)) return coerce_and_send(left, "div"_sym, right);
  if (number_to_double(right) == 0) raise_zero_division();
  return integer_from_double(std::floor(number_to_double(left) / number_to_double(right)));
}

Value number_divide_and_modulo(Value left, Value right) {
  if (is_integer(left) && is_integer(right)) {
    return array_of(integer_divide(left, right), integer_modulo(left, right));
  }
  if (!is_number(right)) return coerce_and_send(left, "divmod"_sym, right);
  const double dividend = number_to_double(left);
  const double divisor = number_to_double(right);
  if (divisor == 0) raise_zero_division();
  const double remainder = std::fmod(dividend, divisor);
  double quotient = std::isinf(dividend) && std::isfinite(divisor)
                        ? dividend
                        : std::round((dividend - remainder) / divisor);
  if (remainder * divisor < 0) quotient -= 1;
  return array_of(integer_from_double(quotient), float_new(float_modulo(dividend, divisor)));
}

Value number_compare(Value left, Value right) {
  if (!is_number(right)) return coerce_and_compare(left, "<=>"_sym, right);
  const std::partial_ordering order = order_of(left, right);
  return order < 0 ? fixnum(-1) : order > 0 ? fixnum(1) : order == 0 ? fixnum(0) : kNil;
}

bool number_equal(Value left, Value right) {
  if (is_number(right)) return order_of(left, right) == 0;
  return right.is_heap() && send(right, "=="_sym, left).truthy();
}

Value number_less(Value left, Value right) {
  return is_number(right) ? boolean(order_of(left, right) < 0)
                          : coerce_and_relate(left, "<"_sym, right);
}
Value number_less_or_equal(Value left, Value right) {
  return is_number(right) ? boolean(order_of(left, right) <= 0)
                          : coerce_and_relate(left, "<="_sym, right);
}
Value number_greater(Value left, Value right) {
  return is_number(right) ? boolean(order_of(left, right) > 0)
                          : coerce_and_relate(left, ">"_sym, right);
}
Value number_greater_or_equal(Value left, Value right) {
  return is_number(right) ? boolean(order_of(left, right) >= 0)
                          : coerce_and_relate(left, ">="_sym, right);
}

void define_operators(Class* klass) {
  def(klass, "+", number_add);
  def(klass, "-", number_subtract);
  def(klass, "*", number_multiply);
  def(klass, "/", number_divide);
  def(klass, {"%", "modulo"}, number_modulo);
  def(klass, "**", number_power);
  def(klass, "div", number_floor_divide);
  def(klass, "divmod", number_divide_and_modulo);
  def(klass, "<=>", number_compare);
  def(klass, {"==", "==="}, number_equal);
  def(klass, "<", number_less);
  def(klass, "<=", number_less_or_equal);
  def(klass, ">", number_greater);
  def(klass, ">=", number_greater_or_equal);
  def(klass, "zero?", [](Value self) { return order_of(self, fixnum(0)) == 0; });
  def(klass, "positive?", [](Value self) { return order_of(self, fixnum(0)) > 0; });
  def(klass, "negative?", [](Value self) { return order_of(self, fixnum(0)) < 0; });
}

}  // namespace rb
