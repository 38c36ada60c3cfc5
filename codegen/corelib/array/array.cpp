// Array's storage: allocation, growth and the basic changes. array.h states the invariants.
//
// Nothing can be allocated under the lock, so a change that outgrows its buffer leaves the lock,
// allocates a spare, and starts again.
#include "corelib/array/array.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "corelib/array/storage.h"
#include "corelib/object/error.h"

namespace rb {
namespace {

// What `[]` starts with: most empty arrays are about to be pushed to.
constexpr size_t kDefaultCapacity = 4;

// Allocations come in granules of two slots.
size_t round_capacity(size_t capacity) { return (capacity + 1) & ~size_t{1}; }

size_t capacity_for_growth(size_t size) {
  if (size > Array::kMaxSize) raise_no_memory();
  constexpr size_t kDoublingLimit = size_t{1} << 20;
  const size_t roomy = size < kDoublingLimit ? 2 * size : size + size / 2;
  return std::clamp(roomy, 2 * kDefaultCapacity, Array::kMaxSize);
}

ArrayBuffer* allocate_buffer(size_t capacity) {
  if (capacity > Array::kMaxSize) raise_no_memory();
  capacity = round_capacity(capacity);
  auto* buffer = allocate_record<ArrayBuffer>(capacity * sizeof(Value));
  buffer->capacity = capacity;
  return buffer;
}

// Copies into a buffer that was allocated with no safepoint since, and so needs no barrier.
void copy_to_fresh(Value* target, const Value* source, size_t count) {
  constexpr size_t kShort = 8;
  if (count > kShort && !is_multithreaded()) {
    std::memcpy(target, source, count * sizeof(Value));
  } else {
    // memcpy could tear a word that another thread is storing.
    for (size_t i = 0; i < count; ++i) target[i] = load(source[i]);
  }
}

void clear_slots(Value* slots, size_t count) {
  for (size_t i = 0; i < count; ++i) __atomic_store_n(&slots[i].bits, 0, __ATOMIC_RELAXED);
}

// The array's buffer and extent, held still by its lock.
class LockedArray {
 public:
  explicit LockedArray(Array* array)
      : lock_(array->embedded.lock),
        array_(array),
        buffer_(array->buffer),
        extent_(buffer_->get_extent()) {}

  size_t size() const { return extent_.size; }
  Value* elements() const { return buffer_->slots() + extent_.first; }
  size_t room_before() const { return extent_.first; }
  size_t room_after() const { return buffer_->capacity - extent_.first - extent_.size; }

  void set(size_t index, Value value) { store(nullptr, elements()[index], value); }

  // The new elements are nil, unless they have been set already.
  void extend(size_t count) {
    set_extent(extent_.first, extent_.size + count);
    note_growth();
  }

  void prepend(Value value) {
    store(nullptr, elements()[-1], value);
    set_extent(extent_.first - 1, extent_.size + 1);
    note_growth();
  }

  void drop_last(size_t count) {
    set_extent(extent_.first, extent_.size - count);
    clear_slots(elements() + size(), count);
  }

  void drop_first(size_t count) {
    Value* dropped = elements();
    set_extent(count == size() ? 0 : extent_.first + count, extent_.size - count);
    clear_slots(dropped, count);
  }

  void remove(size_t start, size_t count) {
    if (start == 0) return drop_first(count);
    store_range(nullptr, elements() + start, elements() + start + count, size() - start - count);
    drop_last(count);
  }

  // Replaces `count` elements at `start`, which may be past the end. The result must fit.
  void splice(size_t start, size_t count, Args values) {
    if (values.size() < count) {
      store_range(nullptr, elements() + start, values.values, values.size());
      return remove(start + values.size(), count - values.size());
    }
    const size_t tail = size() - std::min(size(), start + count);
    Value* gap = elements() + start;
    if (tail > 0 && values.size() > count) {
      store_range(nullptr, gap + values.size(), gap + count, tail);
    }
    if (!values.empty()) store_range(nullptr, gap, values.values, values.size());
    extend(start + values.size() + tail - size());
  }

  // Moves the elements to a fresh buffer, from slot `first` on.
  void move_to(ArrayBuffer* fresh, size_t first) {
    copy_to_fresh(fresh->slots() + first, elements(), size());
    fresh->set_extent(first, size());
    store(array_, array_->buffer, fresh);
    // Embedded slots live as long as the array, and would keep what they hold alive (but see A4).
    if (buffer_ == &array_->embedded && !is_multithreaded()) clear_slots(elements(), size());
    buffer_ = fresh;
    extent_.first = first;
  }

