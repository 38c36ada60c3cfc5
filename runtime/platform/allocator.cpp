#include "platform/allocator.h"

#include "platform/saved_errno.h"

#ifdef HEDDLE_USE_MIMALLOC
#include <mimalloc.h>

namespace heddle::platform {

void* allocate(size_t size, size_t alignment) {
  const SavedErrno saved;
  return mi_malloc_aligned(size, alignment);
}

void* allocate_zeroed(size_t size, size_t alignment) {
  const SavedErrno saved;
  return mi_zalloc_aligned(size, alignment);
}

void deallocate(void* memory) {
  const SavedErrno saved;
  mi_free(memory);
}

void trim_allocator() {
  const SavedErrno saved;
  mi_collect(true);
}

}  // namespace heddle::platform

#else
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace heddle::platform {

void* allocate(size_t size, size_t alignment) {
  const SavedErrno saved;
  void* memory = nullptr;
  return posix_memalign(&memory, std::max(alignment, sizeof(void*)), size) == 0 ? memory : nullptr;
}

void* allocate_zeroed(size_t size, size_t alignment) {
  const SavedErrno saved;
  if (alignment <= alignof(std::max_align_t)) return std::calloc(1, size);
  void* memory = allocate(size, alignment);
  return memory != nullptr ? std::memset(memory, 0, size) : nullptr;
}

void deallocate(void* memory) {
  const SavedErrno saved;
  std::free(memory);
}

void trim_allocator() {
#ifdef __GLIBC__
  const SavedErrno saved;
  malloc_trim(0);
#endif
}

}  // namespace heddle::platform
#endif
