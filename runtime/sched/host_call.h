// Green threads that a host thread runs on its own OS thread.
#pragma once

#include "platform/function_ref.h"
#include "sched/thread.h"

namespace heddle::sched {

// Runs `operation` on a green thread on behalf of the calling host thread. It never counts as the
// main thread. HD_CLOSED or HD_NO_MEMORY if it could not run to its end.
hd_status call_on_green_thread(FunctionRef<hd_status(Thread&)> operation);

// Runs `entry` as the main thread, unbound, with the calling OS thread as a carrier. Returns once
// the runtime has halted, which that thread must see to.
hd_status serve_with_main_thread(hd_entry entry, void* argument);

}  // namespace heddle::sched
