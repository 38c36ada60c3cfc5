// System calls that may block, made so that other threads go on and interrupts arrive.
#pragma once

#include "corelib/object/control.h"

namespace rb {

// Runs a system call that may block, off the worker. Returns its result, or minus errno.
int64_t blocking_call(FunctionRef<int64_t()> call);
// The same for one that makes descriptors. If they have run out, it collects the streams that
// nothing refers to and tries once more.
int64_t opening_call(FunctionRef<int64_t()> call);
// Raises as in "No such file or directory @ function - path" if `result` is negative.
int64_t check_path_call(int64_t result, const char* function, const char* path);

}  // namespace rb
