// Switching between the fibers of a thread: the rest of what fiber.h begins.
//
// The fibers that are inside `resume` form a chain from the root, by `resumed` and back by
// `resumer`. A fiber that ends goes to its resumer, or if it has none to the end of that chain,
// and there goes on with whatever was unwinding it. Its own kill, whose payload is the Fiber,
// stops.
#pragma once

#include "corelib/thread/fiber.h"
#include "corelib/thread/thread.h"

namespace rb {

extern Class* cFiber;

// Null if the thread is on its root fiber and has no object for it yet.
inline Fiber* existing_running_fiber_of(const Thread* thread) {
  Fiber* running = load(thread->running_fiber);
  return running != nullptr ? running : load(thread->root_fiber);
}
Fiber* make_root_fiber(Thread* thread);
inline Fiber* running_fiber_of(Thread* thread) {
  Fiber* running = existing_running_fiber_of(thread);
  return running != nullptr ? running : make_root_fiber(thread);
}
inline Fiber* current_fiber() {
  FiberState* state = fiber_state();
  if (state->fiber.is_nil()) [[unlikely]]
    store(state, state->fiber, running_fiber_of(as<Thread>(state->thread)));
  return as<Fiber>(state->fiber);
}

// What a new thread or fiber inherits.
inline Value current_fiber_storage() {
  const Fiber* fiber = existing_running_fiber_of(current_thread());
  return fiber != nullptr ? fiber->storage : kNil;
}

// Gives a new fiber its body, its storage and the calling thread.
void initialize_fiber(Fiber* fiber, Proc* body, Value storage);

// Fiber#resume, Fiber#transfer and Fiber.yield.
void define_fiber_switches();

Value fiber_raise(Fiber* fiber, Value exception);
void fiber_kill(Fiber* fiber);

}  // namespace rb
