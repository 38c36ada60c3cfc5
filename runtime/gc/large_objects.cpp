#include "gc/large_objects.h"

#include <unistd.h>

#include "gc/address_map.h"
#include "platform/allocator.h"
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

constinit std::atomic<size_t> total_bytes{0};
constinit std::atomic<size_t> physical_memory{0};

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
  return object;
}

void destroy(LargeObject& object) {
  address_map::remove(object);
  total_bytes.fetch_sub(object.object_size, std::memory_order_relaxed);
  platform::deallocate(object.start);
  platform::deallocate(&object);
}

void destroy_all(LargeList& objects) {
  while (LargeObject* object = objects.pop()) destroy(*object);
}

size_t bytes_in_use() { return total_bytes.load(std::memory_order_relaxed); }

}  // namespace large_objects
}  // namespace heddle::gc
