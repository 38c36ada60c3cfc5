// What a thread has asked to have called at its end.
#pragma once

#include "sched/thread.h"

namespace heddle::sched {

// On the thread itself. A safepoint, if it has any.
void run_exit_handlers(Thread& self);
// For a thread that will never run again.
void forget_exit_handlers(Thread& thread);

}  // namespace heddle::sched
