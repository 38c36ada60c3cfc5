#include "corelib/thread/timer.h"

#include <algorithm>

#include "corelib/thread/interrupts.h"

namespace rb {

struct Timer {
  Timer* next;  // The thread's timers are listed newest first.
  hd_time deadline;
  Value kind;
  Value message;
  Value exception;  // Once it has expired.
  Value earlier_interrupt;
};

namespace {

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

}  // namespace

Timer* start_timer(hd_time deadline, Value kind, Value message) {
  Thread* thread = current_thread();
  auto* timer = allocate_record<Timer>();
  *timer = {thread->timers, deadline, kind, message, kNil, thread->last_interrupt};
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

void expire_timer(Thread* thread) {
  Timer* timer = earliest_timer(thread);
  const bool is_due = timer != nullptr && timer->deadline <= hd_now();
  if (is_due) unlink_timer(thread, timer);
  set_alarm(thread);
  if (!is_due) return;
  const Value args[] = {timer->kind, timer->message};
  store(timer, timer->exception, exception_to_send({args, 2}, kNil));
  queue_own_exception(timer->exception);
}

}  // namespace rb
