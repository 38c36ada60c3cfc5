// Timers that raise an exception in the thread that set them.
//
// They share the thread's one alarm in the runtime. The thread itself turns an expired timer into
// an exception, so there is no race between that and cancelling it.
#pragma once

#include "corelib/thread/interrupts.h"
#include "corelib/thread/thread.h"

namespace rb {

// Starts a timer for the calling thread, which acts as `Thread.current.raise(kind, message)`.
Timer* start_timer(hd_time deadline, Value kind, Value message);
// After this the timer raises nothing, unless it has expired and a mask is holding it back.
void cancel_timer(Timer* timer);

// These two take the calling thread.
// Sets the alarm for its earliest timer or its redelivery.
void set_alarm(const Thread* thread);
// Answers the alarm: queues the exception of the earliest timer, if that is due.
void expire_timer(Thread* thread, Occasion occasion);

}  // namespace rb
