// Protects code that assumes it stays on one OS thread.
//
// LLVM takes the address of errno or of a thread-local variable to be constant within a function,
// and the C++ library takes the initialiser of a static to run to its end on one OS thread. A green
// thread can leave its OS thread at any safepoint.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::safepoint {

/// Early: makes each computation of a thread-local address a call that cannot be moved or merged.
void hide_thread_addresses(llvm::Module& module);

/// Late: computes a thread-local address again for each access that comes after a safepoint.
void refresh_thread_addresses(llvm::Function& function);

/// Early: forbids preemption while a static's guard is held, and makes waiting for a guard a
/// foreign call, which does not hold up a collection that the initialiser needs.
void protect_static_guards(llvm::Module& module);

}  // namespace heddle::safepoint
