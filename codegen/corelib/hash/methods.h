// The groups of Hash's methods, and what they share with Set and Enumerable.
#pragma once

#include "corelib/hash/table.h"

namespace rb {

void define_hash_access();
void define_hash_iterators();
void define_hash_conversions();

// Removes the entries for which `rejects(key, value)` is true, and says whether there were any.
bool hash_remove_if(Hash* hash, FunctionRef<bool(Value, Value)> rejects);

// Stores a `[key, value]` that `to_h` was given. Errors name `array_index` unless it is negative.
void hash_store_pair(Hash* hash, Value pair, int64_t array_index = -1);

}  // namespace rb
