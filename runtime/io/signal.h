// Signals as interrupts. The handler only counts; the monitor does what a handler may not.
#pragma once

#include "heddle/thread.h"

namespace heddle::io {

// At shutdown.
void stop_signals();
// In a forked child: drops the parent's queued signals, and directs new ones to `thread`.
void reset_signals_after_fork(hd_thread thread);

}  // namespace heddle::io
