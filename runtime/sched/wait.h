// The one park/wake protocol, behind every primitive, timer and descriptor.
//
//   1. Publish: under the object's lock, the thread joins the object's wait list.
//   2. Arm: still under that lock, it marks itself as waiting, and as `parking`.
//   3. Park: it switches away. Once its registers are saved, whoever runs next clears `parking`.
//
// A waker, a timer, an interrupt and the deadlock check each try to end the wait with one
// compare-and-swap, which also stores the wait's status. So exactly one of them wins, and the
// winner makes the thread ready, even if it is still between steps 2 and 3.
//
// Invariants:
//   W1. A thread is queued once per wait, and nobody switches to it while it is `parking`.
//   W2. A waker makes the thread ready only after leaving the object, so the thread may free it.
//   W3. A waker moves on from a waiter that it has lost, so no wake-up is swallowed.
#pragma once

#include "sched/observer.h"
#include "sched/thread.h"

namespace heddle::sched {

// The word in Thread::wait_state.
struct WaitState {
  static constexpr uint64_t kWaiting = 1 << 0;
  static constexpr uint64_t kInterruptible = 1 << 1;
  static constexpr unsigned kStatusShift = 4;
  static constexpr uint64_t kSerialUnit = 1 << 8;  // Each wait has a new serial number.

  uint64_t bits;

  bool waiting() const { return (bits & kWaiting) != 0; }
  uint64_t serial() const { return bits & ~(kSerialUnit - 1); }
  hd_status status() const { return static_cast<hd_status>((bits % kSerialUnit) >> kStatusShift); }
};

inline bool is_waiting(const Thread& thread) {
  return WaitState{thread.wait_state.load(std::memory_order_relaxed)}.waiting();
}

// Whether it is waiting and through with step 3, and so has let go of all that it does before a
// wait, such as a condition's mutex. The acquires pair with `arm`, and with the clearing of
// `parking`.
inline bool is_parked(const Thread& thread) {
  const WaitState wait{thread.wait_state.load(std::memory_order_acquire)};
  return wait.waiting() && !thread.parking.load(std::memory_order_acquire) &&
         thread.wait_state.load(std::memory_order_relaxed) == wait.bits;
}

// Ends the wait that `wait` was read from, unless it is over. The thread is then added to `woken`,
// which the caller makes ready once it holds no lock.
inline bool end_this_wait(Thread& thread, WaitState wait, hd_status status, ThreadList& woken) {
  const uint64_t ended = wait.serial() | static_cast<uint64_t>(status) << WaitState::kStatusShift;
  if (!wait.waiting() ||
      !thread.wait_state.compare_exchange_strong(wait.bits, ended, std::memory_order_acq_rel)) {
    return false;
  }
  if (observer::active()) observer::woke(thread);
  woken.push(thread);
  return true;
}

// For a caller whose lock keeps the thread from starting another wait.
inline bool end_wait(Thread& thread, hd_status status, ThreadList& woken) {
  return end_this_wait(thread, {thread.wait_state.load(std::memory_order_relaxed)}, status, woken);
}

// With more waiters than this, the longest has left the cache by the time that its turn comes.
constexpr size_t kLongWaitList = 256;

// Under the lock of a long list: starts to fetch what the next wake-ups will touch.
void prefetch_waiters(const WaitList& list);

// Under the list's lock: ends the wait of the longest waiter that can still be woken, and returns
// it, or null. Its thread stays put until it is made ready, so its message can be exchanged.
inline Waiter* wake_first_waiter(WaitList& list, hd_status status, ThreadList& woken) {
  while (Waiter* waiter = list.front()) {
    if (list.size() > kLongWaitList) [[unlikely]]
      prefetch_waiters(list);
    list.remove(*waiter);
    if (end_wait(*waiter->thread, status, woken)) return waiter;
    waiter->mark_passed_over();
  }
  return nullptr;
}

inline Thread* wake_first(WaitList& list, hd_status status, ThreadList& woken) {
  const Waiter* waiter = wake_first_waiter(list, status, woken);
  return waiter != nullptr ? waiter->thread : nullptr;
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
  self.parking.store(true, std::memory_order_relaxed);
  const WaitState last{self.wait_state.load(std::memory_order_relaxed)};
  self.wait_state.store((last.serial() + WaitState::kSerialUnit) | WaitState::kWaiting |
                            (reason.interruptible ? WaitState::kInterruptible : 0),
                        std::memory_order_release);
}

// Step 3, for a green or a host thread. Returns the winner's status. `successor` is a thread that
// the caller has claimed since arming, to run in its place. The caller then takes each of its
// waiters out of its list, under that list's lock.
hd_status park(Thread& self, hd_time deadline, Thread* successor = nullptr);

// park for the usual wait, with the thread's own waiter in one list that `guard` protects.
inline hd_status park_listed(Thread& self, platform::SpinLock& guard, hd_time deadline,
                             Thread* successor = nullptr) {
  const hd_status status = park(self, deadline, successor);
  if (status != HD_OK && status != HD_CLOSED) {  // A waker has unlisted us; the others do not.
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

}  // namespace heddle::sched
