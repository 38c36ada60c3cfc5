#include "sched/interrupt.h"

#include "heddle/control.h"
#include "sched/current.h"
#include "sched/dispatch.h"
#include "sched/monitor.h"
#include "sched/wait.h"

namespace heddle::sched {
namespace {

// A policy takes such a thread out of the line that it was in, which a fork must not copy half
// changed.
void make_ready_after_failed_wait(ThreadList& woken) {
  if (policy == nullptr || woken.empty()) return make_ready(woken);
  const PauseExclusion exclusion;
  make_ready(woken);
}

}  // namespace

void post_interrupt(Thread& thread, hd_interrupts reasons, ThreadList& woken) {
  thread.pending.fetch_or(reasons);  // seq_cst: see park and hd_interrupt_mask.
  if ((reasons & ~thread.mask.load()) == 0) return;
  interrupt_wait_if_due(thread, woken);
  // A thread that is not running checks as it arrives. If it is arriving right now and both sides
  // miss, the poll that ends its slice delivers the interrupt.
  if (Worker* worker = thread.worker.load(std::memory_order_relaxed)) worker->poison();
  if (thread.in_foreign_call.load()) wake_monitor();
}

}  // namespace heddle::sched

using namespace heddle::sched;

hd_status hd_interrupt(hd_thread thread, hd_interrupts reasons) {
  // The monitor is what repeats a poisoning that a lone running thread has erased.
  if (running_thread() == nullptr && !workers.closing.load() && workers.active.load() != 0)
    start_monitor();
  ThreadList woken;
  {
    const LockedThread target(thread);
    if (!target || target->life.load() != Thread::Life::kLive) return HD_STALE;
    post_interrupt(*target, reasons, woken);
  }
  make_ready_after_failed_wait(woken);
  return HD_OK;
}

hd_status hd_release_wait(hd_thread thread) {
  ThreadList woken;
  {
    const LockedThread target(thread);
    if (!target || target->life.load() != Thread::Life::kLive) return HD_STALE;
    // The wait is read first, so the mask is the one that it was armed with, or the wait is over.
    const WaitState wait{target->wait_state.load()};
    if ((wait.bits & WaitState::kInterruptible) == 0 || target->mask.load() == HD_INTERRUPT_ALL ||
        !end_this_wait(*target, wait, HD_RELEASED, woken)) {
      return HD_INVALID;
    }
  }
  make_ready_after_failed_wait(woken);
  return HD_OK;
}

hd_interrupts hd_interrupt_take(hd_interrupts which) {
  Thread& self = calling_thread();
  if ((self.pending.load() & which) == 0) return 0;
  return self.pending.fetch_and(~which) & which;
}

hd_interrupts hd_interrupt_pending() { return calling_thread().unmasked_interrupts(); }

hd_interrupts hd_interrupt_mask(hd_interrupts mask) {
  Thread& self = calling_thread();
  // seq_cst, then the pending reasons. post_interrupt does the two the other way round.
  const hd_interrupts old_mask = self.mask.exchange(mask);
  if (self.unmasked_interrupts() != 0 && !self.has(Thread::kHost)) refresh_poll_word(self);
  return old_mask;
}
