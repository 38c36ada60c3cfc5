#include "sched/timers.h"

#include "platform/clock.h"
#include "sched/current.h"
#include "sched/deadlock.h"
#include "sched/interrupt.h"
#include "sched/monitor.h"
#include "sched/seeded.h"
#include "sched/thread_table.h"
#include "sched/wait.h"
#include "sched/worker.h"

namespace heddle::sched {

void Timers::publish_earliest() {
  const Timer* timer = queue_.earliest();
  const bool was_empty = empty();
  earliest_.store(timer != nullptr ? timer->deadline : HD_FOREVER, std::memory_order_relaxed);
  if (was_empty && timer != nullptr) acquire_wake_token();
  if (!was_empty && timer == nullptr) release_wake_token();
}

void Timers::set(Timer& timer, hd_time deadline) {
  const std::lock_guard held(lock_);
  timer.deadline = deadline;
  queue_.insert(timer);
  publish_earliest();
}

void Timers::cancel(Timer& timer) {
  const std::lock_guard held(lock_);
  queue_.remove(timer);
  publish_earliest();
}

void Timers::fire_due(hd_time now, ThreadList& woken) {
  if (earliest() > now) return;
  const std::lock_guard held(lock_);
  for (Timer* timer; (timer = queue_.earliest()) != nullptr && timer->deadline <= now;) {
    queue_.remove(*timer);
    Thread& thread = record_at(timer->thread_index);
    if (timer->is_alarm) {
      post_interrupt(thread, thread.extras->alarm_reasons, woken);
    } else {
      end_wait(thread, HD_TIMED_OUT, woken);
    }
  }
  publish_earliest();
}

void cancel_alarm(Thread& thread) {
  if (thread.extras != nullptr && thread.extras->alarm_timers != nullptr) {
    std::exchange(thread.extras->alarm_timers, nullptr)->cancel(thread.extras->alarm);
  }
}

}  // namespace heddle::sched

using namespace heddle;
using namespace heddle::sched;

hd_time hd_now() {
  if (seeded && running_thread() != nullptr) pass_time(kClockReadingTime);
  return platform::now();
}

hd_time hd_after(int64_t nanoseconds) {
  hd_time deadline = 0;
  if (__builtin_add_overflow(platform::now(), nanoseconds, &deadline)) return HD_FOREVER;
  return deadline > 0 ? deadline : HD_NO_WAIT;
}

hd_status hd_interrupt_at(hd_time deadline, hd_interrupts reasons) {
  Thread& self = green_thread(__func__);
  std::unique_lock held(self.lock);
  cancel_alarm(self);
  if (deadline == HD_FOREVER) return HD_OK;
  ThreadExtras* extras = extras_of(self);
  held.unlock();
  if (extras == nullptr || !start_monitor()) return HD_NO_MEMORY;
  extras->alarm.is_alarm = true;
  extras->alarm.thread_index = self.index;
  extras->alarm_reasons = reasons;
  extras->alarm_timers = &self.running_worker().timers;
  extras->alarm_timers->set(extras->alarm, deadline);
  tell_monitor_of_timer(deadline);
  return HD_OK;
}
