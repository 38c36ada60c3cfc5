// A transactional variable: a word under a sequence lock, and those who care about its next write.
//
// Invariants:
//   V1. `value` and `epoch` change only while `version` is odd, and it then ends up greater.
//   V2. No safepoint is reached while a variable is locked, so waiting for one is a short spin.
//   V3. A writer locks, then loads `reservation` and `watches`. Whoever sets one of those then
//       loads `version`. All four steps are sequentially consistent, so one side sees the other.
#pragma once

#include <atomic>

#include "heddle/gc.h"
#include "heddle/transaction.h"
#include "platform/futex.h"

namespace heddle::sync {
class Reservation;
struct Watch;
}  // namespace heddle::sync

// A cache line to itself, so that neighbours in the heap do not slow each other's commits.
struct alignas(64) hd_tvar {
  static constexpr uint64_t kLocked = 1;

  struct Contents {
    void* value;
    uint64_t version;
    uint64_t epoch;
  };

  uint64_t settled_version() const {
    for (heddle::platform::Backoff backoff;; backoff.pause()) {
      if (const uint64_t seen = version.load(); (seen & kLocked) == 0) return seen;
    }
  }

  Contents contents() const {
    for (;;) {
      const uint64_t before = settled_version();
      // Acquire: whoever sees a writer's store here also sees its lock below.
      const Contents seen{value.load(std::memory_order_acquire), before,
                          epoch.load(std::memory_order_acquire)};
      if (version.load(std::memory_order_relaxed) == before) return seen;
    }
  }

  bool try_lock() {
    uint64_t seen = version.load(std::memory_order_relaxed);
    return (seen & kLocked) == 0 && version.compare_exchange_strong(seen, seen | kLocked);
  }
  void unlock_unchanged() {
    version.store(version.load(std::memory_order_relaxed) - 1, std::memory_order_release);
  }
  void write_and_unlock(void* new_value, uint64_t current_epoch) {
    hd_store_inline(this, reinterpret_cast<void**>(&value), new_value);
    epoch.store(current_epoch, std::memory_order_release);
    version.store(version.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  // The first three words are traced.
  std::atomic<void*> value;
  std::atomic<heddle::sync::Reservation*> reservation;  // The latest; it may have ended.
  std::atomic<heddle::sync::Watch*> watches;            // Changed under `watch_lock`.
  std::atomic<uint64_t> version;
  std::atomic<uint64_t> epoch;  // Of the last write; see transaction.cpp.
  heddle::platform::SpinLock watch_lock;
};