  // Whether there is room for `count` more elements, after moving to `spare` if need be.
  bool make_room_after(size_t count, ArrayBuffer* spare) {
    if (count <= room_after()) return true;
    if (spare == nullptr || spare->capacity < size() + count) return false;
    move_to(spare, 0);
    return true;
  }

 private:
  void set_extent(size_t first, size_t size) {
    buffer_->set_extent(first, size);
    extent_ = {static_cast<uint32_t>(size), static_cast<uint32_t>(first)};
  }

  void note_growth() {
    if (is_multithreaded()) {
      __atomic_store_n(&array_->embedded.resized_in_parallel, 1, __ATOMIC_RELAXED);
    }
  }

  WriteLock lock_;
  Array* array_;
  ArrayBuffer* buffer_;
  Extent extent_;
};

[[gnu::noinline]] void leave_view(Array* array) {
  ArrayBuffer* own = allocate_buffer(array->size());
  LockedArray locked(array);
  if (array->buffer->is_view == 0) return;
  locked.move_to(own, 0);
  // With threads it stays set: a store may have loaded the view already, and reads this next.
  if (!is_multithreaded()) array->embedded.resized_in_parallel = 0;
}

void prepare_change(Array* array) {
  check_frozen(array);
  if (load(array->buffer)->is_view != 0) [[unlikely]]
    leave_view(array);
}

// One allocation: this record, `view_count` buffer heads, and then the slots that they all share.
// Each head reaches those slots by the `first` of its extent.
struct SharedSlots {
  uint64_t views_taken;
  uint64_t view_count;

  ArrayBuffer* views() { return reinterpret_cast<ArrayBuffer*>(this + 1); }
  Value* slots() { return reinterpret_cast<Value*>(views() + view_count); }

