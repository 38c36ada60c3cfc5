// Workers for which the OS refuses a thread.
//
// Such a worker stays awake on paper, with its wake token, and is the monitor's until it has a
// carrier or is vacant. The monitor passes its threads on to the other workers, fires its timers as
// it does any busy worker's, and keeps asking the OS. So the program goes on with fewer workers,
// and ends with a message only if for a long time it cannot go on at all.
#pragma once

#include "sched/worker.h"

namespace heddle::sched {

// For a worker that is awake and has no carrier.
void leave_to_monitor(Worker& worker);

// The monitor's part. Returns when to call it again.
hd_time mind_carrierless_workers(hd_time now);

// Before a monitor starts: drops what a shutdown or a fork has left.
void forget_carrierless_workers();

}  // namespace heddle::sched
