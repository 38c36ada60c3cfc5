// The one seam to the allocator behind the runtime's own records, buffers and large objects:
// mimalloc, or the system's. The host's `operator new` is never used. errno is kept.
#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "platform/fatal.h"

namespace heddle::platform {

// Both return null when memory runs out.
void* allocate(size_t size, size_t alignment = alignof(std::max_align_t));
void* allocate_zeroed(size_t size, size_t alignment = alignof(std::max_align_t));
void deallocate(void* memory);

// Asks the allocator to give the memory that it has cached back to the OS.
void trim_allocator();

template <typename T, typename... Arguments>
T* create(Arguments&&... arguments) {
  void* memory = allocate(sizeof(T), alignof(T));
  return memory != nullptr ? new (memory) T(std::forward<Arguments>(arguments)...) : nullptr;
}

template <typename T>
void destroy(T* object) {
  if (object == nullptr) return;
  object->~T();
  deallocate(object);
}

// For standard containers, where there is no way to go on without the memory.
template <typename T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <typename U>
  constexpr Allocator(const Allocator<U>& /*other*/) {}

  T* allocate(size_t count) {
    void* memory = platform::allocate(count * sizeof(T), alignof(T));
    if (memory == nullptr) fatal("out of memory for the runtime's own records");
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, size_t /*count*/) { platform::deallocate(memory); }
  bool operator==(const Allocator&) const = default;
};

template <typename T>
using Vector = std::vector<T, Allocator<T>>;

// A constant-initialised global that is never destroyed: threads may still be using it while the
// process exits, and registering a destructor would take a global constructor. T must be valid
// when all its bytes are zero, as an empty Vector is.
template <typename T>
class Immortal {
 public:
  T* operator->() { return std::launder(reinterpret_cast<T*>(bytes_)); }
  T& operator*() { return *operator->(); }

 private:
  alignas(T) unsigned char bytes_[sizeof(T)] = {};
};

}  // namespace heddle::platform
