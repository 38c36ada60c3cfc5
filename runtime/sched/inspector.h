// Inspectors: short-lived service threads that do what takes a pause, on behalf of those who cannot
// have one. These are host threads, the monitor, and a worker that is going to sleep.
#pragma once

#include "heddle/base.h"

namespace heddle::sched {

// Calls `errand` on a new green thread. Any thread; not a safepoint. False if none could be made.
bool summon_inspector(void (*errand)());

// These three have the collector look for unreachable threads, if the settings ask for that.

// For the monitor, while every worker is idle. The collector looks once, and not again until some
// thread has run. Returns when to call again, or HD_FOREVER.
hd_time inspect_idle_program(hd_time now);
// The same for a clock that is about to jump. True if an inspector has been made ready.
bool inspect_before_time_passes();
// When nothing can run: stuck threads that are raised in may yet wake the others. True if the main
// thread is not to be told now; the question comes up again once they have run.
bool defer_total_deadlock();

// At shutdown, and in a forked child.
void forget_inspectors();

}  // namespace heddle::sched
