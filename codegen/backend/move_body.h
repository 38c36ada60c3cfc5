// Makes room for other code under a function's name.
#pragma once

#include <llvm/IR/Function.h>

namespace heddle::backend {

/// Moves the body of `from` to a new function, and leaves a declaration with all its uses.
inline llvm::Function* move_body(llvm::Function& from, llvm::StringRef suffix) {
  llvm::Function* to = llvm::Function::Create(from.getFunctionType(), from.getLinkage(),
                                              from.getName() + suffix, from.getParent());
  to->copyAttributesFrom(&from);
  to->setSubprogram(from.getSubprogram());
  to->splice(to->end(), &from);
  for (auto [old_argument, argument] : llvm::zip(from.args(), to->args())) {
    old_argument.replaceAllUsesWith(&argument);
  }
  from.deleteBody();
  return to;
}

}  // namespace heddle::backend
