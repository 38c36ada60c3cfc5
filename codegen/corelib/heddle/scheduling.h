// What the rest of the library needs from the module's scheduling methods.
#pragma once

#include "corelib/thread/thread.h"

namespace rb {

// For HD_RELEASED.
[[noreturn]] void raise_released();

// On the thread itself, after its body. Like ensure clauses, all run, and one that raises replaces
// the outcome.
void run_exit_handlers(Thread* thread, Outcome& outcome);

// The runtime's other policies have no levels.
void require_strict_priorities();
uint32_t level_from(Value given);

}  // namespace rb
