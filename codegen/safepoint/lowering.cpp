// The inlined forms of polls, allocation and the write barrier.
#include "safepoint/lowering.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "heddle/gc.h"
#include "heddle/llvm/safepoints.h"
#include "safepoint/markers.h"

namespace heddle::safepoint {

using namespace llvm;

namespace {

constexpr Align kWordAlignment = Align::Constant<8>();

MDNode* rarely_true(LLVMContext& context) {
  return MDBuilder(context).createUnlikelyBranchWeights();
}

// The declaration of a function of the runtime, if the module has one of the expected type.
Function* find_declaration(Module& module, StringRef name, Type* result,
                           ArrayRef<Type*> parameters) {
  Function* function = module.getFunction(name);
  if (function == nullptr || !function->isDeclaration()) return nullptr;
  return function->getFunctionType() == FunctionType::get(result, parameters, false) ? function
                                                                                     : nullptr;
}

struct RuntimeDeclarations {
  explicit RuntimeDeclarations(Module& module) {
    LLVMContext& context = module.getContext();
    Type* pointer = PointerType::getUnqual(context);
    alloc = find_declaration(module, "hd_alloc", pointer, {pointer, Type::getInt64Ty(context)});
    store =
        find_declaration(module, "hd_store", Type::getVoidTy(context), {pointer, pointer, pointer});
    local = find_declaration(module, "hd_local", pointer, {});
  }

  Function* alloc;
  Function* store;
  Function* local;
};

SmallVector<CallBase*> calls_of(const Function* callee, Function& caller) {
  SmallVector<CallBase*> calls;
  if (callee == nullptr) return calls;
  for (Instruction& instruction : instructions(caller)) {
    auto* call = dyn_cast<CallBase>(&instruction);
    if (call != nullptr && call->getCalledFunction() == callee) calls.push_back(call);
  }
  return calls;
}

// Splitting the entry block must not turn its allocas into variable ones.
void hoist_allocas_after(Instruction& point) {
  BasicBlock& block = *point.getParent();
  if (!block.isEntryBlock()) return;
  for (Instruction& later : make_early_inc_range(make_range(point.getIterator(), block.end()))) {
    const auto* alloca = dyn_cast<AllocaInst>(&later);
    if (alloca != nullptr && alloca->isStaticAlloca()) later.moveBefore(block, block.begin());
  }
}

// Puts `call` in a block of its own, to serve as a slow path. `head` is left with no terminator.
struct SlowPath {
  SlowPath(CallBase& call, const Twine& name) : head(call.getParent()) {
    hoist_allocas_after(call);
    slow = head->splitBasicBlock(&call, name + ".slow");
    head->getTerminator()->eraseFromParent();
    if (auto* invoke = dyn_cast<InvokeInst>(&call)) {
      BasicBlock* normal = invoke->getNormalDest();
      done = BasicBlock::Create(call.getContext(), name + ".done", call.getFunction(), normal);
      IRBuilder<>(done).CreateBr(normal);
      normal->replacePhiUsesWith(slow, done);
      invoke->setNormalDest(done);
    } else {
      done = slow->splitBasicBlock(call.getNextNode(), name + ".done");
    }
  }

  BasicBlock* head;
  BasicBlock* slow;
  BasicBlock* done;
};

void inline_allocation(CallBase& call, const ThreadBlock& thread_block) {
  Value* type = call.getArgOperand(0);
  Value* size = call.getArgOperand(1);
  const auto* constant_size = dyn_cast<ConstantInt>(size);
  if (constant_size != nullptr && constant_size->getZExtValue() - 1 >= HD_INLINE_ALLOC_MAX) return;

  LLVMContext& context = call.getContext();
  const SlowPath path(call, "alloc");
  IRBuilder<> builder(path.head);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  const auto leave_for_slow_path_if = [&](Value* condition, const char* next_name) {
    auto* next = BasicBlock::Create(context, next_name, call.getFunction(), path.slow);
    builder.CreateCondBr(condition, path.slow, next, rarely_true(context));
    builder.SetInsertPoint(next);
  };

  Value* last_byte = builder.CreateSub(size, builder.getInt64(1));
  if (constant_size == nullptr) {
    leave_for_slow_path_if(builder.CreateICmpUGE(last_byte, builder.getInt64(HD_INLINE_ALLOC_MAX)),
                           "alloc.small");
  }
  Value* size_class = builder.CreateLShr(last_byte, Log2_64(HD_GRANULE));
  LoadInst* first_cursor = builder.CreateAlignedLoad(builder.getInt32Ty(), type, Align(4));
  first_cursor->setAtomic(AtomicOrdering::Unordered);
  Type* pointer = builder.getPtrTy();
  Type* cursor_type = StructType::get(pointer, pointer);
  Value* mutator = thread_block.load(builder, pointer, offsetof(hd_tls, mutator));
  Value* cursors = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), mutator,
                                                      offsetof(hd_mutator, cursors));
  Value* row = builder.CreateZExt(first_cursor, builder.getInt64Ty());
  Value* cursor = builder.CreateInBoundsGEP(cursor_type, cursors,
                                            builder.CreateNUWAdd(row, size_class), "cursor");
  Value* object = builder.CreateAlignedLoad(pointer, cursor, kWordAlignment, "next");
  Value* limit = builder.CreateAlignedLoad(pointer, builder.CreateStructGEP(cursor_type, cursor, 1),
                                           kWordAlignment, "limit");
  leave_for_slow_path_if(builder.CreateICmpEQ(object, limit), "alloc.fast");

