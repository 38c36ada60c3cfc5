#include "sched/run_queue.h"

#include <algorithm>
#include <utility>

#include "platform/allocator.h"

namespace heddle::sched {

RunQueue::Ring* RunQueue::new_ring(uint64_t capacity, Ring* outgrown) {
  void* memory = platform::allocate_zeroed(sizeof(Ring) + capacity * sizeof(Entry));
  return memory != nullptr ? new (memory) Ring{capacity, outgrown} : nullptr;
}

bool RunQueue::create(uint64_t capacity) {
  ring_.store(new_ring(capacity, nullptr));
  return ring_.load() != nullptr;
}

void RunQueue::destroy() {
  for (Ring* ring = ring_.exchange(nullptr); ring != nullptr;) {
    platform::deallocate(std::exchange(ring, ring->outgrown));
  }
  head_.store(tail_.load());
}

// Takes every entry, and pushes back those that are not void: into a larger ring, unless that
// leaves half of this one free.
bool RunQueue::make_room() {
  Ring* ring = ring_.load(std::memory_order_relaxed);
  const uint64_t end = tail_.load(std::memory_order_relaxed);
  uint64_t tail = end;
  for (uint64_t taken = head_.exchange(end, std::memory_order_acq_rel); taken != end; ++taken) {
    // In place: slot `tail` is one that this loop has read already.
    const Entry entry = ring->at(taken).load(std::memory_order_relaxed);
    if (!is_void(entry)) ring->at(tail++).store(entry, std::memory_order_relaxed);
  }
  if (tail - end > ring->capacity / 2) {
    if (Ring* larger = new_ring(ring->capacity * 2, ring)) {
      for (uint64_t position = end; position != tail; ++position) {
        larger->at(position).store(ring->at(position).load(std::memory_order_relaxed),
                                   std::memory_order_relaxed);
      }
      ring_.store(ring = larger, std::memory_order_release);
    }
  }
  tail_.store(tail, std::memory_order_release);
  return tail - end < ring->capacity;
}

bool RunQueue::steal_from(RunQueue& victim) {
  const Ring* ring = ring_.load(std::memory_order_relaxed);
  const uint64_t tail = tail_.load(std::memory_order_relaxed);
  for (;;) {
    // In this order: a ring read after the tail holds every entry from the head up to that tail,
    // unless the head has moved, and then the compare-and-swap fails.
    uint64_t head = victim.head_.load(std::memory_order_acquire);
    const uint64_t available = victim.tail_.load(std::memory_order_acquire) - head;
    if (available == 0) return false;
    const Ring* source = victim.ring_.load(std::memory_order_acquire);
    const uint64_t count = std::min(available - available / 2, ring->capacity / 2);
    for (uint64_t i = 0; i < count; ++i) {
      ring->at(tail + i).store(source->at(head + i).load(std::memory_order_relaxed),
                               std::memory_order_relaxed);
    }
    if (victim.head_.compare_exchange_strong(head, head + count, std::memory_order_acq_rel)) {
      tail_.store(tail + count, std::memory_order_release);
      return true;
    }
  }
}

}  // namespace heddle::sched
