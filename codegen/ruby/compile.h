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
  StartSoon,  // for the JIT: optimise only the hottest code
  RunFast,    // ahead of time: optimise whatever may run often
};

// Compiles the program at `path` and the files that it names with require_relative.
//
// The module defines `int main(int argc, char** argv)`, and calls the runtime and the functions of
// corelib/entry/symbols.h. It has no target yet and no polls. Functions that are not worth
// optimising are marked `optnone`. Throws CompileError.
std::unique_ptr<llvm::Module> compile(const std::string& path, Goal goal,
                                      llvm::LLVMContext& context);

}  // namespace heddle::ruby