  Value* slot_size =
      builder.CreateShl(builder.CreateAdd(size_class, builder.getInt64(1)), Log2_64(HD_GRANULE));
  builder.CreateAlignedStore(builder.CreatePtrAdd(object, slot_size), cursor, kWordAlignment);
  BasicBlock* fast = builder.GetInsertBlock();
  builder.CreateBr(path.done);

  builder.SetInsertPoint(path.done, path.done->begin());
  PHINode* result = builder.CreatePHI(pointer, 2);
  call.replaceAllUsesWith(result);
  result->takeName(&call);
  result->addIncoming(object, fast);
  result->addIncoming(&call, path.slow);
}

uint64_t non_pointer_bits(const Function& function) {
  return function.getFnAttributeAsParsedInteger(kNonPointerBitsAttribute);
}

// Why the collector need not hear of this hd_store, or null if it must.
const char* reason_for_no_barrier(CallBase& store) {
  Value* value = store.getArgOperand(2);
  // A JIT may bake a heap address into its code, but not one in the first page.
  const KnownBits known = computeKnownBits(value, store.getDataLayout());
  if (isa<GlobalValue, UndefValue>(getUnderlyingObject(value)) || known.getMaxValue().ult(4096) ||
      (known.One.getZExtValue() & non_pointer_bits(*store.getFunction())) != 0) {
    return "the value is no heap pointer";
  }
  auto* object = dyn_cast<Instruction>(getUnderlyingObject(store.getArgOperand(1)));
  if (object == nullptr) return nullptr;
  if (isa<AllocaInst>(object)) return "the slot is on this thread's stack";
  if (is_call_to(*object, "hd_alloc") && !any_safepoint_between(*object, store)) {
    return "the object was allocated with no safepoint since";
  }
  return nullptr;
}

void inline_barrier(CallBase& store, const ThreadBlock& thread_block) {
  LLVMContext& context = store.getContext();
  Value* object = store.getArgOperand(0);
  Value* slot = store.getArgOperand(1);
  Value* value = store.getArgOperand(2);
  IRBuilder<> builder(&store);
  Type* word = builder.getInt64Ty();
  const auto continue_if = [&](Value* condition, MDNode* weights, const char* name) {
    Instruction* end = SplitBlockAndInsertIfThen(condition, builder.GetInsertPoint(),
                                                 /*Unreachable=*/false, weights);
    end->getParent()->setName(name);
    builder.SetInsertPoint(end);
  };

  builder.CreateAlignedStore(value, slot, kWordAlignment)->setAtomic(AtomicOrdering::Release);
  if (const char* reason = reason_for_no_barrier(store)) {
    remark(store, "NoBarrier", Twine("no barrier: ") + reason);
    erase_call(store);
    return;
  }
  hoist_allocas_after(store);
  if (const uint64_t bits = non_pointer_bits(*store.getFunction())) {
    Value* tag = builder.CreateAnd(builder.CreatePtrToInt(value, word), bits);
    continue_if(builder.CreateIsNull(tag), nullptr, "barrier");
  }
  Value* card = builder.CreateLShr(builder.CreatePtrToInt(slot, word), HD_CARD_SHIFT, "card");
  static_assert(offsetof(hd_mutator, logged_cards) == 0 && isPowerOf2_64(HD_CARD_FILTER_SIZE));
  Value* filter = thread_block.load(builder, builder.getPtrTy(), offsetof(hd_tls, mutator));
  Value* entry =
      builder.CreateInBoundsGEP(word, filter, builder.CreateAnd(card, HD_CARD_FILTER_SIZE - 1));
  Value* logged = builder.CreateAlignedLoad(word, entry, kWordAlignment, "logged");
  continue_if(builder.CreateICmpNE(logged, card), rarely_true(context), "barrier.slow");

  const FunctionCallee slow = store.getModule()->getOrInsertFunction(
      "hd_store_slow", builder.getVoidTy(), builder.getPtrTy(), builder.getPtrTy());
  builder.CreateCall(slow, {object, slot})->setDoesNotThrow();
  erase_call(store);
}

