// Finds the base of each derived pointer, and the safepoints that it must outlive.
#include "safepoint/keep_alive.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "safepoint/markers.h"

namespace heddle::safepoint {

using namespace llvm;

namespace {

// Whether `pointer` is a known, non-negative and in-bounds distance from where it starts.
bool stays_inside(const Value& pointer, const DataLayout& layout) {
  APInt offset(layout.getIndexTypeSizeInBits(pointer.getType()), 0);
  const Value* start = pointer.stripAndAccumulateConstantOffsets(layout, offset, false);
  return !isa<GetElementPtrInst>(start) && !offset.isNegative();
}

Value* strip_offsets(Value* pointer) {
  while (auto* offset = dyn_cast<GetElementPtrInst>(pointer)) pointer = offset->getPointerOperand();
  return pointer;
}

User::op_range merged_values(Instruction& merge) {
  return drop_begin(merge.operands(), isa<SelectInst>(merge) ? 1 : 0);
}

// The base of a pointer is what is left without its offsets. Where phis and selects merge pointers
// derived from different objects, a copy of the merge chooses among their bases.
class Bases {
 public:
  Value* of(Value* pointer) {
    Value* start = strip_offsets(pointer);
    if (!isa<PHINode, SelectInst>(start)) return start;
    if (Value* known = bases_.lookup(start)) return known;

    auto* merge = cast<Instruction>(start);
    const Sources sources = sources_of(*merge);
    if (!sources.has_offsets) return bases_[merge] = merge;
    if (sources.objects.size() == 1) return bases_[merge] = *sources.objects.begin();

    Instruction* copy = merge->clone();
    copy->setName(merge->getName() + ".base");
    copy->insertInto(merge->getParent(), merge->getIterator());
    bases_[merge] = copy;
    copies_.emplace_back(copy);
    for (Use& merged : merged_values(*copy)) merged.set(of(merged.get()));
    return copy;
  }

  void erase_unused_copies() {
    SmallSetVector<Instruction*, 8> used;
    const SmallPtrSet<const Value*, 8> all(copies_.begin(), copies_.end());
    for (Instruction* copy : copies_) {
      if (any_of(copy->users(), [&](User* user) { return !all.contains(user); })) used.insert(copy);
    }
    for (size_t i = 0; i < used.size(); ++i) {
      for (Value* merged : used[i]->operand_values()) {
        if (all.contains(merged)) used.insert(cast<Instruction>(merged));
      }
    }
    erase_if(copies_, [&](Instruction* copy) { return used.contains(copy); });
    for (Instruction* copy : copies_) copy->dropAllReferences();
    for (Instruction* copy : copies_) copy->eraseFromParent();
  }

 private:
  struct Sources {
    SmallPtrSet<Value*, 4> objects;
    bool has_offsets = false;
  };

  static Sources sources_of(Instruction& merge) {
    Sources sources;
    SmallSetVector<Instruction*, 8> merges;
    merges.insert(&merge);
    for (size_t i = 0; i < merges.size(); ++i) {
      for (Value* merged : merged_values(*merges[i])) {
        Value* start = strip_offsets(merged);
        sources.has_offsets |= start != merged;
        if (isa<PHINode, SelectInst>(start)) {
          merges.insert(cast<Instruction>(start));
        } else {
          sources.objects.insert(start);
        }
      }
    }
    return sources;
  }

  DenseMap<Value*, Value*> bases_;
  SmallVector<Instruction*> copies_;
};

class BaseKeeper {
 public:
  explicit BaseKeeper(Function& function)
      : function_(function), dominators_(function), loops_(dominators_) {}

