// Operations on an Array's storage that only the collection classes need.
#pragma once

#include <algorithm>

#include "corelib/array/array.h"

namespace rb {

// A size past this is a wrong argument, as in ruby. One that is only past Array::kMaxSize is a
// request for more memory than there is.
constexpr size_t kMaxRequestedSize = INT64_MAX / sizeof(Value);

// An empty instance of Array or of a subclass.
Array* allocate_array(Class* klass, size_t capacity);

void array_grow_and_append(Array* array, Value value);
// array_push for an array that is being built, and that no Ruby code has seen yet.
inline void array_append(Array* array, Value value) {
  ArrayBuffer* buffer = array->buffer;
  const Extent extent = buffer->get_extent();
  if (extent.first + extent.size == buffer->capacity) [[unlikely]] {
    return array_grow_and_append(array, value);
  }
  store(nullptr, buffer->slots()[extent.first + extent.size], value);
  buffer->set_extent(extent.first, extent.size + 1);
}

// The slots of such an array, for rearranging in place. Stores still need the barrier.
inline Value* unshared_slots(Array* array) { return const_cast<Value*>(array->elements().values); }

// Passes the leading fixnums to `visit(int64_t)`, which must reach no safepoint, until it returns
// false, and says how many it accepted. It is the tight loop in front of a general one.
template <class Visit>
size_t scan_fixnums(const Array* array, const Visit& visit) {
  constexpr size_t kPollSpan = 1 << 14;
  const Args elements = array->elements();
  for (size_t index = 0; index < elements.size(); poll()) {
    for (const size_t stop = std::min(index + kPollSpan, elements.size()); index < stop; ++index) {
      const Value element = load(elements.values[index]);
      if (!element.is_fixnum() || !visit(element.as_fixnum())) return index;
    }
  }
  return elements.size();
}

// As array_slice, but amortised O(1) when it is repeated on its own result to peel a few elements
// off a long array. The result may share its slots (A5), so it is only for handing to Ruby code.
Array* array_slice_shared(Array* array, size_t start, size_t count);

// Replaces all the elements. `values` must not lie in the array.
inline void array_assign(Array* array, Args values) {
  array_splice(array, 0, Array::kMaxSize, values);
}

// Removes the element at `index` and returns it, or kUndef if there is none.
Value array_remove(Array* array, size_t index);
// Removes up to `count` elements from `start` on, or from the end, and returns them.
Array* array_extract(Array* array, size_t start, size_t count);
Array* array_extract_last(Array* array, size_t count);

// Sets the elements in [start, start + count) to `value`, extending the array if need be.
void array_fill(Array* array, size_t start, size_t count, Value value);
void array_reverse(Array* array);

// Raises unless an array can have `size` elements.
size_t checked_array_size(int64_t size);

}  // namespace rb
