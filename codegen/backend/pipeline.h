// The steps from a front end's module to machine code, shared by the JIT and `heddle build`.
#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>

#include <memory>

#include "heddle/llvm/safepoints.h"

namespace llvm {
class TargetMachine;
}  // namespace llvm

namespace heddle::backend {

/// Where the code will run, which decides the processor features that it may use.
enum class Destination { kThisProcess, kExecutable };

enum class Effort { kQuick, kFull };

class Pipeline {
 public:
  Pipeline(Destination destination, Effort effort, SafepointOptions safepoints);
  ~Pipeline();

  /// Checks a front end's module, drops what is unused, applies the conventions in backend.h and
  /// runs the early phase of the safepoint pass.
  void prepare(llvm::Module& module) const;

  /// Optimises a prepared module as far as the effort allows, and lowers its safepoints.
  void optimize(llvm::Module& module) const;

  /// Generates an ELF object.
  std::unique_ptr<llvm::MemoryBuffer> emit_object(llvm::Module& module) const;

 private:
  Destination destination_;
  Effort effort_;
  SafepointOptions safepoints_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace heddle::backend
