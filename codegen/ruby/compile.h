// The compiler's entry point: from the path of a Ruby program to one LLVM module.
#pragma once

#include <memory>
#include <string>

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace heddle::ruby {

enum class Goal {
  StartSoon,  // for the JIT: in a large program, only the hottest code gets fast paths
  RunFast,    // ahead of time: whatever may run often gets them
};

// Whether threads can be switched, under a seed, at each access to what they may share.
enum class SwitchPoints : bool { Without, With };

// Compiles the program at `path` and the files that it names with require_relative.
//
// The module is as backend/backend.h asks, and calls the functions of corelib/entry/entry.h.
// Throws CompileError.
std::unique_ptr<llvm::Module> compile(const std::string& path, Goal goal,
                                      llvm::LLVMContext& context,
                                      SwitchPoints switch_points = SwitchPoints::Without);

}  // namespace heddle::ruby
