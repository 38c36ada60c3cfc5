// The protocols that built-in methods use on their arguments. Each may run Ruby code.
#pragma once

#include "corelib/object/call.h"

namespace rb {

// Implicit conversion: `value` if it is a `target` already, or else the result of its `method`
// (:to_str, :to_ary, ...). Raises TypeError if there is none or it returns something else.
Value convert(Value value, Class* target, Value method);
// The same, but nil if there is no such method or it returns nil.
Value try_convert(Value value, Class* target, Value method);

// An Integer, by `to_int`.
Value to_int(Value value);
int64_t to_int64_slow(Value value);
// Truncates a Float. Raises RangeError if it does not fit.
inline int64_t to_int64(Value value) {
  return value.is_fixnum() ? value.as_fixnum() : to_int64_slow(value);
}
// The same for a C `int`: a descriptor, a process id, a signal or a set of flags.
int to_int32(Value value);
// From a Symbol or a String.
Value to_symbol(Value value);

struct String;
String* to_str(Value value);
// As interpolation does it.
String* to_s(Value value);
String* inspect(Value value);
// "#<Foo:0x000055d0c0a81234>"
String* default_to_s(Value value);
// For messages. The text is a collected copy.
const char* inspect_cstr(Value value);
const char* to_s_cstr(Value value);

bool equal_slow(Value left, Value right);
// `left.equal?(right) || left == right`, as collections compare their elements.
inline bool equal(Value left, Value right) {
  if (left == right) return true;
  return !(left.is_fixnum() && right.is_fixnum()) && equal_slow(left, right);
}
// `left.equal?(right) || left.eql?(right)`
bool eql(Value left, Value right);
// `pattern === value`
bool case_equal(Value pattern, Value value);

// Scrambles a word. For a value that is not in the heap, hash_of is this of its bits.
constexpr uint64_t hash_word(uint64_t word) {
  const __uint128_t product = static_cast<__uint128_t>(word) * 0x9e3779b97f4a7c15;
  return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
}
constexpr uint64_t hash_combine(uint64_t seed, uint64_t hash) {
  return hash_word(seed * 31 + hash + 1);
}
// For a heap object it calls `hash`.
uint64_t hash_of(Value value);
// What a `hash` method returns for these bits.
constexpr Value hash_result(uint64_t hash) { return Value::from_bits(hash | 1); }

// The sign of what `<=>` or a sort block returned for the two. Raises ArgumentError for nil.
int comparison_sign(Value result, Value left, Value right);
// The sign of `left <=> right`.
inline int compare(Value left, Value right) {
  if (left.is_fixnum() && right.is_fixnum()) {
    return int{left.as_fixnum() > right.as_fixnum()} - int{left.as_fixnum() < right.as_fixnum()};
  }
  return comparison_sign(send(left, "<=>"_sym, right), left, right);
}

// Kernel#dup: it allocates, copies the instance variables, and calls `initialize_copy`, which a
// built-in type defines to copy its own fields.
Value duplicate(Value value);
Value object_id(Value value);

}  // namespace rb
