#include "corelib/thread/timer.h"

#include <algorithm>

namespace rb {

struct Timer {
  Timer* next;  // The thread's timers are listed newest first.
  hd_time deadline;
  hd_time grace_end;  // 0 until it is first postponed.
  Value kind;
  Value message;
  Value exception;  // Once it has expired.
  Value earlier_interrupt;
  bool began_in_trap;
};

namespace {

constexpr int64_t kGraceNs = 100'000'000;
constexpr int64_t kGraceStepNs = 1'000'000;

Timer* earliest_timer(const Thread* thread) {
  Timer* earliest = thread->timers;
  for (Timer* timer = earliest; timer != nullptr; timer = timer->next) {
    if (timer->deadline < earliest->deadline) earliest = timer;
  }
  return earliest;
}

void unlink_timer(Thread* thread, const Timer* timer) {
  if (thread->timers == timer) return store(thread, thread->timers, timer->next);
  for (Timer* each = thread->timers; each != nullptr; each = each->next) {
    if (each->next == timer) return store(each, each->next, timer->next);
  }
}

// An interrupt that arrived inside the timer's block may still be unwinding it. The timer's
// exception would replace that one, and whoever rescues the timeout would swallow the interrupt.
// So the timer gives it a period of grace, which ends early if the thread blocks and is not dying.
bool postpone(const Thread* thread, Timer* timer, Occasion occasion) {
  const bool trap_cut_in = thread->in_trap && !timer->began_in_trap;
  if (!trap_cut_in && thread->last_interrupt == timer->earlier_interrupt) return false;
  if (occasion == Occasion::kBlocking && !thread->is_dying) return false;
  if (timer->grace_end == 0) timer->grace_end = hd_after(kGraceNs);
  if (timer->grace_end <= hd_now()) return false;
  timer->deadline = thread->is_dying ? timer->grace_end : hd_after(kGraceStepNs);
  return true;
}

}  // namespace

Timer* start_timer(hd_time deadline, Value kind, Value message) {
  Thread* thread = current_thread();
  auto* timer = allocate_record<Timer>();
  *timer = {thread->timers,         deadline,       0, kind, message, kNil,
            thread->last_interrupt, thread->in_trap};
  store(thread, thread->timers, timer);
  set_alarm(thread);
  return timer;
}

void cancel_timer(Timer* timer) {
  Thread* thread = current_thread();
  unlink_timer(thread, timer);
  set_alarm(thread);
  if (timer->exception.is_nil()) return;
  withdraw_own_exception(timer->exception);
  demote_own_exception(timer->exception, timer->earlier_interrupt);
}

void set_alarm(const Thread* thread) {
  hd_time deadline = thread->redelivery != 0 ? thread->redelivery : HD_FOREVER;
  if (const Timer* timer = earliest_timer(thread)) deadline = std::min(deadline, timer->deadline);
  if (hd_interrupt_at(deadline, kInterruptAlarm) != HD_OK) raise_no_memory();
}

void expire_timer(Thread* thread, Occasion occasion) {
  Timer* timer = earliest_timer(thread);
  const bool is_due =
      timer != nullptr && timer->deadline <= hd_now() && !postpone(thread, timer, occasion);
  if (is_due) unlink_timer(thread, timer);
  set_alarm(thread);
  if (!is_due) return;
  const Value args[] = {timer->kind, timer->message};
  store(timer, timer->exception, exception_to_send({args, 2}, kNil));
  queue_own_exception(timer->exception);
}

}  // namespace rb
