// Keeps base pointers alive across safepoints.
//
// The collector finds an object through any pointer into it, but optimised code may hold only one
// outside it: `p - 8*k`, for `p[i - k]`. The code generator makes more of these in loops, after the
// last IR pass. So wherever a derived pointer is live, or may become live, across a safepoint, an
// empty piece of assembly after the safepoint uses the base.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::safepoint {

/// Runs after lowering, so that most of the uses land on slow paths.
void keep_bases_alive(llvm::Function& function);

}  // namespace heddle::safepoint
