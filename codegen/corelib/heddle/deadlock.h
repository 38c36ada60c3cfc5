// What HD_DEADLOCK becomes in Ruby.
#pragma once

namespace rb {

struct Class;

extern Class* eDeadlockError;

// For a wait that has just returned it. A total deadlock raises `fatal` with the report, and a
// partial one Heddle::DeadlockError.
[[noreturn]] void raise_deadlock();

}  // namespace rb
