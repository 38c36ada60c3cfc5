#include "platform/footprint.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>

#include "platform/allocator.h"
#include "platform/saved_errno.h"
#include "platform/small_file.h"
#include "platform/virtual_memory.h"

namespace heddle::platform {
namespace {

constexpr size_t kMarginDivisor = 16;
constexpr size_t kLargestMargin = size_t{256} << 20;
constexpr size_t kLargeGrowth = size_t{64} << 20;

constinit std::atomic<size_t> growth{0};

}  // namespace

size_t address_space_limit() {
  size_t lowest = SIZE_MAX;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0) lowest = std::min(lowest, limit.rlim_cur);
  }
  return lowest;
}

bool may_grow_by(size_t bytes, size_t shares) {
  if (const size_t limit = address_space_limit(); limit != SIZE_MAX) {
    const size_t wanted = bytes + shares * std::min(limit / kMarginDivisor, kLargestMargin);
    void* probe = map_memory(wanted);
    if (probe == nullptr) {
      trim_allocator();  // It may be holding the address space of objects that have died.
      probe = map_memory(wanted);
    }
    if (probe == nullptr) return false;
    unmap_memory(probe, wanted);
  }
  growth.fetch_add(bytes, std::memory_order_relaxed);
  return true;
}

bool has_grown_large() { return growth.load(std::memory_order_relaxed) >= kLargeGrowth; }

void forget_growth() { growth.store(0, std::memory_order_relaxed); }

size_t resident_bytes() {
  const SavedErrno saved;
  char text[128];
  size_t pages = 0;
  read_small_file("/proc/self/statm", text);
  const int fields = std::sscanf(text, "%*s %zu", &pages);
  return fields == 1 ? pages * page_size() : 0;
}

}  // namespace heddle::platform
