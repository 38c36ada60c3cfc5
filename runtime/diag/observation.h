// Starts and ends the trace and the statistics, which it feeds from sched/observer.h.
#pragma once

#include "sched/observer.h"

namespace heddle::diag {

// As the settings ask, once the workers exist. On failure it returns a line that says what is
// wrong, valid until the next call; otherwise null.
const char* start_observing();
// After hd_before_exit, once the runtime's OS threads have ended.
void stop_observing();
// In a forked child, whose one thread is `self`.
void observe_child_of_fork(sched::Thread& self);
// For a signal handler that is about to let a fault take its course.
void save_trace_at_fault();

}  // namespace heddle::diag
