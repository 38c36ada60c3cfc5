#include "sync/mutex.h"

#include "platform/clock.h"
#include "platform/contention.h"
#include "sched/dependence.h"
#include "sched/dispatch.h"
#include "sched/priority/priority.h"
#include "sched/seeded.h"
#include "sched/wait.h"

namespace heddle::sync {

using sched::Thread;

namespace {

constexpr hd_time kLongestUnfairWait = platform::kMillisecond;

// Spinning pays only while the owner is on another core, and this worker has nothing better to do.
bool worth_spinning(const Thread& self, const Thread& owner) {
  if (self.has(Thread::kHost) || sched::usable_cpus == 1) return false;
  const sched::Worker& worker = self.running_worker();
  return owner.worker.load(std::memory_order_relaxed) != &worker && !worker.has_local_work() &&
         !is_waiting(owner);
}

}  // namespace

// `waking` is kWaking if that flag is the caller's to clear.
bool Mutex::spin_to_take(Thread& self, uintptr_t waking, bool may_spin) {
  constexpr unsigned kMostPauses = 256;
  for (unsigned paused = 0;;) {
    uintptr_t state = state_.load(std::memory_order_acquire);
    if (const Thread* owner = owner_in(state)) {
      if (!may_spin || paused >= kMostPauses || !worth_spinning(self, *owner)) return false;
      const unsigned delay = paused == 0 ? platform::first_contention_delay(this) : paused;
      for (unsigned i = 0; i < delay; ++i) platform::cpu_relax();
      paused += delay;
    } else if (state_.compare_exchange_weak(state, (state & ~waking) | word_of(self),
                                            std::memory_order_acq_rel)) {
      return true;
    }
  }
}

hd_status Mutex::lock_contended(Thread& self, hd_time deadline, bool interruptible,
                                const char* what) {
  if (owner() == &self) return HD_INVALID;
  const sched::WaitReason reason{what, this, sched::WaitReason::Kind::kMutex, interruptible};
  if (sched::priority::in_force()) return lock_by_priority(self, reason, deadline);
  sched::LockDependence dependence(self, reason);
  hd_status verdict = HD_OK;
  for (uintptr_t waking = 0; !spin_to_take(self, waking, deadline > HD_NO_WAIT);) {
    if (deadline <= HD_NO_WAIT) return HD_TIMED_OUT;
    if (waking == 0) self.waiting_since = platform::now();
    if (verdict == HD_OK) verdict = dependence.check(deadline);

    std::unique_lock held(guard_);
    // Succeeds only while there is an owner, whose unlock will then see the flag and wake someone.
    uintptr_t state = state_.load(std::memory_order_relaxed);
    if (owner_in(state) == nullptr ||
        !state_.compare_exchange_strong(state, (state & ~waking) | kQueued,
                                        std::memory_order_relaxed)) {
      continue;
    }
    if (verdict != HD_OK) return verdict;
    if (const hd_status refusal = reason_not_to_wait(self, reason, deadline); refusal != HD_OK) {
      return refusal;
    }
    if (waking != 0) {
      waiters_.push_front(self.waiter);  // It has lost a race, not its place.
    } else {
      waiters_.push_back(self.waiter);
    }
    arm(self, reason);
    held.unlock();
    if (const hd_status status = park_listed(self, guard_, deadline); status != HD_OK)
      return status;
    if (owner() == &self) break;
    waking = kWaking;
  }
  list_as_held_by(self);
  // The others on its cycle have unwound already. Unlocking passes on any wake-up that it had.
  if (verdict != HD_OK) unlock(self);
  return verdict;
}

void Mutex::unlock_contended() {
  if (sched::priority::in_force()) return hand_over_by_priority();
  sched::ThreadList woken;
  for (;;) {
    uintptr_t state = state_.load(std::memory_order_relaxed);
    if ((state & kFlags) != kQueued) {
      if (state_.compare_exchange_weak(state, state & kFlags, std::memory_order_release)) return;
      continue;
    }
    // With the mutex and the guard both held, and nobody waking, the state is ours alone.
    const std::lock_guard held(guard_);
    Thread* waiter = wake_first(waiters_, HD_OK, woken);
    if (waiter == nullptr) {
      // Not released yet: the next owner could free the mutex while we still hold its guard.
      state_.store(state & ~kQueued, std::memory_order_release);
      continue;
    }
    const bool overdue = platform::now() - waiter->waiting_since >= kLongestUnfairWait;
    state_.store((overdue ? word_of(*waiter) : kWaking) | (waiters_.empty() ? 0 : kQueued),
                 std::memory_order_release);
    break;
  }
  sched::make_ready(woken);
}

void Mutex::abandon_wait(Thread& waiter) {
  Thread* holder = owner();
  state_.store(holder != nullptr && holder != &waiter ? word_of(*holder) : 0);
}

}  // namespace heddle::sync

namespace heddle::sched {

void release_held_locks(Thread& owner) {
  while (owner.held_locks != nullptr) sync::Mutex::from(*owner.held_locks).unlock(owner);
}

Thread* mutex_owner(const void* mutex) { return static_cast<const sync::Mutex*>(mutex)->owner(); }

void abandon_mutex_wait(Thread& waiter) {
  static_cast<sync::Mutex*>(const_cast<void*>(waiter.reason.object))->abandon_wait(waiter);
}

}  // namespace heddle::sched

using heddle::sched::calling_thread;
using heddle::sched::Thread;
using heddle::sync::Mutex;

hd_status hd_mutex_lock(hd_mutex* mutex, hd_time deadline) {
  heddle::sched::switch_point();
  const heddle::sched::PauseExclusion exclusion;
  return Mutex::from(mutex).lock(calling_thread(), deadline, true);
}

hd_status hd_mutex_unlock(hd_mutex* mutex) {
  const heddle::sched::PauseExclusion exclusion;
  Thread& self = calling_thread();
  if (Mutex::from(mutex).owner() != &self) return HD_INVALID;
  Mutex::from(mutex).unlock(self);
  return HD_OK;
}

hd_thread hd_mutex_owner(const hd_mutex* mutex) {
  const Mutex& lock = Mutex::from(const_cast<hd_mutex*>(mutex));
  for (;;) {
    const Thread* owner = lock.owner();
    if (owner == nullptr) return 0;
    // The owner may end, and its record be reused, between the two reads.
    const hd_thread handle = owner->handle();
    std::atomic_thread_fence(std::memory_order_acquire);
    if (lock.owner() == owner) return handle;
  }
}
