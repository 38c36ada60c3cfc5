// The groups of Array's methods, and what they share. Those that work as Enumerable's do are
// defined with them, in corelib/enumerable.
#pragma once

#include "corelib/array/storage.h"
#include "corelib/object/control.h"
#include "corelib/object/define.h"

namespace rb {

void define_array_access();
void define_array_changes();
void define_array_combinations();
void define_array_comparisons();
void define_array_conversions();
void define_array_iterators();
void define_array_randomness();
void define_array_set_operations();

// Array#hash, #eql? and #<=>.
uint64_t array_hash(Array* array);
bool array_eql(Array* left, Array* right);
Value array_compare(Array* left, Array* right);

// The last step of Array#dig and Hash#dig: `value.dig(*keys)`, unless there is nothing to do.
Value dig_further(Value value, Args keys);

// Array#bsearch_index and Range#bsearch: the least index in [low, high] at which `probe` gives
// true, or one at which it gives 0. False if there is none.
bool binary_search(int64_t low, int64_t high, FunctionRef<Value(int64_t)> probe, int64_t* found);
// What one result of a `bsearch` block says.
enum class SearchVerdict { kFound, kHereOrBefore, kBefore, kAfter };
SearchVerdict search_verdict(Value result);

}  // namespace rb
