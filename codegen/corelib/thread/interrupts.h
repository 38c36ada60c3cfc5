// Interrupts: exceptions and kills that one thread sends to another, and when they arrive.
//
// The sender appends to the target's queue and then interrupts it in the runtime. The target looks
// at the queue in its poll handler, and whenever a wait is interrupted; it unwinds with the oldest
// entry that its masks let through. A kill unwinds with the Thread itself as the payload.
#pragma once

#include "corelib/thread/thread.h"

namespace rb {

// What the thread is doing; the mask :on_blocking tells them apart.
enum class Occasion : uint8_t { kRunning, kBlocking };

// Acts on every reason for which the calling thread has been interrupted. It may raise.
void handle_interrupts(Occasion occasion);
// Whether it would find an entry in the queue that no mask holds back.
bool has_deliverable_interrupt(Occasion occasion);

// The exception of Thread#raise and Fiber#raise. Its cause is settled here, so that it does not
// become the receiver's `$!`.
Value exception_to_send(Args args, Value default_cause = fiber_state()->error);

// Queues an exception for the calling thread, and does not deliver it yet.
void queue_own_exception(Value exception);
// Takes it off the queue, unless it has been delivered or a mask is holding it back.
void withdraw_own_exception(Value exception);
// For the end of the block that it was meant to stop: from there on it is an exception like any
// other. `earlier` is the thread's last interrupt from before that block.
void demote_own_exception(Value exception, Value earlier);
// Drops the calling thread's queue and its timers.
void discard_interrupts();

// Thread#kill, which does nothing to a thread that is being killed.
void kill_thread(Thread* thread);
// Kills other threads, also those that are being killed. None unwinds until all are interrupted, so
// what one releases on its way out does not let another go on.
void kill_together(Args threads);

}  // namespace rb
