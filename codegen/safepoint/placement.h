// Decides where polls go.
//
// A poll that has a handler is visible to the program: it unwinds, and memory changes under it. So
// it gets a marker before the optimiser runs, on every cycle, and the late phase keeps those that
// are still needed. A poll without a handler is invisible, and is placed only once the optimiser
// has finished, which leaves the optimised code as it would be without the pass.
//
// Invariants after settle_markers:
//   P1. Every cycle of the flow graph passes a marker, or is a loop that is proved short.
//   P2. Every cycle of the call graph passes a marker.
//   P3. No large or variable alloca is made before the stack has been checked for it.
#pragma once

#include <llvm/IR/PassManager.h>

#include "safepoint/recursion.h"

namespace heddle::safepoint {

/// Early: marks the cycles and the recursion of a function that has a handler, and the variable
/// allocas of any.
void place_early_markers(llvm::Function& function, const Recursion& recursion);

/// Early: removes the calls of heddle.unwind_scope.
void remove_unwind_scopes(llvm::Function& function);

/// Late: adds and removes markers until they are just enough for the invariants.
void settle_markers(llvm::Function& function, const Recursion& recursion,
                    llvm::FunctionAnalysisManager& analyses);

}  // namespace heddle::safepoint
