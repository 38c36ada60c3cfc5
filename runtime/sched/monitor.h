// The monitor: one OS thread that sees to what a busy worker cannot.
//
// It ends time slices, fires the timers and polls the descriptors that busy workers are neglecting,
// takes workers from foreign calls that last, and returns unused stacks to the OS. It starts with
// the second thread, and sleeps without a timeout while every worker is idle: in the poller, if
// descriptors are awaited and no worker is there.
#pragma once

#include <atomic>

#include "heddle/base.h"
#include "platform/clock.h"

namespace heddle::sched {

// How late a timer may be before the monitor steps in; also the least time between two of its looks
// on account of timers.
constexpr hd_time kTimerTolerance = 150 * platform::kMicrosecond;

struct alignas(64) MonitorPlan {
  std::atomic<bool> started{false};
  std::atomic<bool> minding_foreign_calls{false};
  // When it will look next. In the past while it is looking, has been woken or is not started.
  // HD_FOREVER if it has stopped watching the workers, though it may have other things to wake for.
  std::atomic<hd_time> next_look{0};
};
extern constinit MonitorPlan monitor_plan;

bool start_monitor_thread();
// Safe in a signal handler.
void wake_monitor();

// Has the monitor call `errand` at every look, on behalf of a higher layer's signal handlers.
void set_monitor_errand(void (*errand)());
void run_monitor_errand();

// Has the monitor call `errand` a few times a second while threads run, and then for as long as it
// returns true. `idle` says whether every worker is.
void set_memory_errand(bool (*errand)(bool idle));

// False if the OS refuses, or the runtime is closing.
inline bool start_monitor() {
  return monitor_plan.started.load(std::memory_order_relaxed) || start_monitor_thread();
}

// A worker is no longer idle. seq_cst: the monitor announces its sleep, then checks the workers.
inline void tell_monitor_of_activity() {
  if (monitor_plan.next_look.load() == HD_FOREVER) wake_monitor();
}

// A worker goes on running threads with this timer set. Missing it only delays the timer until the
// monitor's next regular look.
inline void tell_monitor_of_timer(hd_time deadline) {
  if (deadline < monitor_plan.next_look.load(std::memory_order_relaxed) - 4 * kTimerTolerance) {
    wake_monitor();
  }
}

inline void tell_monitor_of_foreign_call() {
  if (!monitor_plan.minding_foreign_calls.load(std::memory_order_relaxed)) {
    monitor_plan.minding_foreign_calls.store(true, std::memory_order_relaxed);
    wake_monitor();
  }
}

void stop_monitor();
// In a forked child, which has no monitor.
void forget_monitor();

}  // namespace heddle::sched
