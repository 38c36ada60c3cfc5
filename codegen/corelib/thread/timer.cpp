#include "corelib/thread/timer.h"

#include <algorithm>

#include "corelib/object/cause.h"

namespace rb {

struct Timer {
  Timer* next;  // The thread's timers are listed newest first.
  hd_time deadline;
  Value kind;
  Value message;
  Value exception;  // Once it has expired.
  Value earlier_interrupt;
  bool began_in_trap;
  int postponements;
};

namespace {

// Together they stand for the time slice that ruby's timer thread has to wait for. Only the thread
// itself counts a step, so time in which it did not run takes nothing from it.
constexpr int64_t kPostponementNs = 1'000'000;
constexpr int kMaxPostponements = 100;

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

// Whether the running code is an `ensure` or `rescue` clause that `exception` has led to.
bool is_handling(Value exception) { return leads_to(fiber_state()->error, exception); }

// Whether the thread is still busy with an interrupt that arrived inside the timer's block.
bool is_serving_interrupt(const Thread* thread, const Timer* timer) {
  if (thread->in_trap && !timer->began_in_trap) return true;
  const Value interrupt = thread->last_interrupt;
  return interrupt != timer->earlier_interrupt &&
         (!is_exception(interrupt) || is_handling(interrupt));
}

// The timer's exception would replace such an interrupt, and whoever rescues the timeout would
// swallow it. But the timeout must still stop a clause that blocks or never ends, as in ruby.
// Raising the interrupt again afterwards is no way out: it would miss a `rescue` inside the block.
bool should_give_way(const Thread* thread, const Timer* timer, Occasion occasion) {
  if (timer->postponements == kMaxPostponements) return false;
  if (has_deliverable_interrupt(occasion)) return true;
  return is_serving_interrupt(thread, timer) &&
         (occasion == Occasion::kRunning || thread->is_dying);
}

bool postpone(const Thread* thread, Timer* timer, Occasion occasion) {
  if (!should_give_way(thread, timer, occasion)) return false;
  ++timer->postponements;
  timer->deadline = hd_after(kPostponementNs);
  return true;
}

}  // namespace

Timer* start_timer(hd_time deadline, Value kind, Value message) {
  Thread* thread = current_thread();
  auto* timer = allocate_record<Timer>();
  *timer = {thread->timers,         deadline,        kind, message, kNil,
            thread->last_interrupt, thread->in_trap, 0};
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
