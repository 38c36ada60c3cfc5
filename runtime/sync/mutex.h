// The mutex.
//
// A released mutex is free for anyone, and the longest waiter is woken to compete for it. A running
// thread that wins keeps its core and its cache, so no convoy forms. A waiter that has been losing
// for a millisecond is handed the mutex instead.
//
// Others follow the state to the owner's record, which may be brand new. So taking the mutex
// releases too, and whoever means to follow it acquires.
#pragma once

#include <atomic>

#include "heddle/sync.h"
#include "sched/thread.h"

namespace heddle::sync {

class Mutex : private sched::HeldLock {
 public:
  static Mutex& from(hd_mutex* mutex) { return *reinterpret_cast<Mutex*>(mutex); }
  static Mutex& from(sched::HeldLock& lock) { return static_cast<Mutex&>(lock); }

  sched::Thread* owner() const { return owner_in(state_.load(std::memory_order_acquire)); }

  // `what` describes the wait in reports.
  hd_status lock(sched::Thread& self, hd_time deadline, bool interruptible,
                 const char* what = "a mutex") {
    uintptr_t state = state_.load(std::memory_order_relaxed);
    if (owner_in(state) != nullptr ||
        !state_.compare_exchange_weak(state, state | word_of(self), std::memory_order_acq_rel))
        [[unlikely]] {
      return lock_contended(self, deadline, interruptible, what);
    }
    list_as_held_by(self);
    return HD_OK;
  }

  // `self` is the owner.
  void unlock(sched::Thread& self) {
    sched::HeldLock** link = &self.held_locks;
    while (*link != this) link = &(*link)->next;
    *link = next;
    uintptr_t state = state_.load(std::memory_order_relaxed);
    if ((state & kFlags) == kQueued ||
        !state_.compare_exchange_weak(state, state & kFlags, std::memory_order_release))
        [[unlikely]] {
      unlock_contended();
    }
  }

  // For when no waiter will ever run again.
  void abandon_wait(sched::Thread& waiter);

 private:
  // Bits of the state, beside the owner's address.
  static constexpr uintptr_t kQueued = 1;  // The list may have waiters. Changed under `guard_`.
  static constexpr uintptr_t kWaking = 2;  // A woken waiter is on its way; wake no other.
  static constexpr uintptr_t kFlags = kQueued | kWaking;

  static sched::Thread* owner_in(uintptr_t state) {
    return reinterpret_cast<sched::Thread*>(state & ~kFlags);
  }
  static uintptr_t word_of(sched::Thread& thread) { return reinterpret_cast<uintptr_t>(&thread); }

  void list_as_held_by(sched::Thread& self) {
    next = self.held_locks;
    self.held_locks = this;
  }

  bool spin_to_take(sched::Thread& self, uintptr_t waking, bool may_spin);
  hd_status lock_contended(sched::Thread& self, hd_time deadline, bool interruptible,
                           const char* what);
  void unlock_contended();
  // In mutex_by_priority.cpp.
  hd_status lock_by_priority(sched::Thread& self, const sched::WaitReason& reason,
                             hd_time deadline);
  hd_status take_by_priority(sched::Thread& self, const sched::WaitReason& reason,
                             hd_time deadline);
  void hand_over_by_priority();

  std::atomic<uintptr_t> state_;
  sched::WaitList waiters_;
  platform::SpinLock guard_;
};

static_assert(sizeof(Mutex) <= sizeof(hd_mutex));

}  // namespace heddle::sync
