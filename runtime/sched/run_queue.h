// A worker's ready threads: a lock-free, growable, first-in first-out ring. Only the owner pushes.
// The owner and thieves both take from the head, by reading entries and then advancing it with a
// compare-and-swap, which fails if anyone took them first.
//
// A thread that has not started can also be claimed out of turn, by its joiner. Its entry then
// stays in the ring, void, and whoever takes that entry drops it.
#pragma once

#include <atomic>
#include <cstdint>

#include "sched/thread.h"

namespace heddle::sched {

// True for one caller: the one that may start the thread.
inline bool claim_unstarted(Thread& thread) {
  return thread.unclaimed.load(std::memory_order_relaxed) &&
         thread.unclaimed.exchange(false, std::memory_order_acquire);
}

class RunQueue {
 public:
  // `capacity` is a power of two. False if memory ran out.
  bool create(uint64_t capacity);
  void destroy();

  // Any thread. It may be out of date, and void entries count.
  uint64_t size() const {
    const uint64_t head = head_.load();
    return tail_.load() - head;
  }
  bool empty() const { return size() == 0; }

  // Owner only. False if the ring was full and could not grow.
  bool push(Thread& thread) { return push_entry(reinterpret_cast<Entry>(&thread)); }
  bool push_unstarted(Thread& thread) { return push_entry(unstarted_entry(thread)); }

  // Owner only.
  Thread* pop() {
    const Ring* ring = ring_.load(std::memory_order_relaxed);
    const uint64_t tail = tail_.load(std::memory_order_relaxed);
    for (uint64_t head = head_.load(std::memory_order_relaxed); head != tail;) {
      const Entry entry = ring->at(head).load(std::memory_order_relaxed);
      if (!head_.compare_exchange_weak(head, head + 1, std::memory_order_acq_rel)) continue;
      if (Thread* thread = redeem(entry)) return thread;
      ++head;
    }
    return nullptr;
  }

  // Owner only, with this queue empty: moves the older half of `victim` here. False if it had none.
  bool steal_from(RunQueue& victim);

 private:
  // A Thread*. For one that has not started, bit 0 is set and the top bits are its generation's low
  // ones. A void entry that matches by accident just starts a new thread early.
  using Entry = uintptr_t;
  static constexpr Entry kUnstarted = 1;
  static constexpr unsigned kGenerationShift = 48;

  struct Ring {
    uint64_t capacity;
    Ring* outgrown;  // Kept until destroy(), because a thief may still be reading it.

    std::atomic<Entry>& at(uint64_t position) const {
      return reinterpret_cast<std::atomic<Entry>*>(const_cast<Ring*>(this) +
                                                   1)[position & (capacity - 1)];
    }
  };

  static Entry unstarted_entry(const Thread& thread) {
    return Entry{thread.generation.load(std::memory_order_relaxed)} << kGenerationShift |
           reinterpret_cast<Entry>(&thread) | kUnstarted;
  }
  static Thread* thread_of(Entry entry) {
    return reinterpret_cast<Thread*>(entry & ((Entry{1} << kGenerationShift) - 1 - kUnstarted));
  }
  static bool is_void(Entry entry) {
    const Thread* thread = thread_of(entry);
    return (entry & kUnstarted) != 0 && (!thread->unclaimed.load(std::memory_order_relaxed) ||
                                         unstarted_entry(*thread) != entry);
  }
  static Thread* redeem(Entry entry) {
    Thread* thread = thread_of(entry);
    if ((entry & kUnstarted) == 0) return thread;
    return !is_void(entry) && claim_unstarted(*thread) ? thread : nullptr;
  }

  bool push_entry(Entry entry) {
    // The acquire pairs with a taker's compare-and-swap: it has read the slot that we overwrite.
    if (tail_.load(std::memory_order_relaxed) - head_.load(std::memory_order_acquire) ==
            ring_.load(std::memory_order_relaxed)->capacity &&
        !make_room()) {
      return false;
    }
    const uint64_t tail = tail_.load(std::memory_order_relaxed);
    ring_.load(std::memory_order_relaxed)->at(tail).store(entry, std::memory_order_relaxed);
    tail_.store(tail + 1, std::memory_order_release);  // Publishes the entry and its thread.
    return true;
  }

  static Ring* new_ring(uint64_t capacity, Ring* outgrown);
  bool make_room();

  std::atomic<uint64_t> head_{0};
  std::atomic<uint64_t> tail_{0};
  std::atomic<Ring*> ring_{nullptr};
};

// A queue that any thread may push to, for the rare paths.
class SharedQueue {
 public:
  // Sequentially consistent, like the updates: see idle.h.
  size_t size() const { return size_.load(); }
  bool empty() const { return size() == 0; }

  void push(Thread& thread) {
    const std::lock_guard held(lock_);
    threads_.push(thread);
    size_.fetch_add(1);
  }

  Thread* pop() {
    if (empty()) return nullptr;
    const std::lock_guard held(lock_);
    Thread* thread = threads_.pop();
    if (thread != nullptr) size_.fetch_sub(1);
    return thread;
  }

 private:
  platform::RankedSpinLock<platform::LockRank::kLeaf> lock_;
  std::atomic<size_t> size_{0};
  ThreadList threads_;
};

}  // namespace heddle::sched
