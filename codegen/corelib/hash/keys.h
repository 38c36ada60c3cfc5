// How Hash keys are hashed and compared, with shortcuts for the common kinds of key.
#pragma once

#include "corelib/object/convert.h"

namespace rb {

uint64_t heap_key_hash(Value key);
bool same_heap_key(Value key, Value other);

inline uint64_t key_hash(Value key) {
  return key.is_heap() ? heap_key_hash(key) : hash_word(key.bits);
}

// `key.eql?(other)`
inline bool same_key(Value key, Value other) {
  return key == other || (key.is_heap() && same_heap_key(key, other));
}

// Arranges for the shortcuts to stop once the methods that they stand for are redefined.
void watch_key_methods();

}  // namespace rb
