// Range, and how a range selects part of a sequence.
#pragma once

#include "corelib/object/object.h"

namespace rb {

// Its fields never change once it is initialised.
struct Range : HeapObject {
  Value begin;  // Nil if it is beginless.
  Value end;    // Nil if it is endless.
  bool exclude_end;
  bool initialized;
};

// `begin..end` or `begin...end`. Raises ArgumentError if the two cannot be compared.
Range* new_range(Value begin, Value end, bool exclude_end = false);

// `range === value`
bool range_covers(Range* range, Value value);

// Part of a sequence.
struct Slice {
  int64_t start;
  int64_t count;
};

// What `sequence[range]` selects from `size` elements, cut to fit. False if it starts outside.
bool range_slice(Range* range, int64_t size, Slice* slice);
// The same for `sequence[start, count]`.
bool counted_slice(int64_t start, int64_t count, int64_t size, Slice* slice);
// What `array[range] = ...` replaces; it may reach past the end. Raises RangeError if it starts
// before the beginning.
Slice range_slice_unbounded(Range* range, int64_t size);

}  // namespace rb
