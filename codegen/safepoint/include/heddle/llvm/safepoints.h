/// The `heddle-safepoints` pass, for a compiler's own pipeline. docs/safepoints.md gives the
/// contract. Link `heddle::safepoints`; heddle/llvm/orc.h adds what a JIT needs.
#ifndef HEDDLE_LLVM_SAFEPOINTS_H
#define HEDDLE_LLVM_SAFEPOINTS_H

#include <llvm/IR/PassManager.h>

#include <cstdint>
#include <optional>

namespace llvm {
class PassBuilder;
}  // namespace llvm

namespace heddle {

/// The function attribute whose value names the hd_poll_handler of the function's polls.
inline constexpr const char* kInterruptHandlerAttribute = "heddle-interrupt-handler";
/// The function attribute that leaves a function without polls.
inline constexpr const char* kNoSafepointsAttribute = "heddle-no-safepoints";
/// The function attribute whose value is a mask of bits that no heap pointer has.
inline constexpr const char* kNonPointerBitsAttribute = "heddle-non-pointer-bits";
/// Invoking `void @heddle.unwind_scope()` names the landing pad of the polls that it dominates.
inline constexpr const char* kUnwindScopeFunction = "heddle.unwind_scope";

struct SafepointOptions {
  /// False places no polls, and does the rest.
  bool polls = true;
  /// Where the runtime's thread-local block lies, relative to the thread pointer. Code for a JIT
  /// needs it; see jit_safepoint_options. Without it the linker supplies the offset.
  std::optional<int64_t> tls_offset;
};

/// Marks where polls may unwind. Runs before any optimisation.
class EarlySafepointsPass : public llvm::PassInfoMixin<EarlySafepointsPass> {
 public:
  explicit EarlySafepointsPass(SafepointOptions options = {}) : options_(options) {}
  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);
  static bool isRequired() { return true; }

 private:
  SafepointOptions options_;
};

/// Takes the early phase's markers out of short and counted loops. Runs before the vectoriser.
class LoopSafepointsPass : public llvm::PassInfoMixin<LoopSafepointsPass> {
 public:
  llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);
};

/// Places and lowers the polls, and inlines the fast paths. Runs after all optimisation. It first
/// does the early phase's work on any function that has missed it.
class LateSafepointsPass : public llvm::PassInfoMixin<LateSafepointsPass> {
 public:
  explicit LateSafepointsPass(SafepointOptions options = {}) : options_(options) {}
  llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& analyses);
  static bool isRequired() { return true; }

 private:
  SafepointOptions options_;
};

/// Adds the three phases to every default pipeline that `builder` makes from now on, at any level,
/// and lets it parse their names.
void register_safepoint_passes(llvm::PassBuilder& builder, SafepointOptions options = {});

}  // namespace heddle

#endif
