// Emits reads of the runtime's thread-local block. All that depends on the processor is here.
//
// Each read is assembly with side effects that starts from the thread pointer, so no part of it can
// be shared between two reads, which a safepoint may have put on different OS threads.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>
#include <string>

namespace heddle::safepoint {

class ThreadBlock {
 public:
  /// Whether there is a port to the module's target. A module that names none is for the host.
  static bool supports(const llvm::Module& module);

  ThreadBlock(const llvm::Module& module, std::optional<int64_t> baked_offset);

  /// The word at `field_offset` in hd_tls.
  llvm::Value* load(llvm::IRBuilder<>& builder, llvm::Type* type, size_t field_offset) const;

  /// An i1: whether the stack pointer is below the poll word.
  llvm::Value* wants_attention(llvm::IRBuilder<>& builder) const;

 private:
  /// Assembly that makes `operand` name a field, using register $0 if `setup` is not empty.
  struct Access {
    std::string setup;
    std::string operand;
  };

  Access access(size_t field_offset) const;

  bool is_x86_;
  bool is_executable_;
  std::optional<int64_t> baked_offset_;
};

}  // namespace heddle::safepoint
