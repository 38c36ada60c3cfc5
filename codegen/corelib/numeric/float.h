// Float: a flonum where one exists, and otherwise a box.
#pragma once

#include "corelib/object/object.h"

namespace rb {

struct BoxedFloat : HeapObject {
  double value;
};

Value float_box(double number);
inline Value float_new(double number) {
  const Value flonum = try_flonum(number);
  return flonum.is_undef() ? float_box(number) : flonum;
}

inline bool is_float(Value value) { return value.is_flonum() || is<BoxedFloat>(value); }
// `value` is a Float.
inline double float_value(Value value) {
  return value.is_flonum() ? value.as_flonum() : as<BoxedFloat>(value)->value;
}

double to_double_slow(Value value);
// From any Numeric. Raises TypeError ("can't convert String into Float") for the rest.
inline double to_double(Value value) {
  if (value.is_flonum()) return value.as_flonum();
  return value.is_fixnum() ? static_cast<double>(value.as_fixnum()) : to_double_slow(value);
}

// Float#%: the result has the divisor's sign. Raises ZeroDivisionError.
double float_modulo(double dividend, double divisor);

}  // namespace rb
