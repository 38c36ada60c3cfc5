// The groups of Range's methods, and what they share with Enumerable.
#pragma once

#include "corelib/object/control.h"
#include "corelib/range/range.h"

namespace rb {

void define_range_iterators();
void define_range_queries();

// Range#each, until `visit` returns false.
void range_each(Range* range, FunctionRef<bool(Value)> visit);

// Gives the members, if both ends are fixnums.
bool range_of_fixnums(const Range* range, Slice* members);
// The sum of the members, or kUndef unless both ends are Integers.
Value range_integer_sum(const Range* range);
// The greatest Integer that `end` admits. It must be an Integer.
Value range_last_integer(const Range* range);

// The sign of `left <=> right`, or kUnordered if that is nil.
inline constexpr int kUnordered = 2;
int partial_order(Value left, Value right);

}  // namespace rb
