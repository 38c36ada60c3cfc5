// Spares loops a poll in each iteration.
//
// Work is counted in IR instructions. A loop is short if its greatest trip count times the work of
// an iteration is within a budget. A loop that is not, but counts or strides towards its end, is
// strip-mined: it becomes a short inner loop, inside a new one that polls between strips. A loop
// that makes a call is neither.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/BasicBlock.h>
#include <llvm/IR/PassManager.h>

namespace heddle::safepoint {

struct ShortLoops {
  llvm::DenseSet<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  /// Markers before long inner loops, without which the loops around those would not be short.
  llvm::DenseSet<const llvm::Instruction*> relied_on;
};

enum class LoopSelection {
  kMarked,  ///< Only loops with a marker, which keeps the vectoriser out.
  kAll,
};

/// Strip-mines what it can, and returns the loops that are short then. Markers move out of those,
/// but for ones with an unwind edge. `analyses` is used for library information only.
ShortLoops bound_loops(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                       LoopSelection selection);

}  // namespace heddle::safepoint
