// The mutex's slow paths under strict priorities.
//
// The most urgent waiter is handed the mutex, always, so who gets it depends on no clock and no
// race. The kernel's lock guards the waiters in the place of the mutex's own guard, since a change
// of priority anywhere may reorder them.
#include "sched/dependence.h"
#include "sched/priority/inheritance.h"
#include "sched/wait.h"
#include "sync/mutex.h"

namespace heddle::sync {

using sched::Thread;
using sched::priority::Decision;

hd_status Mutex::lock_by_priority(Thread& self, const sched::WaitReason& reason, hd_time deadline) {
  sched::LockDependence dependence(self, reason);
  hd_status status = deadline > HD_NO_WAIT ? dependence.check(deadline) : HD_OK;
  if (status == HD_OK) status = take_by_priority(self, reason, deadline);
  if (status == HD_OK) list_as_held_by(self);
  return status;
}

hd_status Mutex::take_by_priority(Thread& self, const sched::WaitReason& reason, hd_time deadline) {
  {
    const Decision decision;
    uintptr_t state = state_.load(std::memory_order_relaxed);
    do {
      if (owner_in(state) == nullptr) continue;
      const hd_status refusal = reason_not_to_wait(self, reason, deadline);
      if (refusal != HD_OK) return refusal;
      // With kQueued set, the owner can neither unlock nor end until this Decision is over.
    } while (!state_.compare_exchange_weak(
        state, state | (owner_in(state) != nullptr ? kQueued : word_of(self)),
        std::memory_order_acq_rel));
    if (owner_in(state) == nullptr) return HD_OK;
    sched::priority::stand_in_line(waiters_, self, *owner_in(state));
    arm(self, reason);
  }
  return sched::priority::park_in_kernel(self, deadline);
}

void Mutex::hand_over_by_priority() {
  Decision decision;
  Thread* next_owner = sched::priority::hand_over(decision, waiters_);
  state_.store(next_owner != nullptr ? word_of(*next_owner) | (waiters_.empty() ? 0 : kQueued) : 0,
               std::memory_order_release);
}

}  // namespace heddle::sync
