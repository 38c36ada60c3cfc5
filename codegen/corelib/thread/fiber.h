// Fiber, as other areas of the library use it.
#pragma once

#include "corelib/object/control.h"
#include "heddle/fiber.h"

namespace rb {

struct SavedArgs;
struct Thread;

enum class FiberStatus : uint8_t { kCreated, kResumed, kSuspended, kTerminated };

// Only its thread writes to a fiber, but for `locals` and the kill of one that never ran.
struct Fiber : Object {
  Thread* thread;   // Null until `initialize`.
  hd_fiber* stack;  // Null until the first switch to or from it.
  Proc* body;       // Null for a root, and once it runs.
  SavedArgs* arguments;
  const Signature* origin;  // Where the body was written, if that is known.
  Fiber* resumer;           // Where Fiber.yield goes.
  Fiber* resumed;           // The fiber whose `resume` it is inside.
  Value thrown;             // What it must unwind with when it next runs, or nil.
  Value locals;             // Thread#[]: a Hash, or nil.
  Value storage;            // Fiber.[]: a Hash that is replaced and never changed, or nil.
  FiberStatus status;
  bool is_yielding;  // It is suspended in Fiber.yield.
  bool is_blocking;
  bool is_killed;
};

// `Fiber.new(blocking: true, &body)`. For a body in C++ there is make_proc.
Fiber* new_fiber(Proc* body);
// `fiber.resume(*args)` and `Fiber.yield(*args)`. They raise what Ruby's methods raise.
Value fiber_resume(Fiber* fiber, Args args = {});
Value fiber_yield(Args args = {});
inline bool fiber_alive(const Fiber* fiber) { return fiber->status != FiberStatus::kTerminated; }

}  // namespace rb
