// The built-in operators of Integer and Float. `left` is one of the two; `right` is anything, and
// is asked to `coerce` if it is neither.
#pragma once

#include "corelib/numeric/float.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/control.h"

namespace rb {

inline bool is_number(Value value) { return is_integer(value) || is_float(value); }

Value number_add(Value left, Value right);
Value number_subtract(Value left, Value right);
Value number_multiply(Value left, Value right);
Value number_divide(Value left, Value right);
Value number_modulo(Value left, Value right);
Value number_power(Value left, Value right);

// `<=>`: -1, 0, 1 or nil.
Value number_compare(Value left, Value right);
bool number_equal(Value left, Value right);
Value number_less(Value left, Value right);
Value number_less_or_equal(Value left, Value right);
Value number_greater(Value left, Value right);
Value number_greater_or_equal(Value left, Value right);

// `a, b = right.coerce(left); a.send(name, b)`
Value coerce_and_send(Value left, Value name, Value right);

// Kernel#Integer and Kernel#Float.
Value convert_to_integer(Value value);
double convert_to_float(Value value);

}  // namespace rb