void inline_local(CallBase& call, const ThreadBlock& thread_block) {
  static_assert(offsetof(hd_thread_head, local) == 0);
  IRBuilder<> builder(&call);
  Value* thread = thread_block.load(builder, builder.getPtrTy(), offsetof(hd_tls, thread));
  call.replaceAllUsesWith(builder.CreateAlignedLoad(builder.getPtrTy(), thread, kWordAlignment));
  erase_call(call);
}

Value* lacks_stack(IRBuilder<>& builder, Value* bytes, const ThreadBlock& thread_block) {
  Type* word = builder.getInt64Ty();
  Value* top = builder.CreatePtrToInt(builder.CreateStackSave(), word);
  Value* new_top = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, top, bytes);
  return builder.CreateICmpULT(new_top,
                               thread_block.load(builder, word, offsetof(hd_tls, stack_limit)));
}

void inline_poll(CallBase& marker, MarkerKind kind, const ThreadBlock& thread_block) {
  const bool checks_frame = kind == MarkerKind::kStack;
  const SlowPath path(marker, "poll");
  IRBuilder<> builder(path.head);
  builder.SetCurrentDebugLocation(marker.getDebugLoc());
  Value* needed = checks_frame ? lacks_stack(builder, marker.getArgOperand(1), thread_block)
                               : thread_block.wants_attention(builder);
  builder.CreateCondBr(needed, path.slow, path.done, rarely_true(marker.getContext()));
  marker.setCalledFunction(marker.getModule()->getOrInsertFunction(
      checks_frame ? "hd_stack_check" : "hd_poll_slow", marker.getFunctionType()));
  marker.removeFnAttr(Attribute::Memory);
  // A backtrace taken in the slow path should show this function.
  if (auto* call = dyn_cast<CallInst>(&marker)) call->setTailCallKind(CallInst::TCK_NoTail);
}

// One poll for all the unoptimised functions of a module, since assembly is slow to compile.
Function* shared_poll(CallBase& marker, const ThreadBlock& thread_block) {
  return helper(*marker.getModule(), "poll", marker.getFunctionType(),
                [&](IRBuilder<>& builder, Function& poll) {
                  poll.addFnAttr(kPhaseAttribute, kLowered);
                  CallInst* inner =
                      insert_marker(MarkerKind::kCycle, poll.getArg(0), builder.CreateRetVoid());
                  inline_poll(*inner, MarkerKind::kCycle, thread_block);
                });
}

void explain(const CallBase& marker, MarkerKind kind) {
  switch (kind) {
    case MarkerKind::kCycle: return remark(marker, "CyclePoll", "poll: the loop may run long");
    case MarkerKind::kEntry: return remark(marker, "EntryPoll", "poll: the function may recurse");
    case MarkerKind::kStack:
      return remark(marker, "StackCheck", "stack check: the frame may be large");
  }
}

}  // namespace

void describe_runtime_calls(Module& module) {
  const RuntimeDeclarations runtime(module);
  if (runtime.alloc != nullptr) {
    runtime.alloc->addRetAttr(Attribute::getWithAlignment(module.getContext(), Align(HD_GRANULE)));
  }
  for (Function* leaf : {runtime.store, runtime.local}) {
    if (leaf == nullptr) continue;
    leaf->setDoesNotThrow();
    leaf->setWillReturn();
    leaf->addFnAttr(Attribute::NoCallback);
  }
  if (runtime.local != nullptr) runtime.local->setOnlyReadsMemory();
  if (runtime.store != nullptr) {
    // Reading all memory keeps the stores that initialise the value ahead of its publication.
    runtime.store->setMemoryEffects(MemoryEffects::readOnly() |
                                    MemoryEffects::inaccessibleOrArgMemOnly());
    runtime.store->addParamAttr(0, Attribute::ReadOnly);
    runtime.store->addParamAttr(2, Attribute::ReadOnly);
  }
}

void inline_runtime_calls(Function& function, const ThreadBlock& thread_block) {
  const RuntimeDeclarations runtime(*function.getParent());
  for (CallBase* call : calls_of(runtime.local, function)) inline_local(*call, thread_block);
  // The other two have a definition to call, which compiles faster.
  if (function.hasOptNone()) return;
  for (CallBase* call : calls_of(runtime.store, function)) inline_barrier(*call, thread_block);
  for (CallBase* call : calls_of(runtime.alloc, function)) inline_allocation(*call, thread_block);
}

void lower_markers(Function& function, const ThreadBlock& thread_block) {
  for (CallBase* marker : markers_in(function)) {
    const MarkerKind kind = *marker_kind(*marker);
    explain(*marker, kind);

    if (function.hasOptNone() && kind != MarkerKind::kStack) {
      marker->setCalledFunction(shared_poll(*marker, thread_block));
      marker->removeFnAttr(Attribute::Memory);
    } else {
      inline_poll(*marker, kind, thread_block);
    }
    function.removeFnAttr(Attribute::Memory);
    function.removeFnAttr(Attribute::NoSync);
  }
}

}  // namespace heddle::safepoint
