// Thread-local addresses and the guards of static initialisers.
#include "safepoint/migration.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "safepoint/markers.h"

namespace heddle::safepoint {

using namespace llvm;

namespace {

// Functions of the C library that claim to be constant, but depend on the OS thread.
constexpr const char* kPerThreadFunctions[] = {"__errno_location", "__h_errno_location",
                                               "pthread_self"};

// A helper that returns what `compute` emits, and that the optimiser must call each time.
Function* opaque_getter(Module& module, StringRef name, Type* result,
                        function_ref<Value*(IRBuilder<>&)> compute) {
  return helper(module, "current." + name, FunctionType::get(result, false),
                [&](IRBuilder<>& builder, Function& getter) {
                  getter.setDoesNotThrow();
                  getter.setWillReturn();
                  getter.setOnlyAccessesInaccessibleMemory();
                  getter.addFnAttr(kThreadAddressAttribute);
                  builder.CreateCall(InlineAsm::get(FunctionType::get(builder.getVoidTy(), false),
                                                    "", "", /*hasSideEffects=*/true));
                  builder.CreateRet(compute(builder));
                });
}

// The direct calls of `callee`, but for those in helpers.
SmallVector<CallBase*> calls_by_program(Function* callee) {
  SmallVector<CallBase*> calls;
  if (callee == nullptr || !callee->isDeclaration()) return calls;
  for (User* user : callee->users()) {
    auto* call = dyn_cast<CallBase>(user);
    if (call != nullptr && call->getCalledFunction() == callee &&
        !is_helper(*call->getFunction())) {
      calls.push_back(call);
    }
  }
  return calls;
}

void hide_function(Module& module, StringRef name) {
  Function* original = module.getFunction(name);
  for (CallBase* call : calls_by_program(original)) {
    call->setCalledFunction(
        opaque_getter(module, name, original->getReturnType(),
                      [&](IRBuilder<>& builder) { return builder.CreateCall(original); }));
    call->setAttributes({});
  }
}

void hide_variable(GlobalVariable& variable) {
  convertUsersOfConstantsToInstructions({&variable});
  const auto address_before = [&](Instruction* point) {
    return IRBuilder<>(point).CreateCall(opaque_getter(
        *variable.getParent(), variable.getName(), variable.getType(),
        [&](IRBuilder<>& builder) { return builder.CreateThreadLocalAddress(&variable); }));
  };
  for (Use* use : to_vector(make_pointer_range(variable.uses()))) {
    auto* user = dyn_cast<Instruction>(use->getUser());
    if (user == nullptr || use->get() != &variable || is_helper(*user->getFunction())) continue;
    const auto* intrinsic = dyn_cast<IntrinsicInst>(user);
    if (intrinsic != nullptr && intrinsic->getIntrinsicID() == Intrinsic::threadlocal_address) {
      user->replaceAllUsesWith(address_before(user));
      user->eraseFromParent();
    } else if (auto* phi = dyn_cast<PHINode>(user)) {
      BasicBlock* incoming = phi->getIncomingBlock(*use);
      phi->setIncomingValueForBlock(incoming, address_before(incoming->getTerminator()));
    } else {
      use->set(address_before(user));
    }
  }
}

// The getter that `address` comes from, directly or through phis, or null.
Function* getter_of(Value* address) {
  Function* getter = nullptr;
  SmallPtrSet<Value*, 4> seen{address};
  SmallVector<Value*> work{address};
  while (!work.empty()) {
    Value* value = work.pop_back_val();
    if (auto* phi = dyn_cast<PHINode>(value)) {
      for (Value* incoming : phi->incoming_values()) {
        if (seen.insert(incoming).second) work.push_back(incoming);
      }
      continue;
    }
    const auto* call = dyn_cast<CallBase>(value);
    if (call == nullptr || !call->hasFnAttr(kThreadAddressAttribute)) return nullptr;
    if (getter != nullptr && getter != call->getCalledFunction()) return nullptr;
    getter = call->getCalledFunction();
  }
  return getter;
}

Use* accessed_address(Instruction& instruction) {
  if (isa<StoreInst>(instruction)) return &instruction.getOperandUse(1);
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    return &instruction.getOperandUse(0);
  }
  return nullptr;
}

void refresh(Instruction& access, Use& address) {
  SmallVector<GetElementPtrInst*, 2> offsets;
  Value* start = address.get();
  while (auto* offset = dyn_cast<GetElementPtrInst>(start)) {
    offsets.push_back(offset);
    start = offset->getPointerOperand();
  }
  Function* getter = getter_of(start);
  if (getter == nullptr) return;
  if (isa<CallBase>(start) && !any_safepoint_between(cast<CallBase>(*start), access)) return;

  IRBuilder<> builder(&access);
  Value* fresh = builder.CreateCall(getter);
  for (const GetElementPtrInst* offset : reverse(offsets)) {
    Instruction* copy = builder.Insert(offset->clone());
    copy->setOperand(0, fresh);
    fresh = copy;
  }
  address.set(fresh);
}

CallInst* call_runtime(IRBuilder<>& builder, StringRef name) {
  return builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(name, builder.getVoidTy()));
}

