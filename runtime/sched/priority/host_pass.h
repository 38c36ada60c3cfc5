// A worker that the host drives.
//
// Between passes it is vacant. Whoever wakes it gives it no carrier, but leaves it waiting for the
// next pass and unparks the host. A pass lends it the host's OS thread as a carrier.
//
// If a thread's foreign call takes that carrier away in mid-pass, spare carriers stand in until the
// pass ends: one of them has to pick that thread again, for the pass to end at all. So they do
// while the OS thread that makes the passes waits in hd_enter for a thread of the band. At other
// times the worker is given nothing to run, whoever holds it.
#pragma once

#include "sched/priority/bands.h"

namespace heddle::sched::priority {

// With the kernel's lock: whether the band's worker may take another turn, which is then counted.
bool grant_turn(Band& band, const Worker& worker);

// For a worker that is awake and has no carrier. False if it needs a spare one.
bool leave_for_next_pass(Band& band);

// For Policy::note_entry: if the caller drives the thread's band, that is open until the thread
// ends.
void open_band_for_entry(Thread& thread);

// On the monitor, since a stand-in leaves the worker vacant with its timers. Returns when to look
// next.
hd_time mind_timers_of_open_bands(hd_time now);

// Once the kernel is closing: spare carriers take over, and the drivers return.
void take_back_from_hosts();

}  // namespace heddle::sched::priority
