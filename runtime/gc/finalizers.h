// What runs after an object's death: the program's finalizers, and the runtime's reclaim callbacks.
//
// Finalizers run on a green thread that exists only while some are due. With no idle thread and no
// wake token, they neither hide a deadlock nor cause the report of one.
#pragma once

#include "gc/roots.h"

namespace heddle::gc::finalizers {

// During a pause: marks the data of finalizers that have not run.
void trace(Marker& marker, Scope scope);

// During a pause, once marking is complete: those of objects in a `dead` state fall due.
void find_due(Scope scope, State dead);

// After a pause: calls the reclaim callbacks, and starts the thread if finalizers are due.
// Not a safepoint.
void dispatch();

void after_fork_in_child();

// Calls the reclaim callbacks that are left, and no finalizer.
void stop();

}  // namespace heddle::gc::finalizers
