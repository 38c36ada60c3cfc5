// ObjectSpace.define_finalizer. Finalizers run on a thread of the runtime, or at exit on the main
// thread, and each at most once.
#pragma once

namespace rb {

// Waits for the finalizers that are due, unless they may be waiting for the caller.
void await_finalizers();

}  // namespace rb
