// Collected memory: allocation, the write barrier, roots and polls.
#pragma once

#include <type_traits>

#include "corelib/object/value.h"
#include "heddle/gc.h"
#include "heddle/safepoint.h"

namespace rb {

// Every word with its low three bits clear counts as a pointer, so Values, aligned pointers (also
// interior ones) and plain numbers can be mixed freely.
extern hd_type traced_type;
extern hd_type untraced_type;
// Every word counts as a pointer, as on a stack: for memory that holds a `char*` into the heap.
extern hd_type conservative_type;

// Raises NoMemoryError. It allocates nothing and is no safepoint.
[[noreturn]] void raise_no_memory();

// Zeroed memory. These are safepoints, and raise NoMemoryError rather than return null.
inline void* allocate_traced(size_t size) { return hd_alloc_inline(&traced_type, size); }
inline void* allocate_untraced(size_t size) { return hd_alloc_inline(&untraced_type, size); }
inline void* allocate_conservative(size_t size) {
  return hd_alloc_inline(&conservative_type, size);
}

// A traced record that is not a Ruby object. No constructor runs.
template <class T>
T* allocate_record(size_t extra_bytes = 0) {
  return static_cast<T*>(allocate_traced(sizeof(T) + extra_bytes));
}

// Reads a word that another thread may be writing. Pairs with the release in `store`, so that the
// object that the word points to is seen initialised.
inline Value load(const Value& slot) {
  return Value::from_bits(__atomic_load_n(&slot.bits, __ATOMIC_ACQUIRE));
}
template <class T>
  requires std::is_scalar_v<T>
T load(const T& slot) {
  return __atomic_load_n(&slot, __ATOMIC_ACQUIRE);
}

// The write barrier. `slot` is a field or element of the heap object `owner`.
inline void store(const void* owner, Value& slot, Value value) {
  if (value.is_heap()) {
    hd_store_inline(const_cast<void*>(owner), reinterpret_cast<void**>(&slot), value.as_heap());
  } else {
    __atomic_store_n(&slot.bits, value.bits, __ATOMIC_RELEASE);
  }
}
template <class T>
void store(const void* owner, T*& slot, std::type_identity_t<T>* pointer) {
  hd_store_inline(const_cast<void*>(owner), (void**)&slot, (void*)pointer);
}

// `store` if the slot still holds `expected`.
inline bool compare_and_store(const void* owner, Value& slot, Value expected, Value value) {
  void* seen = expected.as_heap();
  return hd_store_compare_exchange(const_cast<void*>(owner), reinterpret_cast<void**>(&slot), &seen,
                                   value.as_heap());
}
template <class T>
bool compare_and_store(const void* owner, T*& slot, std::type_identity_t<T>* expected,
                       std::type_identity_t<T>* pointer) {
  void* seen = (void*)expected;
  return hd_store_compare_exchange(const_cast<void*>(owner), (void**)&slot, &seen, (void*)pointer);
}

// `store` of `count` values. The ranges may overlap.
inline void store_range(const void* owner, Value* slots, const Value* values, size_t count) {
  hd_store_range(const_cast<void*>(owner), reinterpret_cast<void**>(slots),
                 reinterpret_cast<void* const*>(values), count);
}

// Makes a C++ global (a Value, a pointer, or an array or struct of them) a root. Stores into it
// need no barrier. Classes made by define_class need none.
void add_root_range(void* start, size_t size);
template <class T>
void add_root(T& global) {
  add_root_range(&global, sizeof(T));
}

// Ruby's poll handler: delivers interrupts, and raises SystemStackError.
void on_poll(hd_poll_event event);

// Call it in every long loop and every recursion. It may switch threads and may raise.
inline void poll() { hd_poll(on_poll); }

}  // namespace rb
