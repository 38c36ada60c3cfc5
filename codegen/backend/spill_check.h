// Checks the stack before an unoptimised function makes a large frame.
//
// The safepoint pass checks for a function's allocas. But unoptimised code also has a slot for each
// value that outlives a call or a block, and its prologue takes all those at once. That could jump
// the stack's reserve, so such a function is entered through a small one that checks first.
#pragma once

#include <llvm/IR/Module.h>

namespace heddle::backend {

/// Runs after the safepoints have been lowered.
void check_stack_for_spills(llvm::Module& module);

}  // namespace heddle::backend
