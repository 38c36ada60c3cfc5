#include "gc/large_objects.h"

#include <unistd.h>

#include <algorithm>

#include "gc/address_map.h"
#include "platform/allocator.h"
#include "platform/footprint.h"
#include "platform/saved_errno.h"
#include "platform/virtual_memory.h"

namespace heddle::gc {

void LargeList::push(LargeObject& object) {
  if (empty()) last_ = &object;
  object.next = std::exchange(first_, &object);
}

LargeObject* LargeList::pop() { return empty() ? nullptr : std::exchange(first_, first_->next); }

void LargeList::take_all(LargeList& other) {
  if (other.empty()) return;
  if (empty()) last_ = other.last_;
  other.last_->next = std::exchange(first_, other.first_);
  other = {};
}

namespace large_objects {
namespace {

constexpr size_t kKeptAtShutdown = 16 * kMiB;
constexpr size_t kGrowthStep = 4 * kMiB;

constinit std::atomic<size_t> total_bytes{0};
constinit std::atomic<size_t> afforded_bytes{0};
constinit std::atomic<size_t> discarded_bytes{0};
constinit std::atomic<size_t> physical_memory{0};

// An estimate of the freed memory that the allocator has kept resident. It does that for as long as
// the thread that allocated the memory asks for no more, which may be for ever.
constinit std::atomic<size_t> cached_bytes{0};

void note_reuse(size_t size) {
  size_t cached = cached_bytes.load(std::memory_order_relaxed);
  while (!cached_bytes.compare_exchange_weak(cached, cached - std::min(cached, size),
                                             std::memory_order_relaxed)) {
  }
}

// Below its highest total so far, the allocator may be holding the address space already.
bool may_add(size_t size) {
  const size_t total = total_bytes.load(std::memory_order_relaxed) + size;
  if (total <= afforded_bytes.load(std::memory_order_relaxed)) return true;
  // It may keep that for good, so a second share stays free for stacks and small objects.
  if (!platform::may_grow_by(size + kGrowthStep, 2)) return false;
  afforded_bytes.store(total + kGrowthStep, std::memory_order_relaxed);
  return true;
}

}  // namespace

size_t max_size() {
  if (physical_memory.load(std::memory_order_relaxed) == 0) {
    const platform::SavedErrno saved;
    const long pages = sysconf(_SC_PHYS_PAGES);
    physical_memory = pages > 0 ? pages * platform::page_size() : address_map::kAddressSpace;
  }
  return physical_memory.load(std::memory_order_relaxed);
}

LargeObject* create(const hd_type& type, size_t size) {
  size = platform::round_up(size, kLargeGranule);
  if (!may_add(size)) return nullptr;
  const size_t cards = type.layout == HD_LAYOUT_NO_POINTERS ? 0 : size / kCardSize;
  void* record = platform::allocate_zeroed(sizeof(LargeObject) + cards);
  if (record == nullptr) return nullptr;
  auto* memory = static_cast<char*>(platform::allocate_zeroed(size, kLargeGranule));
  auto* object = new (record) LargeObject{{&type, memory, size}};
  if (memory == nullptr || !address_map::add(*object)) {
    platform::deallocate(memory);
    platform::deallocate(record);
    return nullptr;
  }
  total_bytes.fetch_add(size, std::memory_order_relaxed);
  note_reuse(size);
  return object;
}

void destroy(LargeObject& object, size_t bytes_to_keep) {
  address_map::remove(object);
  if (cached_bytes.load(std::memory_order_relaxed) >= bytes_to_keep) {
    platform::discard_whole_pages(object.start, object.object_size);
    discarded_bytes.fetch_add(object.object_size, std::memory_order_relaxed);
  } else {
    cached_bytes.fetch_add(object.object_size, std::memory_order_relaxed);
  }
  total_bytes.fetch_sub(object.object_size, std::memory_order_relaxed);
  platform::deallocate(object.start);
  platform::deallocate(&object);
}

void destroy_all(LargeList& objects) {
  while (LargeObject* object = objects.pop()) destroy(*object, kKeptAtShutdown);
  afforded_bytes.store(0, std::memory_order_relaxed);
}

size_t bytes_discarded() { return discarded_bytes.load(std::memory_order_relaxed); }

size_t bytes_in_use() { return total_bytes.load(std::memory_order_relaxed); }

}  // namespace large_objects
}  // namespace heddle::gc
