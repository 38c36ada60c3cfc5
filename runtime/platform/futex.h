// Sleeping on a word, and the two things that are built directly on it: Event and Lock.
// All of them block the OS thread, leave errno alone and are valid when zeroed.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "heddle/base.h"
#include "platform/lock_order.h"

namespace heddle::platform {

// Sleeps while `word` holds `expected`. It may return for no reason; false means the deadline.
bool futex_wait(std::atomic<uint32_t>& word, uint32_t expected, hd_time deadline = HD_FOREVER);
void futex_wake_one(std::atomic<uint32_t>& word);
void futex_wake_all(std::atomic<uint32_t>& word);

inline void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

void yield_cpu();

// Paces a wait for something that another OS thread is in the middle of. That thread may have lost
// its core, so after a short spin this one offers its own.
class Backoff {
 public:
  void pause() {
    if (spins_++ < kSpinLimit) {
      cpu_relax();
    } else {
      yield_cpu();
    }
  }

 private:
  static constexpr unsigned kSpinLimit = 200;
  unsigned spins_ = 0;
};

// A permit for one waiting thread. Notifying before the wait is not lost, and costs no system call.
class Event {
 public:
  void notify() {
    if (state_.exchange(kNotified, std::memory_order_acq_rel) == kSleeping) futex_wake_one(state_);
  }
  // Consumes the permit. False means that the deadline came first.
  bool wait(hd_time deadline = HD_FOREVER);

 private:
  enum : uint32_t { kEmpty, kNotified, kSleeping };
  std::atomic<uint32_t> state_{kEmpty};
};

// For critical sections of a few instructions. Never held across a safepoint or a system call.
class SpinLock {
 public:
  void lock(LockRank rank = LockRank::kObject) {
    lock_order::take(this, rank);
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      lock_contended();
  }
  void unlock() {
    lock_order::release(this);
    held_.store(false, std::memory_order_release);
  }

 private:
  void lock_contended();
  std::atomic<bool> held_{false};
};

// For longer critical sections off the hot paths. Never held across a safepoint.
class Lock {
 public:
  bool try_lock(LockRank rank = LockRank::kObject) {
    const bool taken = take_if_free();
    if (taken) lock_order::take_unchecked(this, rank);
    return taken;
  }
  void lock(LockRank rank = LockRank::kObject) {
    lock_order::take(this, rank);
    if (!take_if_free()) lock_contended();
  }
  void unlock() {
    lock_order::release(this);
    if (state_.exchange(kFree, std::memory_order_release) == kContended) futex_wake_one(state_);
  }

 private:
  enum : uint32_t { kFree, kHeld, kContended };
  bool take_if_free() {
    uint32_t free = kFree;
    return state_.compare_exchange_strong(free, kHeld, std::memory_order_acquire);
  }
  void lock_contended();
  std::atomic<uint32_t> state_{kFree};
};

// The rank is in the type, so that the lock is still valid when zeroed.
template <typename Base, LockRank kRank>
class Ranked : public Base {
 public:
  void lock() { Base::lock(kRank); }
  bool try_lock() { return Base::try_lock(kRank); }
};
template <LockRank kRank>
using RankedLock = Ranked<Lock, kRank>;
template <LockRank kRank>
using RankedSpinLock = Ranked<SpinLock, kRank>;

}  // namespace heddle::platform
