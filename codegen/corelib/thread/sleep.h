// Sleeps, which Thread#wakeup can end.
#pragma once

#include "corelib/thread/thread.h"

namespace rb {

// Thread#wakeup, which does nothing to a thread that has ended.
void wake_thread(Thread* thread);

// What the sleeping methods return: the whole seconds since `start`.
Value seconds_since(hd_time start);

}  // namespace rb
