// Markers stand for polls until the late phase lowers them. This is the vocabulary that all parts
// of the pass share: what a marker is, which calls are safepoints, and how remarks are made.
#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/IRBuilder.h>

#include <optional>

namespace heddle::safepoint {

/// Records on each function the last phase that it has been through, so that none runs twice.
inline constexpr const char* kPhaseAttribute = "heddle-safepoints";
inline constexpr const char* kMarked = "marked";
inline constexpr const char* kLowered = "lowered";

/// Marks a function that returns the address of something thread-local, and is no safepoint.
inline constexpr const char* kThreadAddressAttribute = "heddle-thread-address";

/// Frames up to this size fit in the stack's reserve, so they need no check before they are made.
inline constexpr uint64_t kLargestUncheckedFrame = 4096;

enum class MarkerKind {
  kCycle,  ///< `heddle.poll.cycle(handler)`: bounds the time spent in a cycle.
  kEntry,  ///< `heddle.poll.entry(handler)`: bounds the time and the stack of a recursion.
  kStack,  ///< `heddle.poll.stack(handler, bytes)`: checks that `bytes` more of stack are left.
};

/// Inserts a marker that is a plain call. `handler` may be null; `bytes` is for kStack only.
llvm::CallInst* insert_marker(MarkerKind kind, llvm::Value* handler, llvm::Instruction* before,
                              llvm::Value* bytes = nullptr);

std::optional<MarkerKind> marker_kind(const llvm::Value& value);

/// The handler of a marker, or null if it has none.
llvm::Value* marker_handler(const llvm::CallBase& marker);

llvm::SmallVector<llvm::CallBase*> markers_in(llvm::Function& function);

/// Removes a call or invoke that has no uses.
void erase_call(llvm::CallBase& call);

/// Makes `call` unwind as `model` does, splitting its block if need be.
void copy_unwind_edge(llvm::CallInst& call, const llvm::CallBase& model);

/// Whether `value` is a direct call of the function called `name`.
bool is_call_to(const llvm::Value& value, llvm::StringRef name);

/// Whether a collection or a change of OS thread can happen in `instruction`. True is always safe.
bool may_be_safepoint(const llvm::Instruction& instruction);

/// Visits the safepoints on paths from `definition` to `use`, which it dominates, leaving out both
/// ends. Stops and returns true as soon as `visit` does.
bool any_safepoint_between(const llvm::Instruction& definition, llvm::Instruction& use,
                           llvm::function_ref<bool(llvm::CallBase&)> visit);
bool any_safepoint_between(const llvm::Instruction& definition, llvm::Instruction& use);

/// The first instruction of the entry block that is not one of its leading allocas.
llvm::Instruction* after_allocas(llvm::Function& function);

/// The total size of the allocas that are part of the fixed frame.
uint64_t fixed_frame_size(const llvm::Function& function);

/// The module's own function `heddle.NAME`, which has no polls. If it is new, `define` fills it.
llvm::Function* helper(llvm::Module& module, const llvm::Twine& name, llvm::FunctionType* type,
                       llvm::function_ref<void(llvm::IRBuilder<>&, llvm::Function&)> define);
bool is_helper(const llvm::Function& function);

/// Reports a decision to `-Rpass=heddle-safepoints`. `name` identifies it in YAML remarks.
void remark(const llvm::Instruction& where, const char* name, const llvm::Twine& message);

}  // namespace heddle::safepoint
