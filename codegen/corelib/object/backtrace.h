// Backtraces. Capturing one only follows frame pointers; the addresses become names and lines when
// somebody looks.
#pragma once

#include "corelib/object/call.h"
#include "corelib/object/line_table.h"

namespace rb {

// Thread::Backtrace::Location
struct Location : HeapObject {
  SourceFrame frame;
};
extern Class* cLocation;

// Return addresses, innermost first.
using Trace = FixedList<void*>;

Trace* capture_trace();
// All of `raise` but the unwinding: gives the exception its trace and cause, and sets `$!`.
void prepare_raise(Value exception);

// An Array of Strings or of Locations. `slice` is empty, or the (start, length) or range that
// Kernel#caller takes; the result is nil if it starts past the end.
Value backtrace_from_frames(void* const* return_addresses, size_t count, Args slice,
                            bool as_locations);

// The frame of compiled code that is `level` such frames up from here. Its file is null if there
// is none.
SourceFrame calling_frame(size_t level = 0);

// "file:line:in 'label'"
Value describe_frame(const SourceFrame& frame);

// With the model lock held: lets backtraces name a built-in method.
void register_native_frame(const Method* method);

}  // namespace rb
