#include "sched/wait.h"

#include "platform/fatal.h"
#include "platform/fence.h"
#include "sched/current.h"
#include "sched/dispatch.h"
#include "sched/monitor.h"
#include "sched/pause.h"
#include "sched/seeded.h"

namespace heddle::sched {
namespace {

// A host thread sleeps on its event, which stands in for a run queue: it is notified exactly once
// for each wait that someone else ends.
[[gnu::noinline]] void park_host_thread(Thread& self, hd_time deadline) {
  ThreadList woken;
  platform::full_fence();  // As in park.
  interrupt_wait_if_due(self, woken);
  self.parking.store(false, std::memory_order_release);  // It has no registers to save.
  if (!woken.empty()) return;
  const PauseAllowance allowance;
  platform::Event& wakeup = self.extras->host_wakeup;
  if (!wakeup.wait(deadline) && !end_wait(self, HD_TIMED_OUT, woken)) wakeup.wait();
}

[[gnu::noinline]] void interrupt_own_wait(Thread& self) {
  ThreadList woken;
  interrupt_wait_if_due(self, woken);
  enqueue(self.running_worker(), woken);
}

hd_status status_of_last_wait(const Thread& self) {
  return WaitState{self.wait_state.load(std::memory_order_acquire)}.status();
}

[[gnu::always_inline]] inline void prefetch(uintptr_t start, size_t size) {
  constexpr size_t kCacheLine = 64;
  for (size_t offset = 0; offset < size; offset += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(start + offset));
  }
}

const Waiter* behind(const Waiter* waiter, size_t places) {
  while (places-- != 0) waiter = waiter->next;
  return waiter;
}

}  // namespace

// Each call reads only records that earlier ones have fetched, so no miss waits for another. A
// stack has a page to itself, and needs the time of a few wake-ups for the walk of the page tables.
// The farthest waiter is taken to be in its thread's record, as nearly all are.
void prefetch_waiters(const WaitList& list) {
  constexpr size_t kPlacesToStack = 4;
  constexpr size_t kPlacesToRecord = 10;
  constexpr size_t kHotStackBytes = 576;  // About what a wake-up returns through.
  const Waiter* near = behind(list.front(), kPlacesToStack);
  const Waiter* far = behind(near, kPlacesToRecord - kPlacesToStack);
  prefetch(reinterpret_cast<uintptr_t>(far) - offsetof(Thread, waiter),
           offsetof(Thread, waiting_since));
  prefetch(reinterpret_cast<uintptr_t>(near->thread->context.stack_pointer_hint()), kHotStackBytes);
}

void interrupt_wait_if_due(Thread& thread, ThreadList& woken) {
  // The wait is read first. If the thread then takes the interrupt and waits again, the serial
  // number has changed, and the new wait is left alone.
  const WaitState wait{thread.wait_state.load()};
  if ((wait.bits & WaitState::kInterruptible) != 0 && thread.unmasked_interrupts() != 0) {
    end_this_wait(thread, wait, HD_INTERRUPTED, woken);
  }
}

hd_status park(Thread& self, hd_time deadline, Thread* successor) {
  if (self.has(Thread::kHost)) [[unlikely]] {
    park_host_thread(self, deadline);
  } else {
    if (self.preemption_disabled != 0) [[unlikely]] {
      platform::fatal("a thread waits for %s with preemption disabled", self.reason.what);
    }
    Worker& worker = self.running_worker();
    if (successor == nullptr) successor = pick_quickly(worker);
    // The wait is armed, then the interrupts are read. post_interrupt is the mirror image, so with
    // a fence on each side at least one sees the other. Taking a successor was an atomic update.
    successor != nullptr ? platform::fence_after_atomic_update() : platform::full_fence();
    if (self.unmasked_interrupts() != 0) [[unlikely]]
      interrupt_own_wait(self);
    if (deadline != HD_FOREVER) {
      worker.timers.set(self.timer, deadline);
      if (successor != nullptr) tell_monitor_of_timer(deadline);
    }
    depart(self, Departure::kWaits, successor);
    if (deadline != HD_FOREVER && status_of_last_wait(self) != HD_TIMED_OUT) {
      worker.timers.cancel(self.timer);
    }
  }
  self.inside_wait = false;
  return status_of_last_wait(self);
}

}  // namespace heddle::sched

using namespace heddle::sched;

hd_status hd_sleep_until(hd_time deadline) {
  Thread& self = calling_thread();
  if (self.unmasked_interrupts() != 0) return HD_INTERRUPTED;
  if (deadline <= HD_NO_WAIT) return HD_OK;
  arm(self, {.what = deadline == HD_FOREVER ? "an interrupt" : "the end of a sleep"});
  const hd_status status = park(self, deadline);
  return status == HD_TIMED_OUT ? HD_OK : status;
}

hd_status hd_park(hd_time deadline, const char* what, const void* object) {
  heddle::sched::switch_point();
  Thread& self = calling_thread();
  self.lock.lock();
  if (std::exchange(self.permit, false)) {
    self.lock.unlock();
    return HD_OK;
  }
  return wait_in(self.permit_waiter, self.lock, self,
                 {.what = what != nullptr ? what : "its permit", .object = object}, deadline);
}

hd_status hd_unpark(hd_thread thread) {
  ThreadList woken;
  {
    const LockedThread target(thread);
    if (!target) return HD_STALE;
    if (wake_first(target->permit_waiter, HD_OK, woken) == nullptr) target->permit = true;
  }
  make_ready(woken);
  return HD_OK;
}
