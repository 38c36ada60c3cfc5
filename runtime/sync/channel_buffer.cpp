#include "sync/channel_buffer.h"

#include <utility>

#include "platform/allocator.h"
#include "platform/futex.h"

namespace heddle::sync {
namespace {

constinit hd_type heap_slots_type = {
    .layout = HD_LAYOUT_ARRAY, .name = "channel buffer", .element_map = 1, .element_words = 1};

// Precedes the slots of a buffer outside the heap.
struct RootedBlock {
  RootedBlock* next;
  RootedBlock** link;  // What points at this one.
  size_t size;

  void** slots() { return reinterpret_cast<void**>(this + 1); }
};

// Changed only by threads that exclude pauses, so a pause reads the list without the lock.
constinit platform::RankedLock<platform::LockRank::kSubsystem> blocks_lock;
constinit RootedBlock* blocks = nullptr;
constinit bool callback_added = false;

void trace_blocks(hd_tracer* tracer, void* /*data*/) {
  for (RootedBlock* block = blocks; block != nullptr; block = block->next) {
    hd_trace_range(tracer, block->slots(), block->size * sizeof(void*));
  }
}

void** allocate_rooted(size_t size) {
  const std::lock_guard held(blocks_lock);
  if (!callback_added && hd_root_add_callback(trace_blocks, nullptr) != HD_OK) return nullptr;
  callback_added = true;
  void* memory = platform::allocate_zeroed(sizeof(RootedBlock) + size * sizeof(void*));
  if (memory == nullptr) return nullptr;
  auto* block = new (memory) RootedBlock{blocks, &blocks, size};
  if (blocks != nullptr) blocks->link = &block->next;
  blocks = block;
  return block->slots();
}

}  // namespace

ChannelStorage ChannelStorage::allocate(const void* owner, size_t size) {
  if (hd_gc_object_start(owner) == nullptr) return {allocate_rooted(size), size, false};
  return {static_cast<void**>(hd_alloc(&heap_slots_type, size * sizeof(void*))), size, true};
}

void ChannelStorage::release() const {
  if (slots == nullptr || in_heap) return;
  RootedBlock* block = reinterpret_cast<RootedBlock*>(slots) - 1;
  {
    const std::lock_guard held(blocks_lock);
    *block->link = block->next;
    if (block->next != nullptr) block->next->link = block->link;
  }
  platform::deallocate(block);
}

ChannelStorage ChannelBuffer::grow_into(ChannelStorage storage) {
  if (storage.size <= storage_.size) return storage;
  // No barrier: the new slots were allocated with no safepoint since.
  for (size_t i = 0; i < length_; ++i) {
    storage.slots[i] = storage_.slots[(head_ + i) & (storage_.size - 1)];
  }
  head_ = 0;
  std::swap(storage_, storage);
  if (storage_.in_heap) {
    hd_store(hd_gc_object_start(this), reinterpret_cast<void**>(&storage_.slots), storage_.slots);
  }
  return storage;
}

void free_channel_storage() {
  while (blocks != nullptr) platform::deallocate(std::exchange(blocks, blocks->next));
  callback_added = false;
}

}  // namespace heddle::sync
