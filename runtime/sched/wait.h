// The one park/wake protocol, behind every primitive, timer and descriptor.
//
//   1. Publish: under the object's lock, the thread joins the object's wait list.
//   2. Arm: still under that lock, its state goes Running -> Armed.
//   3. Park: it switches away. Whoever runs next, with its registers saved, moves Armed -> Parked.
//
// A waker, a timer, an interrupt and the deadlock check each try to move Armed or Parked -> Running
// with one compare-and-swap, which also stores the wait's status. So exactly one of them wins. If
// the thread was Parked, the winner makes it ready. If it was only Armed, step 3 fails and does so.
//
// Invariants:
//   W1. A thread is in a run queue only while its registers are saved, and at most once.
//   W2. A wait returns only when no waker is using the object any more, so its caller may free it.
//   W3. A waker moves on from a waiter that it has lost, so no wake-up is swallowed.
#pragma once

#include "sched/thread.h"

namespace heddle::sched {

// The word in Thread::wait_state.
struct WaitState {
  enum Phase : uint64_t { kRunning = 0, kArmed = 1, kParked = 2 };
  static constexpr uint64_t kPhaseMask = 3;
  static constexpr uint64_t kInterruptible = 1 << 2;
  static constexpr uint64_t kEndedEarly = 1 << 3;  // While it was only Armed.
  static constexpr unsigned kStatusShift = 4;
  static constexpr uint64_t kSerialUnit = 1 << 8;  // Each wait has a new serial number.

  uint64_t bits;

  Phase phase() const { return static_cast<Phase>(bits & kPhaseMask); }
  uint64_t serial() const { return bits & ~(kSerialUnit - 1); }
  hd_status status() const { return static_cast<hd_status>((bits % kSerialUnit) >> kStatusShift); }
};

// Ends the wait that `wait` was read from, unless it is over. If that falls to the caller, the
// thread is added to `woken`, to be made ready once the caller holds no lock.
inline bool end_this_wait(Thread& thread, WaitState wait, hd_status status, ThreadList& woken) {
  for (const uint64_t serial = wait.serial();
       wait.phase() != WaitState::kRunning && wait.serial() == serial;) {
    const bool parked = wait.phase() == WaitState::kParked;
    const uint64_t ended = serial | static_cast<uint64_t>(status) << WaitState::kStatusShift |
                           (parked ? 0 : WaitState::kEndedEarly);
    if (thread.wait_state.compare_exchange_weak(wait.bits, ended, std::memory_order_acq_rel)) {
      if (parked) woken.push(thread);
      return true;
    }
  }
  return false;
}

// For a caller whose lock keeps the thread from starting another wait.
inline bool end_wait(Thread& thread, hd_status status, ThreadList& woken) {
  return end_this_wait(thread, {thread.wait_state.load(std::memory_order_relaxed)}, status, woken);
}

// Under the list's lock: ends the wait of the longest waiter that can still be woken, and returns
// that thread, or null. It stays put until the lock is released, so its message can be exchanged.
inline Thread* wake_first(WaitList& list, hd_status status, ThreadList& woken) {
  while (Waiter* waiter = list.front()) {
    list.remove(*waiter);
    if (end_wait(*waiter->thread, status, woken)) return waiter->thread;
  }
  return nullptr;
}

inline void wake_all(WaitList& list, hd_status status, ThreadList& woken) {
  while (wake_first(list, status, woken) != nullptr) {
  }
}

// Why a wait would end before it began, or HD_OK.
inline hd_status reason_not_to_wait(const Thread& self, const WaitReason& reason,
                                    hd_time deadline) {
  if (deadline <= HD_NO_WAIT) return HD_TIMED_OUT;
  return reason.interruptible && self.unmasked_interrupts() != 0 ? HD_INTERRUPTED : HD_OK;
}

// Step 2. The caller must go on to park, with no safepoint in between.
inline void arm(Thread& self, const WaitReason& reason) {
  self.reason = reason;
  self.inside_wait = true;
  const WaitState last{self.wait_state.load(std::memory_order_relaxed)};
  self.wait_state.store((last.serial() + WaitState::kSerialUnit) | WaitState::kArmed |
                            (reason.interruptible ? WaitState::kInterruptible : 0),
                        std::memory_order_release);
}

// Step 3, for a green or a host thread. Returns the winner's status. `successor` is a thread that
// the caller has claimed, to run in its place. The caller then takes each of its waiters out of its
// list, under that list's lock.
hd_status park(Thread& self, hd_time deadline, Thread* successor = nullptr);

// park for the usual wait, with the thread's own waiter in one list that `guard` protects.
inline hd_status park_listed(Thread& self, platform::SpinLock& guard, hd_time deadline,
                             Thread* successor = nullptr) {
  const hd_status status = park(self, deadline, successor);
  // A waker that found us Parked has unlisted us, and had left the object before we were queued.
  const bool by_waker = status == HD_OK || status == HD_CLOSED;
  if (!by_waker ||
      (self.wait_state.load(std::memory_order_relaxed) & WaitState::kEndedEarly) != 0) {
    const std::lock_guard held(guard);
    if (self.waiter.list != nullptr) self.waiter.list->remove(self.waiter);
  }
  return status;
}

// All three steps. The caller holds `guard`, which this releases.
inline hd_status wait_in(WaitList& list, platform::SpinLock& guard, Thread& self,
                         const WaitReason& reason, hd_time deadline) {
  if (const hd_status refusal = reason_not_to_wait(self, reason, deadline); refusal != HD_OK) {
    guard.unlock();
    return refusal;
  }
  list.push_back(self.waiter);
  arm(self, reason);
  guard.unlock();
  return park_listed(self, guard, deadline);
}

// Ends the thread's wait if an unmasked interrupt is pending.
void interrupt_wait_if_due(Thread& thread, ThreadList& woken);

// The second half of step 3. Adds the thread to `woken` if its wait is over already.
inline void finish_parking(Thread& thread, ThreadList& woken) {
  WaitState wait{thread.wait_state.load(std::memory_order_acquire)};
  const uint64_t parked = (wait.bits & ~WaitState::kPhaseMask) | WaitState::kParked;
  // seq_cst, and so is the load of the interrupts. post_interrupt is the mirror image: it adds an
  // interrupt and then reads this state, so at least one of us sees the other.
  if (wait.phase() != WaitState::kArmed ||
      !thread.wait_state.compare_exchange_strong(wait.bits, parked)) {
    woken.push(thread);
  } else if (thread.unmasked_interrupts() != 0) {
    interrupt_wait_if_due(thread, woken);
  }
}

}  // namespace heddle::sched
