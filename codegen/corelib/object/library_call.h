// Calls into C libraries, which never poll: they check no stack and stop for no collection.
//
// The `work` of either function must not throw, allocate from the collector, or store a pointer
// into its heap. Both are safepoints, and neither takes an interrupt.
#pragma once

#include "corelib/object/control.h"

namespace rb {

// Runs `work` with `bytes` of stack: on this one if it has them, or else on one of its own.
void call_with_stack(size_t bytes, FunctionRef<void()> work);

// Runs `work` while other threads and the collector go on. `flags` are hd_foreign_call's.
void call_as_foreign(FunctionRef<void()> work, uint32_t flags = 0);

}  // namespace rb
