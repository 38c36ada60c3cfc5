// What the rest of the runtime needs from the collector beyond the public ABI.
#pragma once

namespace heddle::gc {

// Called once the settings are in force. Cheap: the heap is mapped, and threads are started, when
// first needed. False if memory ran out.
bool start();

// Called when no green thread can run any more, before mutators and stacks are freed. Joins the
// collector's threads and frees everything. It runs no finalizer.
void stop();

// Called inside one pause, around fork(). The child has none of the collector's OS threads, and no
// green thread but the caller.
void before_fork();
void after_fork_in_child();

// Calls `release(data)` soon after a collection finds `object` dead, on the green thread that
// collected, after the pause; or else in stop(), on a host thread. It must not reach a safepoint.
// `data` is not traced. Not a safepoint. False if memory ran out.
bool on_reclaim(void* object, void (*release)(void* data), void* data);

}  // namespace heddle::gc
