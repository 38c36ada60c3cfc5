// Throwing an Unwind, by a shortcut where there is one.
//
// The C++ unwinder reads the tables of every frame twice for each throw. The shortcut remembers
// what they say of each return address. With no C++ exception at all, it leaves frames that have no
// landing pad or only a control frame's, and arrives in generated code or in catch_unwind, which
// both catch everything. From any other frame the throw goes on as if its callee had made it.
#pragma once

#include "corelib/object/control.h"

namespace rb {

// `thrower` throws the payload as a C++ exception.
[[noreturn]] void leave_frames(Value payload, void (*thrower)(Value)) asm("rb_leave_frames");

// Acts as `throw Thrown{payload}`. The payload is in the heap.
template <class Thrown = Unwind>
[[noreturn, gnu::always_inline]] inline void throw_payload(Value payload) {
  leave_frames(payload, [](Value thrown) { throw Thrown{Unwind{thrown}}; });
}

// Runs `body`, and stops what is thrown out of it. Jumps that need not unwind pass by.
Outcome catch_unwind(FunctionRef<Value()> body);

// Ends the throw that has brought `exception` to a landing pad of generated code.
Value catch_payload(void* exception);

}  // namespace rb
