// Waiting for child processes.
#pragma once

#include "corelib/process/status.h"

namespace rb {

// Waits for the child to end and sets `$?`. The result is null if another wait has reaped it.
ProcessStatus* reap_child(int pid);

}  // namespace rb
