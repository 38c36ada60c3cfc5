// How threads begin and end.
#pragma once

#include "sched/worker.h"

namespace heddle::sched {

// Resets a free record, and makes its handle valid.
void bring_to_life(Thread& thread, uint16_t flags, hd_interrupts mask);

// Creates a thread that is in no queue yet. A host thread holds a PauseExclusion.
hd_status create_thread(const hd_thread_options& options, hd_entry entry, void* argument,
                        Thread*& thread, const void* spawn_site = nullptr);

// What is left of a thread that has ended. Its record may be someone else's by now, so its stack
// and context have moved to the worker, which is to switch to `successor` at once.
struct Succession {
  Worker& worker;
  Thread* successor;
};
Succession end_running_thread(Thread& self, void* result);

// Takes a thread that will never run again out of everything that could try to wake it. Its timers
// and queues must be about to be discarded, as they are at shutdown and in a forked child.
void withdraw(Thread& thread);

// Ends a thread that is not running and has no stack, or no longer.
void end_thread_from_outside(Thread& thread, Thread::Life how);

}  // namespace heddle::sched
