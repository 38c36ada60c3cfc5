// The x86-64 and AArch64 forms of a read of hd_tls.
#include "safepoint/thread_block.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>

#include "heddle/abi.h"

namespace heddle::safepoint {

using namespace llvm;

namespace {

Triple target_of(const Module& module) {
  const Triple triple(module.getTargetTriple());
  return triple.str().empty() ? Triple(sys::getProcessTriple()) : triple;
}

Value* emit_assembly(IRBuilder<>& builder, Type* result, const std::string& text,
                     const std::string& constraints) {
  CallInst* call = builder.CreateCall(
      InlineAsm::get(FunctionType::get(result, false), text, constraints, /*hasSideEffects=*/true));
  call->setDoesNotThrow();
  return call;
}

}  // namespace

bool ThreadBlock::supports(const Module& module) {
  const Triple triple = target_of(module);
  return triple.isOSBinFormatELF() && module.getDataLayout().getPointerSize() == 8 &&
         (triple.getArch() == Triple::x86_64 || triple.getArch() == Triple::aarch64);
}

ThreadBlock::ThreadBlock(const Module& module, std::optional<int64_t> baked_offset)
    : is_x86_(target_of(module).getArch() == Triple::x86_64),
      is_executable_(module.getPIELevel() != PIELevel::Default),
      baked_offset_(baked_offset) {}

ThreadBlock::Access ThreadBlock::access(size_t field_offset) const {
  const std::string field = utostr(field_offset);
  if (is_x86_) {
    if (baked_offset_) return {"", "%fs:" + itostr(*baked_offset_) + "+" + field};
    if (is_executable_) return {"", "%fs:" HD_TLS_NAME "@tpoff+" + field};
    return {"movq " HD_TLS_NAME "@gottpoff(%rip), $0\n\t", "%fs:" + field + "($0)"};
  }
  std::string setup = "mrs $0, tpidr_el0\n\t";
  if (baked_offset_) {
    setup += "add $0, $0, #" + itostr(*baked_offset_ >> 12) + ", lsl #12\n\t";
    setup += "add $0, $0, #" + itostr(*baked_offset_ & 0xfff) + "\n\t";
  } else {
    setup += "adrp x16, :gottprel:" HD_TLS_NAME "\n\t";
    setup += "ldr x16, [x16, #:gottprel_lo12:" HD_TLS_NAME "]\n\t";
    setup += "add $0, $0, x16\n\t";
  }
  return {setup, "[$0, #" + field + "]"};
}

Value* ThreadBlock::load(IRBuilder<>& builder, Type* type, size_t field_offset) const {
  const auto [setup, operand] = access(field_offset);
  if (is_x86_) return emit_assembly(builder, type, setup + "movq " + operand + ", $0", "=r");
  return emit_assembly(builder, type, setup + "ldr $0, " + operand, "=r,~{x16}");
}

Value* ThreadBlock::wants_attention(IRBuilder<>& builder) const {
  const auto [setup, operand] = access(offsetof(hd_tls, stack_limit));
  const std::string text =
      setup + (is_x86_ ? "cmpq " + operand + ", %rsp" : "ldr $0, " + operand + "\n\tcmp sp, $0");
  const std::string below = is_x86_ ? "={@ccb},~{flags}" : "={@cclo},~{x16},~{cc}";
  Type* flag_type = builder.getInt32Ty();
  if (setup.empty()) return builder.CreateIsNotNull(emit_assembly(builder, flag_type, text, below));
  Type* scratch_and_flag = StructType::get(builder.getInt64Ty(), flag_type);
  return builder.CreateIsNotNull(
      builder.CreateExtractValue(emit_assembly(builder, scratch_and_flag, text, "=r," + below), 1));
}

}  // namespace heddle::safepoint
