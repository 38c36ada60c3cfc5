// Marks in parallel, during a pause.
//
// The thread that leads the pause starts alone, and calls for help only once the work has proved
// worth it: first the workers that the pause stopped, then threads of the collector's own.
#pragma once

#include "gc/marker.h"
#include "platform/function_ref.h"

namespace heddle::gc::mark_team {

// Reports one of a numbered set of roots. Several markers call it at once.
using RootTask = FunctionRef<void(Marker& marker, size_t index)>;

void set_rules(MarkRules rules);

// The pausing thread's marker. What is reported to it is followed by the next call of mark().
Marker& leader();

// Runs `task` for each index below `task_count`, and follows pointers until none is left.
void mark(size_t task_count, RootTask task);
void mark();

// Scans about `budget` bytes from the objects that were deferred. True if none is left.
bool mark_deferred(size_t budget);

// Removes and returns one of the objects in state kAwaited that have been marked, or null.
char* take_awaited_object();

// What all markers have done since the last call.
MarkTally take_tally();

// Frees the memory that work lists have grown by.
void shrink();

void join_threads();
void stop();

}  // namespace heddle::gc::mark_team
