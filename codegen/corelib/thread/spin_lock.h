// A lock for a few instructions' work.
#pragma once

#include <sched.h>

namespace rb {

// Unlocked when zeroed. There must be no safepoint while it is held: the holder then always runs on
// an OS thread, and neither a collection nor a fork can find it locked.
class SpinLock {
 public:
  void lock() {
    while (__atomic_exchange_n(&held_, true, __ATOMIC_ACQUIRE)) {
      for (int spins = 0; __atomic_load_n(&held_, __ATOMIC_RELAXED); ++spins) {
        if (spins >= kSpinsBeforeYield) sched_yield();
      }
    }
  }
  void unlock() { __atomic_store_n(&held_, false, __ATOMIC_RELEASE); }

 private:
  static constexpr int kSpinsBeforeYield = 1000;

  bool held_;
};

}  // namespace rb
