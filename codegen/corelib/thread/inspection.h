// What Thread and Fiber share in describing themselves.
#pragma once

#include "corelib/object/control.h"
#include "corelib/string/builder.h"

namespace rb {

// "#<Thread:0x000055d0c0a81234"
void append_identity(StringBuilder& out, Value object);
// " file:line", unless `origin` is null.
void append_origin(StringBuilder& out, const Signature* origin);

enum class FrameForm : uint8_t { kString, kLocation };
// The result of `backtrace(*slice)` or `backtrace_locations(*slice)` for the stack that `capture`
// walks, as hd_backtrace does.
Value stack_backtrace(FunctionRef<size_t(void**, size_t)> capture, Args slice, FrameForm form);

}  // namespace rb