// Acquires the guard inside a foreign call, and forbids preemption if this thread is to initialise.
Function* acquire_helper(Function& acquire) {
  Module& module = *acquire.getParent();
  PointerType* pointer = PointerType::getUnqual(module.getContext());
  Function* wait = helper(module, "guard_wait", FunctionType::get(pointer, {pointer}, false),
                          [&](IRBuilder<>& builder, Function& self) {
                            Value* won = builder.CreateCall(&acquire, self.getArg(0));
                            builder.CreateRet(builder.CreateIntToPtr(won, pointer));
                          });
  return helper(module, "guard_acquire", acquire.getFunctionType(),
                [&](IRBuilder<>& builder, Function& self) {
                  const FunctionCallee foreign_call = module.getOrInsertFunction(
                      "hd_foreign_call", pointer, pointer, pointer, builder.getInt32Ty());
                  Value* won = builder.CreateIsNotNull(builder.CreateCall(
                      foreign_call, {wait, self.getArg(0), builder.getInt32(0)}));
                  Instruction* end =
                      builder.CreateRet(builder.CreateZExt(won, self.getReturnType()));
                  builder.SetInsertPoint(SplitBlockAndInsertIfThen(won, end->getIterator(), false));
                  call_runtime(builder, "hd_preemption_disable");
                });
}

Function* release_helper(Function& release) {
  return helper(*release.getParent(), release.getName().drop_front(strlen("__cxa_")),
                release.getFunctionType(), [&](IRBuilder<>& builder, Function& self) {
                  builder.CreateCall(&release, self.getArg(0));
                  call_runtime(builder, "hd_preemption_enable");
                  builder.CreateRetVoid();
                });
}

}  // namespace

void hide_thread_addresses(Module& module) {
  for (const char* name : kPerThreadFunctions) hide_function(module, name);
  for (GlobalVariable& variable : module.globals()) {
    if (variable.isThreadLocal()) hide_variable(variable);
  }
}

void refresh_thread_addresses(Function& function) {
  for (Instruction& instruction : instructions(function)) {
    if (Use* address = accessed_address(instruction)) refresh(instruction, *address);
  }
}

void protect_static_guards(Module& module) {
  for (CallBase* call : calls_by_program(module.getFunction("__cxa_guard_acquire"))) {
    call->setCalledFunction(acquire_helper(*call->getCalledFunction()));
  }
  for (const char* name : {"__cxa_guard_release", "__cxa_guard_abort"}) {
    for (CallBase* call : calls_by_program(module.getFunction(name))) {
      call->setCalledFunction(release_helper(*call->getCalledFunction()));
    }
  }
}

}  // namespace heddle::safepoint
