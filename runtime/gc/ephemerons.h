// Ephemerons and weak references.
//
// Their type declares no pointers; a list on the side finds them. Key and value never change and
// are at least as old as the ephemeron, so a minor collection looks only at the recent ones.
#pragma once

#include "gc/roots.h"
#include "platform/function_ref.h"

namespace heddle::gc::ephemerons {

// During a pause, once all else is marked; what is still in an `unmarked` state is unreachable so
// far. Marks the values of live ephemerons with live keys, to a fixed point, and clears the others.
void resolve(Scope scope, State unmarked);

// Marks the values that marked keys keep alive, to a fixed point, and clears nothing. `on_marked`
// hears of each object in state kAwaited that has been marked, and may report more to the leader.
void mark_values(State unmarked, FunctionRef<void(char* object)> on_marked);

void stop();

}  // namespace heddle::gc::ephemerons
