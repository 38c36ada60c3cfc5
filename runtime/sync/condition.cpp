// The condition variable.
#include "sched/dispatch.h"
#include "sched/seeded.h"
#include "sched/wait.h"
#include "sync/mutex.h"

using namespace heddle;
using namespace heddle::sched;

namespace {

struct Condition {
  platform::SpinLock guard;
  WaitList waiters;
};
static_assert(sizeof(Condition) <= sizeof(hd_condition));

Condition& from(hd_condition* condition) { return *reinterpret_cast<Condition*>(condition); }

// A signal is for one waiter only, who must use it or pass it on. The two wake with different
// statuses, since after a broadcast the condition may have been freed.
constexpr hd_status kSignalled = HD_OK;
constexpr hd_status kBroadcast = HD_CLOSED;

}  // namespace

hd_status hd_condition_wait(hd_condition* condition, hd_mutex* held_mutex, hd_time deadline) {
  sched::switch_point();
  const PauseExclusion exclusion;
  Thread& self = calling_thread();
  auto& [guard, waiters] = from(condition);
  sync::Mutex& mutex = sync::Mutex::from(held_mutex);
  const WaitReason reason{"a condition variable", condition};
  if (mutex.owner() != &self) return HD_INVALID;
  if (const hd_status refusal = reason_not_to_wait(self, reason, deadline); refusal != HD_OK) {
    return refusal;
  }
  {
    const std::lock_guard held(guard);
    waiters.push_back(self.waiter);
    arm(self, reason);
  }
  mutex.unlock(self);
  const hd_status status = park_listed(self, guard, deadline);
  const bool relocked = mutex.lock(self, HD_FOREVER, false) == HD_OK;
  const bool passes_on = status == kSignalled && (!relocked || self.unmasked_interrupts() != 0);
  if (passes_on) hd_condition_signal(condition);
  if (!relocked) return HD_DEADLOCK;
  if (passes_on) return HD_INTERRUPTED;
  return status == kBroadcast ? HD_OK : status;
}

void hd_condition_signal(hd_condition* condition) {
  const PauseExclusion exclusion;
  ThreadList woken;
  {
    const std::lock_guard held(from(condition).guard);
    wake_first(from(condition).waiters, kSignalled, woken);
  }
  make_ready(woken);
}

void hd_condition_broadcast(hd_condition* condition) {
  const PauseExclusion exclusion;
  ThreadList woken;
  {
    const std::lock_guard held(from(condition).guard);
    wake_all(from(condition).waiters, kBroadcast, woken);
  }
  make_ready(woken);
}
