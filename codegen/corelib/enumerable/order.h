// `<=>`, `==` and `+` on elements, with shortcuts for numbers, strings and arrays.
#pragma once

#include "corelib/object/convert.h"

namespace rb {

template <class Number>
constexpr int sign_of_difference(Number left, Number right) {
  return int{left > right} - int{left < right};
}

Value spaceship_slow(Value left, Value right);
// `left <=> right`
inline Value spaceship(Value left, Value right) {
  if (!left.is_fixnum() || !right.is_fixnum()) return spaceship_slow(left, right);
  return fixnum(sign_of_difference(left.as_fixnum(), right.as_fixnum()));
}

// The sign of what `<=>` or a block returned. Raises ArgumentError for nil.
inline int sign_of(Value order, Value left, Value right) {
  if (!order.is_fixnum()) return comparison_sign(order, left, right);
  return sign_of_difference<int64_t>(order.as_fixnum(), 0);
}

inline int order_of(Value left, Value right) {
  return sign_of(spaceship(left, right), left, right);
}
// By the block, if there is one.
inline int order_of(Value left, Value right, Block block) {
  return sign_of(block ? block(left, right) : spaceship(left, right), left, right);
}

bool same_value_slow(Value left, Value right);
// `left.equal?(right) || left == right`
inline bool same_value(Value left, Value right) {
  if (left == right) return true;
  return !(left.is_fixnum() && right.is_fixnum()) && same_value_slow(left, right);
}

// `left + right`
Value add_values(Value left, Value right);

// Whether the operators of numbers, strings and arrays are still the built-in ones.
bool operators_are_builtin();
void watch_ordering_methods();

}  // namespace rb
