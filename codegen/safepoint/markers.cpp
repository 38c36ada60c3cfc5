// Making, recognising and removing markers.
#include "safepoint/markers.h"

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "heddle/llvm/safepoints.h"

namespace heddle::safepoint {

using namespace llvm;

namespace {

StringRef marker_name(MarkerKind kind) {
  switch (kind) {
    case MarkerKind::kCycle: return "heddle.poll.cycle";
    case MarkerKind::kEntry: return "heddle.poll.entry";
    case MarkerKind::kStack: return "heddle.poll.stack";
  }
  llvm_unreachable("unknown marker kind");
}

// The location of the first instruction from `start` on that has a line.
DebugLoc location_from(const Instruction& start) {
  for (const Instruction* next = &start; next != nullptr; next = next->getNextNode()) {
    if (next->getDebugLoc() && next->getDebugLoc().getLine() != 0) return next->getDebugLoc();
  }
  DISubprogram* subprogram = start.getFunction()->getSubprogram();
  if (subprogram == nullptr) return {};
  return DILocation::get(start.getContext(), subprogram->getLine(), 0, subprogram);
}

}  // namespace

CallInst* insert_marker(MarkerKind kind, Value* handler, Instruction* before, Value* bytes) {
  IRBuilder<> builder(before);
  builder.SetCurrentDebugLocation(location_from(*before));
  SmallVector<Value*, 2> arguments{handler ? handler : Constant::getNullValue(builder.getPtrTy())};
  SmallVector<Type*, 2> parameters{builder.getPtrTy()};
  if (kind == MarkerKind::kStack) {
    arguments.push_back(bytes);
    parameters.push_back(builder.getInt64Ty());
  }
  const FunctionCallee callee = before->getModule()->getOrInsertFunction(
      marker_name(kind), FunctionType::get(builder.getVoidTy(), parameters, false));
  CallInst* marker = builder.CreateCall(callee, arguments);

  // A loop may be waiting for what its handler writes, so that marker clobbers all memory. To the
  // code around any other, a handler's writes are no different from those of a racing thread.
  if (handler == nullptr) {
    marker->setDoesNotThrow();
    marker->setOnlyAccessesInaccessibleMemory();
  } else if (kind != MarkerKind::kCycle) {
    marker->setMemoryEffects(MemoryEffects::readOnly() | MemoryEffects::inaccessibleMemOnly());
  }
  return marker;
}

std::optional<MarkerKind> marker_kind(const Value& value) {
  for (const MarkerKind kind : {MarkerKind::kCycle, MarkerKind::kEntry, MarkerKind::kStack}) {
    if (is_call_to(value, marker_name(kind))) return kind;
  }
  return std::nullopt;
}

Value* marker_handler(const CallBase& marker) {
  Value* handler = marker.getArgOperand(0);
  return isa<ConstantPointerNull>(handler) ? nullptr : handler;
}

SmallVector<CallBase*> markers_in(Function& function) {
  SmallVector<CallBase*> markers;
  for (Instruction& instruction : instructions(function)) {
    if (marker_kind(instruction)) markers.push_back(cast<CallBase>(&instruction));
  }
  return markers;
}

void erase_call(CallBase& call) {
  if (auto* invoke = dyn_cast<InvokeInst>(&call)) {
    // Phis are kept even with one input: callers may hold them.
    invoke->getUnwindDest()->removePredecessor(invoke->getParent(), /*KeepOneInputPHIs=*/true);
    IRBuilder<>(invoke).CreateBr(invoke->getNormalDest());
  }
  call.eraseFromParent();
}

void copy_unwind_edge(CallInst& call, const CallBase& model) {
  const auto* invoke = dyn_cast<InvokeInst>(&model);
  if (invoke == nullptr) return;
  BasicBlock* block = call.getParent();
  BasicBlock* pad = invoke->getUnwindDest();
  changeToInvokeAndSplitBasicBlock(&call, pad);
  for (PHINode& phi : pad->phis()) {
    phi.addIncoming(phi.getIncomingValueForBlock(invoke->getParent()), block);
  }
}

bool is_call_to(const Value& value, StringRef name) {
  const auto* call = dyn_cast<CallBase>(&value);
  const Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee != nullptr && callee->getName() == name;
}

bool may_be_safepoint(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr || isa<IntrinsicInst>(call) || call->isInlineAsm()) return false;
  return !call->hasFnAttr(kThreadAddressAttribute) && !is_call_to(*call, "hd_store") &&
         !is_call_to(*call, "hd_store_slow") && !is_call_to(*call, "hd_local");
}

bool any_safepoint_between(const Instruction& definition, Instruction& use,
                           function_ref<bool(CallBase&)> visit) {
  SmallPtrSet<BasicBlock*, 8> seen;
  // Each item is a block, and the instruction from which to walk backwards in it.
  SmallVector<std::pair<BasicBlock*, Instruction*>> work{{use.getParent(), use.getPrevNode()}};
  while (!work.empty()) {
    auto [block, current] = work.pop_back_val();
    for (; current != nullptr && current != &definition; current = current->getPrevNode()) {
      if (may_be_safepoint(*current) && visit(cast<CallBase>(*current))) return true;
    }
    if (current == &definition) continue;
    for (BasicBlock* predecessor : predecessors(block)) {
      if (seen.insert(predecessor).second) work.emplace_back(predecessor, &predecessor->back());
    }
  }
  return false;
}

bool any_safepoint_between(const Instruction& definition, Instruction& use) {
  return any_safepoint_between(definition, use, [](CallBase&) { return true; });
}

Instruction* after_allocas(Function& function) {
  return &*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
}

uint64_t fixed_frame_size(const Function& function) {
  uint64_t total = 0;
  for (const Instruction& instruction : function.getEntryBlock()) {
    const auto* alloca = dyn_cast<AllocaInst>(&instruction);
    if (alloca != nullptr && alloca->isStaticAlloca()) {
      total += alloca->getAllocationSize(function.getDataLayout())->getKnownMinValue();
    }
  }
  return total;
}

bool is_helper(const Function& function) { return function.getName().starts_with("heddle."); }

Function* helper(Module& module, const Twine& name, FunctionType* type,
                 function_ref<void(IRBuilder<>&, Function&)> define) {
  const std::string full_name = ("heddle." + name).str();
  if (Function* existing = module.getFunction(full_name)) return existing;
  Function* function =
      Function::createWithDefaultAttr(type, GlobalValue::InternalLinkage, 0, full_name, &module);
  function->addFnAttr(kNoSafepointsAttribute);
  function->addFnAttr(Attribute::NoInline);
  function->addFnAttr("frame-pointer", "all");
  function->setUWTableKind(UWTableKind::Default);
  IRBuilder<> builder(BasicBlock::Create(module.getContext(), "", function));
  define(builder, *function);
  return function;
}

void remark(const Instruction& where, const char* name, const Twine& message) {
  OptimizationRemarkEmitter(where.getFunction()).emit([&] {
    return OptimizationRemark("heddle-safepoints", name, location_from(where), where.getParent())
           << message.str();
  });
}

}  // namespace heddle::safepoint
