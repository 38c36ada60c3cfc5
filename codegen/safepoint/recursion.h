// Finds the calls that may lead back to their caller.
//
// Everything outside the module is one node of the call graph. It calls each function whose name or
// address is known outside, and is called by each indirect or unknown call. A call may recurse when
// both its ends are in one strongly connected component. "May recurse" is always the safe answer.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/PassManager.h>

namespace heddle::safepoint {

class Recursion {
 public:
  Recursion(llvm::Module& module, llvm::FunctionAnalysisManager& analyses);

  bool may_recurse(const llvm::Instruction& instruction) const;

 private:
  /// The function that `call` enters: null for code outside the module, and nothing at all if the
  /// callee is known not to call back.
  std::optional<const llvm::Function*> target_of(const llvm::CallBase& call) const;

  llvm::DenseSet<const llvm::Function*> leaf_declarations_;
  llvm::DenseMap<const llvm::Function*, unsigned> component_;
};

}  // namespace heddle::safepoint
