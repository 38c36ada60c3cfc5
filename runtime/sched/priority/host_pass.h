// A worker that the host drives.
//
// Between passes it is vacant. Whoever wakes it gives it no carrier, but leaves it waiting for the
// next pass and unparks the host. A pass lends it the host's OS thread as a carrier.
//
// If a thread's foreign call takes that carrier away in mid-pass, spare carriers stand in until the
// pass ends: one of them has to pick that thread again, for the pass to end at all. Outside a pass
// the worker is given nothing to run, whoever holds it.
#pragma once

#include "sched/priority/bands.h"

namespace heddle::sched::priority {

// With the kernel's lock: whether the band's worker may take another turn, which is then counted.
bool grant_turn(Band& band, const Worker& worker);

// For a worker that is awake and has no carrier. False if it needs a spare one.
bool leave_for_next_pass(Band& band);

// Once the kernel is closing: spare carriers take over, and the drivers return.
void take_back_from_hosts();

}  // namespace heddle::sched::priority
