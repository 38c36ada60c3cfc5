// Alarms.
//
// An alarm that is set is a thread in a timed wait. Until its first call that thread has not
// started, so it costs a record and no stack, and cancelling it is a race for its wait like any
// other. Wake tokens, roots, shutdown and fork all follow from its being a thread.
//
// The hd_alarm holds only that thread's handle. The plan is in the thread's extras, under the
// thread's lock: a call begins when the thread sets `firing` there, and a cancel that has taken the
// lock before that leaves it nothing to call.
//
// A host thread that sets or cancels an alarm may have no wake token but that of the old timer. So
// those calls hold one of their own, until the waiters are ready and the successor is set.
#include "heddle/alarm.h"

#include "heddle/safepoint.h"
#include "platform/sized_struct.h"
#include "sched/deadlock.h"
#include "sched/dispatch.h"
#include "sched/lifecycle.h"
#include "sched/monitor.h"
#include "sched/wait.h"

namespace heddle::sync {
namespace {

using namespace sched;

constexpr WaitReason kAlarmWait{"the time of an alarm"};

hd_alarm_state state_of(const AlarmPlan& plan) {
  return (plan.callback != nullptr ? HD_ALARM_SET : 0) | (plan.firing ? HD_ALARM_FIRING : 0);
}

// Moves the plan on to its first deadline after `now`, and returns how many it has passed.
uint64_t advance(AlarmPlan& plan, hd_time now) {
  if (plan.period == 0) {
    plan.callback = nullptr;
    return 1;
  }
  const int64_t late = now - plan.deadline;
  if (__builtin_add_overflow(now, plan.period - late % plan.period, &plan.deadline)) {
    plan.deadline = HD_FOREVER;
  }
  return 1 + late / plan.period;
}

void* run_alarm(void* /*first_data*/) {
  Thread& self = *running_thread();
  std::unique_lock held(self.lock);
  AlarmPlan& plan = self.extras->alarm_plan;
  if (Timers* timers = std::exchange(plan.timers, nullptr)) {
    timers->cancel(self.timer);
    self.inside_wait = false;
  }
  // The plan and the clock decide, so it does not matter what ends a wait.
  for (; plan.callback != nullptr && self.unmasked_interrupts() == 0 && !workers.closing.load();
       held.lock()) {
    const hd_time now = platform::now();
    if (const hd_time deadline = plan.deadline; now < deadline) {
      arm(self, kAlarmWait);
      held.unlock();
      park(self, deadline);
      continue;
    }
    const hd_alarm_callback callback = plan.callback;
    const uint64_t expirations = advance(plan, now);
    void* data = self.roots.value;
    plan.firing = true;
    held.unlock();
    callback(data, expirations);
    hd_keep_alive(data);  // The alarm may have been set again, with other data.
    held.lock();
    plan.firing = false;
    held.unlock();
    hd_poll(nullptr);
  }
  plan.callback = nullptr;
  return nullptr;
}

// Puts a new thread in its first wait, or starts it if it has to see to that itself.
void launch(Thread& thread, hd_time deadline) {
  const Thread* self = running_thread();
  std::unique_lock held(thread.lock);
  // Only a worker sets its own timers.
  if (self == nullptr || thread.unmasked_interrupts() != 0 || deadline == HD_FOREVER) {
    held.unlock();
    return inject(thread);
  }
  arm(thread, kAlarmWait);
  thread.parking.store(false, std::memory_order_release);  // It has no registers to save.
  Timers& timers = self->running_worker().timers;
  thread.extras->alarm_plan.timers = &timers;
  timers.set(thread.timer, deadline);
  held.unlock();
  tell_monitor_of_timer(deadline);
}

hd_status create_runner(hd_thread_options options, const AlarmPlan& plan, void* data,
                        Thread*& thread) {
  if (workers.active.load() == 0) return HD_CLOSED;
  if (!start_monitor()) return workers.closing.load() ? HD_CLOSED : HD_NO_MEMORY;
  options.flags |= HD_THREAD_DETACHED;
  if (const hd_status status = create_thread(options, run_alarm, data, thread); status != HD_OK) {
    return status;
  }
  thread->mask.store(0);
  {
    const std::lock_guard held(thread->lock);
    if (ThreadExtras* extras = extras_of(*thread)) {
      extras->alarm_plan = plan;
      return HD_OK;
    }
  }
  end_thread_from_outside(*thread, Thread::Life::kNeverRan);
  return HD_NO_MEMORY;
}

class Alarm {
 public:
  static Alarm& from(hd_alarm* alarm) { return *reinterpret_cast<Alarm*>(alarm); }