  // A view of some of the slots, or null if there are no heads left.
  ArrayBuffer* take_view(const Value* first, size_t size) {
    const uint64_t index = __atomic_fetch_add(&views_taken, 1, __ATOMIC_RELAXED);
    if (index >= view_count) return nullptr;
    ArrayBuffer* view = views() + index;
    view->is_view = 1;
    view->capacity = first - view->slots() + size;
    view->set_extent(first - view->slots(), size);
    return view;
  }
};

// A view of `elements`. If `buffer` is a view, they must lie in it.
ArrayBuffer* view_of(ArrayBuffer* buffer, Args elements) {
  const Value* first = elements.values;
  const size_t count = elements.size();
  if (buffer->is_view != 0) {
    auto* shared = static_cast<SharedSlots*>(hd_gc_object_start(buffer));
    if (ArrayBuffer* view = shared->take_view(first, count)) return view;
  }
  // Each copy pays for this many slices to come, in a number that is proportional to its cost.
  const size_t view_count = count / 16;
  auto* shared =
      allocate_record<SharedSlots>(view_count * sizeof(ArrayBuffer) + count * sizeof(Value));
  shared->view_count = view_count;
  copy_to_fresh(shared->slots(), first, count);
  return shared->take_view(shared->slots(), count);
}

// Runs `change` under the lock, with room for as many more elements as `growth(size)` asks.
template <class Growth, class Change>
void change_with_room(Array* array, const Growth& growth, const Change& change) {
  prepare_change(array);
  ArrayBuffer* spare = nullptr;
  for (;;) {
    size_t needed = 0;
    {
      LockedArray locked(array);
      const size_t added = growth(locked.size());
      if (locked.make_room_after(added, spare)) return change(locked);
      needed = locked.size() + added;
    }
    // One large step is not taken for the first of many.
    const bool jumps = needed > 2 * (array->size() + kDefaultCapacity);
    spare = allocate_buffer(jumps ? needed : capacity_for_growth(needed - 1));
  }
}

// How many elements an array of `size` lacks to have `wanted`.
size_t shortfall(size_t size, size_t wanted) { return wanted - std::min(size, wanted); }

// Copies what `select(size)` picks, and removes it from the array too if `remove` is set.
template <class Select>
Array* take_part(Array* array, bool remove, const Select& select) {
  for (;;) {
    Array* part = new_array(select(array->size()).size);
    LockedArray locked(array);
    const Extent picked = select(locked.size());
    if (picked.size > part->buffer->capacity) continue;
    copy_to_fresh(part->buffer->slots(), locked.elements() + picked.first, picked.size);
    part->buffer->set_extent(0, picked.size);
    if (remove) locked.remove(picked.first, picked.size);
    return part;
  }
}

Extent clip(size_t start, size_t count, size_t size) {
  start = std::min(start, size);
  return {static_cast<uint32_t>(std::min(count, size - start)), static_cast<uint32_t>(start)};
}

// The end is found under the lock, since another thread may be moving it.
void store_from_end(Array* array, int64_t index, Value value) {
  int64_t size = 0;
  const auto no_growth = [](size_t) { return size_t{0}; };
  change_with_room(array, no_growth, [&](LockedArray& locked) {
    size = static_cast<int64_t>(locked.size());
    if (index >= -size) locked.set(index + size, value);
  });
  if (index < -size) {
    raise(eIndexError, "index %" PRId64 " too small for array; minimum: -%" PRId64, index, size);
  }
}

[[gnu::noinline]] void store_with_lock(Array* array, int64_t index, Value value) {
  if (index < 0) return store_from_end(array, index, value);
  prepare_change(array);
  const auto position = static_cast<size_t>(index);
  if (position >= kMaxRequestedSize) raise(eIndexError, "index %" PRId64 " too big", index);
  const auto growth = [&](size_t current) { return shortfall(current, position + 1); };
  change_with_room(array, growth, [&](LockedArray& locked) {
    locked.set(position, value);
    if (position >= locked.size()) locked.extend(growth(locked.size()));
  });
}

}  // namespace

size_t checked_array_size(int64_t size) {
  if (size < 0) raise(eArgumentError, "negative array size");
  if (static_cast<size_t>(size) > kMaxRequestedSize) raise(eArgumentError, "array size too big");
  if (static_cast<size_t>(size) > Array::kMaxSize) raise_no_memory();
  return size;
}

Array* allocate_array(Class* klass, size_t capacity) {
  if (capacity <= Array::kMaxEmbedded) {
    capacity = capacity == 0 ? kDefaultCapacity : round_capacity(capacity);
    auto* array = allocate<Array>(klass, capacity * sizeof(Value));
    array->buffer = &array->embedded;
    array->embedded.capacity = capacity;
    return array;
  }
  // The buffer comes last, so that the caller can fill it without the barrier.
  auto* array = allocate<Array>(klass);
  store(array, array->buffer, allocate_buffer(capacity));
  return array;
}

Array* new_array(size_t capacity) { return allocate_array(cArray, capacity); }

Array* new_array_of_size(size_t size) {
  Array* array = new_array(size);
  array->buffer->set_extent(0, size);
  return array;
}

Array* array_from(Args values) {
  Array* array = new_array_of_size(values.size());
  copy_to_fresh(array->buffer->slots(), values.values, values.size());
  return array;
}

Array* array_slice(Array* array, size_t start, size_t count) {
  return take_part(array, false, [&](size_t size) { return clip(start, count, size); });
}

Array* array_slice_shared(Array* array, size_t start, size_t count) {
  constexpr size_t kShortestShared = 64;
  ArrayBuffer* buffer = load(array->buffer);
  const Extent extent = buffer->get_extent();
  const Extent picked = clip(start, count, extent.size);
  if (picked.size < kShortestShared || picked.size < extent.size - extent.size / 8) {
    return array_slice(array, start, count);
  }
  // Another thread could vacate slots of a buffer that is not a view while they are copied.
  Args elements(buffer->slots() + extent.first + picked.first, picked.size);
  if (buffer->is_view == 0 && is_multithreaded()) {
    Array* snapshot = array_slice(array, start, count);
    if (snapshot->size() < kShortestShared) return snapshot;
    elements = snapshot->elements();
  }
  ArrayBuffer* view = view_of(buffer, elements);
  auto* slice = allocate<Array>(cArray);
  slice->buffer = view;
  slice->embedded.resized_in_parallel = 1;
  return slice;
}

Array* array_extract(Array* array, size_t start, size_t count) {
  prepare_change(array);
  return take_part(array, true, [&](size_t size) { return clip(start, count, size); });
}

Array* array_extract_last(Array* array, size_t count) {
  prepare_change(array);
  return take_part(array, true,
                   [&](size_t size) { return clip(size - std::min(size, count), count, size); });
}

Value array_read_locked(Array* array, size_t index) {
  const LockedArray locked(array);
  return index < locked.size() ? load(locked.elements()[index]) : kUndef;
}

void array_grow_and_append(Array* array, Value value) {
  ArrayBuffer* larger = allocate_buffer(capacity_for_growth(array->size()));
  const Args elements = array->elements();
  copy_to_fresh(larger->slots(), elements.values, elements.size());
  larger->slots()[elements.size()] = value;
  larger->set_extent(0, elements.size() + 1);
  if (array->buffer == &array->embedded) clear_slots(unshared_slots(array), elements.size());
  store(array, array->buffer, larger);
}

void array_push(Array* array, Value value) {
  prepare_change(array);
  if (!is_multithreaded()) return array_append(array, value);
  change_with_room(
      array, [](size_t) { return size_t{1}; },
      [&](LockedArray& locked) {
        locked.set(locked.size(), value);
        locked.extend(1);
      });
}

// A store without the lock could land in a buffer that another thread has just copied. It is risked
// only until the array is first seen to grow, so that arrays of fixed size stay cheap.
void array_store(Array* array, int64_t index, Value value) {
  const Args elements = array->elements();
  const auto position = static_cast<size_t>(index < 0 ? index + elements.count : index);
  if (position < elements.size() && !array->frozen() &&
      load(array->embedded.resized_in_parallel) == 0) [[likely]] {
    return store(nullptr, const_cast<Value&>(elements.values[position]), value);
  }
  if (position == elements.size() && !is_multithreaded()) return array_push(array, value);
  store_with_lock(array, index, value);
}

void array_unshift(Array* array, Value value) {
  prepare_change(array);
  constexpr size_t kCheapToMove = 8;
  ArrayBuffer* spare = nullptr;
  for (;;) {
    {
      LockedArray locked(array);
      if (locked.room_before() == 0) {
        if (locked.size() <= kCheapToMove && locked.room_after() > 0) {
          return locked.splice(0, 0, Args(&value, 1));
        }
        if (spare != nullptr && spare->capacity > locked.size()) {
          // Room at both ends keeps alternating unshifts and pushes amortised O(1).
          locked.move_to(spare, (spare->capacity - locked.size() + 1) / 2);
        }
      }
      if (locked.room_before() > 0) return locked.prepend(value);
    }
    spare = allocate_buffer(capacity_for_growth(array->size() + 1));
  }
}

Value array_pop(Array* array) {
  prepare_change(array);
  LockedArray locked(array);
  if (locked.size() == 0) return kNil;
  const Value last = load(locked.elements()[locked.size() - 1]);
  locked.drop_last(1);
  return last;
}

Value array_shift(Array* array) {
  prepare_change(array);
  LockedArray locked(array);
  if (locked.size() == 0) return kNil;
  const Value first = load(locked.elements()[0]);
  locked.drop_first(1);
  return first;
}

Value array_remove(Array* array, size_t index) {
  prepare_change(array);
  LockedArray locked(array);
  if (index >= locked.size()) return kUndef;
  const Value removed = load(locked.elements()[index]);
  locked.remove(index, 1);
  return removed;
}

void array_splice(Array* array, size_t start, size_t count, Args values) {
  if (start != kArrayEnd && start >= kMaxRequestedSize)
    raise(eIndexError, "index %zu too big", start);
  const auto start_in = [&](size_t size) { return start == kArrayEnd ? size : start; };
  const auto growth = [&](size_t size) {
    const size_t tail = size - std::min(size, start_in(size)) - clip(start, count, size).size;
    return shortfall(size, start_in(size) + values.size() + tail);
  };
  change_with_room(array, growth, [&](LockedArray& locked) {
    locked.splice(start_in(locked.size()), clip(start, count, locked.size()).size, values);
  });
}

void array_concat(Array* array, Array* other) {
  constexpr size_t kCheaperOneByOne = 8;
  const bool may_change = other == array || is_multithreaded();
  const Args added = (may_change ? array_dup(other) : other)->elements();
  if (may_change || added.size() > kCheaperOneByOne)
    return array_splice(array, kArrayEnd, 0, added);
  prepare_change(array);
  for (const Value value : added) array_append(array, value);
}

void array_clear(Array* array) {
  prepare_change(array);
  constexpr size_t kWorthKeeping = 1024;
  const bool large = load(array->buffer)->capacity > kWorthKeeping;
  ArrayBuffer* smaller = large ? allocate_buffer(2 * kDefaultCapacity) : nullptr;
  LockedArray locked(array);
  if (smaller != nullptr) {
    store(array, array->buffer, smaller);
  } else {
    locked.drop_first(locked.size());
  }
  array->embedded.set_extent(0, 0);
  clear_slots(array->embedded.slots(), array->embedded.capacity);
}

void array_fill(Array* array, size_t start, size_t count, Value value) {
  const auto growth = [&](size_t size) { return shortfall(size, start + count); };
  change_with_room(array, growth, [&](LockedArray& locked) {
    for (size_t index = start; index < start + count; ++index) locked.set(index, value);
    if (start + count > locked.size()) locked.extend(growth(locked.size()));
  });
}

void array_reverse(Array* array) {
  prepare_change(array);
  LockedArray locked(array);
  for (size_t low = 0, high = locked.size(); low + 1 < high; ++low) {
    const Value swapped = load(locked.elements()[--high]);
    locked.set(high, load(locked.elements()[low]));
    locked.set(low, swapped);
  }
}

}  // namespace rb
