// `<=>`, `==` and `+` on elements, with shortcuts for numbers, strings and arrays.
#pragma once

#include "corelib/object/convert.h"

namespace rb {

// Set once the program has redefined one of the operators that the shortcuts stand for.
inline constinit uint8_t operator_redefined = 0;

inline bool operators_are_builtin() { return load(operator_redefined) == 0; }
void watch_ordering_methods();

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
  if (left.is_fixnum() && right.is_fixnum() && operators_are_builtin()) return false;
  return same_value_slow(left, right);
}

// `left + right`
Value add_values(Value left, Value right);

}  // namespace rb
