// Estimates what the fast register allocator will spill.
#include "backend/spill_check.h"

#include <llvm/IR/IRBuilder.h>

#include "backend/move_body.h"
#include "heddle/llvm/safepoints.h"

namespace heddle::backend {

using namespace llvm;

namespace {

constexpr size_t kSlotBytes = sizeof(uint64_t);
// A quarter of the reserve.
constexpr size_t kMostUncheckedBytes = size_t{16} << 10;

size_t spilled_bytes(const Function& function) {
  size_t slots = 0;
  for (const BasicBlock& block : function) {
    const Instruction* next_call = nullptr;
    for (const Instruction& value : reverse(block)) {
      const auto comes_later = [&](const User* user) {
        const auto* use = cast<Instruction>(user);
        return use->getParent() != &block || (next_call != nullptr && next_call->comesBefore(use));
      };
      slots +=
          isa<PHINode>(value) || (!isa<AllocaInst>(value) && any_of(value.users(), comes_later));
      if (isa<CallBase>(value)) next_call = &value;
    }
  }
  return slots * kSlotBytes;
}

void check_before_entering(Function& function, size_t bytes) {
  Module& module = *function.getParent();
  const GlobalValue::LinkageTypes linkage = function.getLinkage();
  Function* body = move_body(function, " (checked)");
  body->setLinkage(GlobalValue::InternalLinkage);
  function.setLinkage(linkage);

  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", &function));
  const StringRef name = function.getFnAttribute(kInterruptHandlerAttribute).getValueAsString();
  Value* handler = name.empty() ? Constant::getNullValue(builder.getPtrTy())
                                : module.getOrInsertFunction(name, builder.getVoidTy()).getCallee();
  const FunctionCallee check = module.getOrInsertFunction("hd_stack_check", builder.getVoidTy(),
                                                          builder.getPtrTy(), builder.getInt64Ty());
  builder.CreateCall(check, {handler, builder.getInt64(bytes)});
  const SmallVector<Value*> arguments(make_pointer_range(function.args()));
  CallInst* result = builder.CreateCall(body, arguments);
  result->setCallingConv(body->getCallingConv());
  result->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(result);
}

}  // namespace

void check_stack_for_spills(Module& module) {
  for (Function* function : to_vector(make_pointer_range(module))) {
    if (!function->hasOptNone() || function->isVarArg() ||
        function->hasFnAttribute(kNoSafepointsAttribute) ||
        function->getInstructionCount() * kSlotBytes <= kMostUncheckedBytes) {
      continue;
    }
    const size_t bytes = spilled_bytes(*function);
    if (bytes > kMostUncheckedBytes) check_before_entering(*function, bytes);
  }
}

}  // namespace heddle::backend
