// Interrupts: a word of pending reasons per thread, noticed by its waits, polls and foreign calls.
// Forced release is an interrupt that only a wait notices, and that leaves nothing pending.
#pragma once

#include "sched/thread.h"

namespace heddle::sched {

// The caller keeps the record from being reused meanwhile, and then makes `woken` ready.
void post_interrupt(Thread& thread, hd_interrupts reasons, ThreadList& woken);

}  // namespace heddle::sched
