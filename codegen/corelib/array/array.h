// Array: its layout, and the operations that the rest of the library and generated code use.
//
// Invariants:
//   A1. Every extent that a buffer ever has lies within its capacity. An index that was checked
//       against any of them is safe in that buffer, whatever other threads do.
//   A2. A slot is written before the extent that includes it. Slots outside the extent are nil.
//   A3. `buffer` and its extent change only under the array's WriteLock.
//   A4. A buffer that has been replaced keeps its elements, for readers that are still in it.
//   A5. A buffer that is a view shares its slots with other arrays, and they never change. An array
//       has one only from its birth until its first change. It has no room, and sends stores down
//       the slow path by `resized_in_parallel`, so inlined code never writes to it.
//
// Generated code may inline these, with extent = array->buffer->extent:
//   size    the low half of the extent
//   index   if index < size, unsigned: slots[first + index], where first is the high half
//   store   likewise, through the barrier, unless the array is frozen or `resized_in_parallel`
//   push    if it is not frozen, `threads_exist` is false and first + size < capacity: store to
//           slots[first + size], then add 1 to the extent
#pragma once

#include "corelib/array/write_lock.h"
#include "corelib/object/call.h"

namespace rb {

struct String;

struct Extent {
  uint32_t size;
  uint32_t first;  // The slot of element 0; `shift` advances it.
};

// Followed by `capacity` slots.
struct ArrayBuffer {
  uint64_t extent;  // An Extent, read and written whole.
  uint32_t capacity;
  uint8_t is_view;
  // These two belong to the array, and are used only in its embedded buffer.
  uint8_t lock;
  uint8_t resized_in_parallel;  // It has grown since threads exist, so stores expect it to again.

  Value* slots() { return reinterpret_cast<Value*>(this + 1); }
  Extent get_extent() const { return __builtin_bit_cast(Extent, load(extent)); }
  void set_extent(size_t first, size_t size) {
    __atomic_store_n(&extent, uint64_t{first} << 32 | size, __ATOMIC_RELEASE);
  }
};

struct Array : HeapObject {
  static constexpr size_t kMaxSize = INT32_MAX;
  // Up to this many slots follow the object in the same allocation.
  static constexpr size_t kMaxEmbedded = 28;

  ArrayBuffer* buffer;  // Never null; `&embedded` at first.
  ArrayBuffer embedded;

  size_t size() const { return load(buffer)->get_extent().size; }
  bool empty() const { return size() == 0; }
  // The elements where they lie. The view stays safe to read, but later changes may show in it.
  Args elements() const {
    ArrayBuffer* current = load(buffer);
    const Extent extent = current->get_extent();
    return {current->slots() + extent.first, extent.size};
  }
};

static_assert(sizeof(ArrayBuffer) == 16 && sizeof(Array) == 32, "generated code inlines these");

// An empty array with room for `capacity` elements.
Array* new_array(size_t capacity = 0);
// `size` nils.
Array* new_array_of_size(size_t size);
// A copy of the values.
Array* array_from(Args values);
inline Array* array_from(const Value* values, size_t count) { return array_from({values, count}); }
// `[a, b, ...]`
template <class... Values>
Array* array_of(Values... values) {
  const Value list[sizeof...(Values) + 1] = {Value(values)...};
  return array_from(list, sizeof...(Values));
}

// Copies, as plain Arrays, of all the elements or of those that exist in [start, start + count).
Array* array_slice(Array* array, size_t start, size_t count);
inline Array* array_dup(Array* array) { return array_slice(array, 0, Array::kMaxSize); }

// `array[index]`: negative indices count from the end, and nil stands for what is out of range.
inline Value array_at(const Array* array, int64_t index) {
  const Args elements = array->elements();
  const auto offset = static_cast<size_t>(index < 0 ? index + elements.count : index);
  return offset < elements.size() ? load(elements.values[offset]) : kNil;
}

Value array_read_locked(Array* array, size_t index);
// The element, or kUndef past the end. Unlike array_at, it never gives the nil of a slot that
// another thread is vacating.
inline Value array_read(Array* array, size_t index) {
  const Args elements = array->elements();
  if (index >= elements.size()) return kUndef;
  const Value element = load(elements.values[index]);
  return element.is_nil() && is_multithreaded() ? array_read_locked(array, index) : element;
}

// Calls `visit(Value)` on each element. It polls, and sees changes made meanwhile, as `each` does.
template <class Visit>
void array_each(Array* array, const Visit& visit, size_t start = 0) {
  for (size_t index = start;; ++index) {
    const Value element = array_read(array, index);
    if (element.is_undef()) return;
    visit(element);
    poll();
  }
}

// All that change an array raise FrozenError.
void array_push(Array* array, Value value);
// `array[index] = value`
void array_store(Array* array, int64_t index, Value value);
void array_unshift(Array* array, Value value);
// Nil if it is empty.
Value array_pop(Array* array);
Value array_shift(Array* array);
void array_concat(Array* array, Array* other);
void array_clear(Array* array);
// Replaces up to `count` elements from `start` on by `values`, which must not lie in the array.
// A `start` past the end pads with nil; kArrayEnd stands for the size.
inline constexpr size_t kArrayEnd = SIZE_MAX;
void array_splice(Array* array, size_t start, size_t count, Args values);

// Implicit conversion by `to_ary`. The first raises TypeError where the second gives null.
Array* to_ary(Value value);
Array* try_to_ary(Value value);
// What `*value` spreads: the array itself, the result of `to_a`, or else `[value]`; nil gives `[]`.
Array* array_splat(Value value);
// What `a, b = value` takes apart: the array itself, the result of `to_ary`, or else `[value]`.
Array* array_destructure(Value value);

// Array#include?, #== and #join. `separator` is a String or nil.
bool array_includes(Array* array, Value value);
bool array_equal(Array* left, Array* right);
String* array_join(Array* array, Value separator);

}  // namespace rb