  hd_status set(const hd_thread_options& options, const AlarmPlan& plan, void* data) {
    const std::lock_guard held(guard_);
    Thread* successor = nullptr;
    const hd_status status = create_runner(options, plan, data, successor);
    if (status != HD_OK) return status;
    if ((replan(plan, data) & HD_ALARM_FIRING) != 0) {
      end_thread_from_outside(*successor, Thread::Life::kEnded);
    } else {
      runner_ = successor->handle();
      launch(*successor, plan.deadline);
    }
    return HD_OK;
  }

  hd_alarm_state cancel() {
    const std::lock_guard held(guard_);
    return replan({}, nullptr);
  }

  hd_alarm_state state() {
    const std::lock_guard held(guard_);
    const LockedThread runner(runner_);
    return runner ? state_of(runner->extras->alarm_plan) : 0;
  }

  hd_thread runner() {
    const std::lock_guard held(guard_);
    return runner_;
  }

 private:
  // Gives a runner that is firing the plan `next`, and dismisses any other. Returns its state.
  hd_alarm_state replan(const AlarmPlan& next, void* data) {
    ThreadList woken;
    Timers* unstarted_in = nullptr;
    hd_alarm_state found = 0;
    if (const LockedThread runner{runner_}) {
      AlarmPlan& plan = runner->extras->alarm_plan;
      found = state_of(plan);
      if (plan.firing) {
        plan = next;
        plan.firing = true;
        runner->roots.value = data;
        note_roots_changed_by_host(*runner);
        return found;
      }
      // With no call to come, any wait of the runner's is an exit handler's, and not ours to end.
      if (std::exchange(plan.callback, nullptr) != nullptr && end_wait(*runner, HD_CLOSED, woken)) {
        unstarted_in = plan.timers;
      }
    }
    if (unstarted_in != nullptr) {
      Thread& runner = *woken.pop();
      unstarted_in->cancel(runner.timer);
      runner.inside_wait = false;
      end_thread_from_outside(runner, Thread::Life::kEnded);
    }
    make_ready(woken);
    return found;
  }

  platform::RankedLock<platform::LockRank::kSubsystem> guard_;
  hd_thread runner_;
};

static_assert(sizeof(Alarm) <= sizeof(hd_alarm));

}  // namespace
}  // namespace heddle::sync

using namespace heddle::sched;
using heddle::sync::Alarm;

hd_status hd_alarm_set(hd_alarm* alarm, const hd_thread_options* given, hd_time deadline,
                       int64_t period, hd_alarm_callback callback, void* data) {
  const hd_thread_options options = heddle::platform::read_sized(given);
  if (callback == nullptr || period < 0 || (options.flags & HD_THREAD_BOUND) != 0) {
    return HD_INVALID;
  }
  // HD_NO_WAIT is no point in time to count periods from.
  if (deadline <= HD_NO_WAIT) deadline = hd_now();
  const PauseExclusion exclusion;
  const WakeToken token;
  return Alarm::from(alarm).set(options, {callback, deadline, period}, data);
}

hd_alarm_state hd_alarm_cancel(hd_alarm* alarm) {
  const PauseExclusion exclusion;
  const WakeToken token;
  return Alarm::from(alarm).cancel();
}

hd_alarm_state hd_alarm_get_state(hd_alarm* alarm) {
  const PauseExclusion exclusion;
  return Alarm::from(alarm).state();
}

hd_status hd_alarm_wait(hd_alarm* alarm, hd_time deadline) {
  const PauseExclusion exclusion;
  while (Alarm::from(alarm).state() != 0) {
    const hd_status status = hd_await(Alarm::from(alarm).runner(), deadline);
    if (status != HD_OK) return status;
  }
  return HD_OK;
}
