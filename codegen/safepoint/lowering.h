// Replaces markers and calls of the runtime with their fast paths, laid out as in heddle/abi.h.
#pragma once

#include "safepoint/thread_block.h"

namespace heddle::safepoint {

/// Early: tells the optimiser what hd_alloc and hd_store do, while they stay opaque calls.
void describe_runtime_calls(llvm::Module& module);

/// Late: inlines hd_store, hd_alloc and hd_local. The markers must be final, because a barrier is
/// left out where no safepoint has come since the allocation.
void inline_runtime_calls(llvm::Function& function, const ThreadBlock& thread_block);

/// Late: turns each marker into a test and a rarely made call.
void lower_markers(llvm::Function& function, const ThreadBlock& thread_block);

}  // namespace heddle::safepoint