  void run() {
    SmallVector<Instruction*> pointers;
    for (Instruction& instruction : instructions(function_)) {
      if (isa<GetElementPtrInst, PHINode, SelectInst>(instruction) &&
          instruction.getType()->isPtrOrPtrVectorTy() &&
          dominators_.isReachableFromEntry(instruction.getParent())) {
        pointers.push_back(&instruction);
      }
    }
    for (Instruction* pointer : pointers) protect(*pointer);
    for (const auto& [safepoint, base] : uses_) use_after(*safepoint, base);
    bases_.erase_unused_copies();
  }

 private:
  void protect(Instruction& derived) {
    Value* base = bases_.of(&derived);
    if (base == &derived || isa<Constant, AllocaInst>(base) || !base->getType()->isPointerTy()) {
      return;
    }
    if (isa<GetElementPtrInst>(derived) && strip_offsets(&derived) == base &&
        stays_inside(derived, function_.getDataLayout())) {
      return;
    }

    // The code generator may rewrite the address anywhere in a loop in which the base is invariant.
    // One use anywhere in that loop keeps the base alive in all of it.
    const Loop* around = nullptr;
    for (const Loop* loop = loops_.getLoopFor(derived.getParent());
         loop != nullptr && loop->isLoopInvariant(base); loop = loop->getParentLoop()) {
      around = loop;
    }
    if (around != nullptr) {
      if (Instruction* place = place_for_use_in(*around)) uses_.insert({place, base});
    }

    for (const Use& use : derived.uses()) {
      auto* user = cast<Instruction>(use.getUser());
      if (auto* phi = dyn_cast<PHINode>(user)) user = phi->getIncomingBlock(use)->getTerminator();
      const auto keep = [&](CallBase& safepoint) {
        const bool kept_by_loop = around != nullptr && around->contains(&safepoint);
        if (!kept_by_loop && dominators_.isReachableFromEntry(safepoint.getParent())) {
          uses_.insert({&safepoint, base});
        }
        return false;
      };
      any_safepoint_between(derived, *user, keep);
      if (user != use.getUser() && may_be_safepoint(*user)) keep(cast<CallBase>(*user));
    }
  }

  // An instruction after which control is still in `loop`, best of all the slow path of a poll.
  // Null if the loop has no safepoint.
  Instruction* place_for_use_in(const Loop& loop) {
    const auto [cached, is_new] = places_.try_emplace(&loop, nullptr);
    Instruction*& place = cached->second;
    if (!is_new) return place;
    for (BasicBlock* block : loop.blocks()) {
      for (Instruction& instruction : *block) {
        if (!may_be_safepoint(instruction)) continue;
        if (is_call_to(instruction, "hd_poll_slow")) return place = &instruction;
        place = &loop.getHeader()->front();
      }
    }
    return place;
  }

  static void use_after(Instruction& instruction, Value* base) {
    BasicBlock* block = instruction.getParent();
    BasicBlock::iterator point = std::next(instruction.getIterator());
    if (auto* invoke = dyn_cast<InvokeInst>(&instruction)) {
      BasicBlock* normal = invoke->getNormalDest();
      if (normal->getSinglePredecessor() == nullptr) normal = SplitEdge(block, normal);
      point = normal->getFirstInsertionPt();
    } else if (isa<PHINode>(instruction) || instruction.isTerminator()) {
      point = block->getFirstInsertionPt();
    }
    IRBuilder<> builder(&*point);
    auto* type = FunctionType::get(builder.getVoidTy(), base->getType(), false);
    builder.CreateCall(InlineAsm::get(type, "", "r", /*hasSideEffects=*/true), base)
        ->setDoesNotThrow();
  }

  Function& function_;
  DominatorTree dominators_;
  LoopInfo loops_;
  Bases bases_;
  DenseMap<const Loop*, Instruction*> places_;
  SetVector<std::pair<Instruction*, Value*>> uses_;
};

}  // namespace

void keep_bases_alive(Function& function) {
  // Unoptimised code computes each address as the source does.
  if (function.hasOptNone() || none_of(instructions(function), may_be_safepoint)) return;
  BaseKeeper(function).run();
}

}  // namespace heddle::safepoint
