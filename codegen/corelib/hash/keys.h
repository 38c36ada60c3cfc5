// How Hash keys are hashed and compared, with shortcuts for the common kinds of key.
#pragma once

#include "corelib/object/convert.h"

namespace rb {

// As keys, 0.0 and -0.0 are the same.
inline bool is_float_zero(Value value) {
  constexpr uint64_t kSign = try_flonum(0.0).bits ^ try_flonum(-0.0).bits;
  return (value.bits | kSign) == (try_flonum(0.0).bits | kSign);
}

// Whether the only key that is the same as this one is itself.
inline bool is_identity_key(Value key) { return !key.is_heap() && !is_float_zero(key); }

// For the other keys.
uint64_t heap_key_hash(Value key);
bool same_heap_key(Value key, Value other);

inline uint64_t key_hash(Value key) {
  return is_identity_key(key) ? hash_word(key.bits) : heap_key_hash(key);
}

// `key.eql?(other)`
inline bool same_key(Value key, Value other) {
  return key == other || (!is_identity_key(key) && same_heap_key(key, other));
}

// Arranges for the shortcuts to stop once the methods that they stand for are redefined.
void watch_key_methods();

}  // namespace rb
