// Zeroes the copies of values that a function no longer needs, so that the conservative scan of its
// frame does not keep their objects alive. It applies to functions with kClearDeadAttribute.
//
// The register allocator's slots are cleared on entry, and then at the first call or block that
// follows their last use. So are the registers that a callee would save in its own frame. A front
// end's allocas are left alone.
#pragma once

#include <llvm/IR/LegacyPassManager.h>

namespace heddle::backend {

/// Takes the code generator's passes, and adds the clearing after register allocation.
class ClearingPassManager final : public llvm::legacy::PassManager {
 public:
  void add(llvm::Pass* pass) override;
};

}  // namespace heddle::backend
