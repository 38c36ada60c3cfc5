// Finds how a loop ends, and rewrites it to end once in each strip.
#include "safepoint/strips.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "safepoint/markers.h"

namespace heddle::safepoint {

using namespace llvm;

namespace {

// A comparison in a latch, turned round so that it holds while the loop goes on.
struct Progress {
  Value* position;
  CmpInst::Predicate goes_on;
  Value* limit;
  PHINode* variable;
  const SCEV* lead;
  const SCEV* step;
};

// A plan cannot hold such a value: once the inner loop is copied, there are two of it.
bool is_from_inner_loop(const Value& value, const Loop& loop) {
  return any_of(loop, [&](const Loop* inner) { return !inner->isLoopInvariant(&value); });
}

// The header's phi from which `position` is computed with invariant amounts, or null. Another that
// moves in step would not do: it may be undefined or poison in a correct program, and this may not.
PHINode* variable_behind(Value* position, const Loop& loop) {
  while (isa<BinaryOperator, GetElementPtrInst>(position)) {
    const auto varies = [&](const Value* operand) { return !loop.isLoopInvariant(operand); };
    const auto operands = cast<Instruction>(position)->operand_values();
    if (count_if(operands, varies) != 1) return nullptr;
    position = *find_if(operands, varies);
  }
  auto* variable = dyn_cast<PHINode>(position);
  return variable != nullptr && variable->getParent() == loop.getHeader() ? variable : nullptr;
}

std::optional<Progress> progress_of(const Loop& loop, const BranchInst& branch,
                                    ScalarEvolution& evolution) {
  const auto* compare = dyn_cast<ICmpInst>(branch.getCondition());
  if (compare == nullptr || compare->isEquality()) return {};
  Value* position = compare->getOperand(0);
  Value* limit = compare->getOperand(1);
  CmpInst::Predicate goes_on = branch.getSuccessor(0) == loop.getHeader()
                                   ? compare->getPredicate()
                                   : compare->getInversePredicate();
  if (loop.isLoopInvariant(position)) {
    std::swap(position, limit);
    goes_on = CmpInst::getSwappedPredicate(goes_on);
  }
  if (is_from_inner_loop(*position, loop)) return {};
  const auto* motion = dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(position));
  if (!loop.isLoopInvariant(limit) || motion == nullptr || motion->getLoop() != &loop ||
      !motion->isAffine()) {
    return {};
  }
  PHINode* variable = variable_behind(position, loop);
  if (variable == nullptr || variable->getType() != position->getType()) return {};
  const SCEV* lead = evolution.getMinusSCEV(motion, evolution.getSCEV(variable));
  if (isa<SCEVCouldNotCompute>(lead) || !evolution.isLoopInvariant(lead, &loop)) return {};
  return Progress{position, goes_on, limit, variable, lead, motion->getStepRecurrence(evolution)};
}

// How often the latch goes back, as an i64, or null.
const SCEV* back_edge_count(const Loop& loop, ScalarEvolution& evolution) {
  const SCEV* count = evolution.getExitCount(&loop, loop.getLoopLatch());
  if (isa<SCEVCouldNotCompute>(count) || !count->getType()->isIntegerTy() ||
      count->getType()->getIntegerBitWidth() > 64) {
    return nullptr;
  }
  return evolution.getNoopOrZeroExtend(count, Type::getInt64Ty(evolution.getContext()));
}

// A plan refers to an instruction through a use of it, which copying its loop keeps up to date.
Value* anchor(Value* value, Instruction* point) {
  return isa<Instruction>(value) ? IRBuilder<>(point).CreateFreeze(value) : value;
}

// Computes `values` just before `point`. If one cannot be computed there, returns none.
SmallVector<Value*, 2> compute_before(Instruction* point, ArrayRef<const SCEV*> values,
                                      ScalarEvolution& evolution) {
#if LLVM_VERSION_MAJOR >= 22
  SCEVExpander expander(evolution, "strip", /*PreserveLCSSA=*/false);
#else
  SCEVExpander expander(evolution, point->getDataLayout(), "strip", /*PreserveLCSSA=*/false);
#endif
  if (!all_of(values, [&](const SCEV* v) { return expander.isSafeToExpandAt(v, point); }))
    return {};
  SmallVector<Value*, 2> computed;
  for (const SCEV* value : values) {
    computed.push_back(anchor(expander.expandCodeFor(value, value->getType(), point), point));
  }
  return computed;
}

// The blocks of strips.h, with the two conditions left to be filled in.
struct Strips {
  explicit Strips(const StripPlan& plan) : branch(cast<BranchInst>(plan.latch->getTerminator())) {
    Function* function = plan.header->getParent();
    LLVMContext& context = function->getContext();
    start = BasicBlock::Create(context, "strip", function, plan.header);
    end = BasicBlock::Create(context, "strip.end", function, plan.latch->getNextNode());
    poll = BasicBlock::Create(context, "strip.poll", function, end->getNextNode());
    if (branch->getSuccessor(0) != plan.header) branch->swapSuccessors();
    BasicBlock* exit = branch->getSuccessor(1);

    IRBuilder<> builder(start);
    builder.SetCurrentDebugLocation(branch->getDebugLoc());
    plan.preheader->getTerminator()->replaceSuccessorWith(plan.header, start);
    for (PHINode& inner : plan.header->phis()) {
      PHINode* outer = builder.CreatePHI(inner.getType(), 2, inner.getName() + ".strip");
      const int entering = inner.getBasicBlockIndex(plan.preheader);
      outer->addIncoming(inner.getIncomingValue(entering), plan.preheader);
      outer->addIncoming(inner.getIncomingValueForBlock(plan.latch), poll);
      inner.setIncomingBlock(entering, start);
      inner.setIncomingValue(entering, outer);
    }
    builder.CreateBr(plan.header);
    branch->setSuccessor(1, end);
    exit->replacePhiUsesWith(plan.latch, end);
    builder.SetInsertPoint(end);
    end_branch = builder.CreateCondBr(builder.getFalse(), poll, exit,
                                      MDBuilder(context).createUnlikelyBranchWeights());
    builder.SetInsertPoint(poll);
    builder.CreateBr(start);
  }

  void set_conditions(Value* strip_goes_on, Value* loop_goes_on) const {
    Value* original = branch->getCondition();
    branch->setCondition(strip_goes_on);
    end_branch->setCondition(loop_goes_on);
    RecursivelyDeleteTriviallyDeadInstructions(original);
  }

  BranchInst* branch;
  BranchInst* end_branch;
  BasicBlock* start;
  BasicBlock* end;
  BasicBlock* poll;
};

void end_strips(const Strips& strips, const StripPlan& plan, const CountedExit& exit) {
  IRBuilder<> builder(strips.start->getTerminator());
  PHINode* left = builder.CreatePHI(builder.getInt64Ty(), 2, "strip.left");
  Value* length = builder.getInt64(plan.length);
  Value* last =
      builder.CreateBinaryIntrinsic(Intrinsic::umin, left, builder.getInt64(plan.length - 1));
  Value* trips = builder.CreateAdd(last, builder.getInt64(1), "strip.trips", true, true);
  builder.SetInsertPoint(strips.poll->getTerminator());
  left->addIncoming(exit.back_edges, plan.preheader);
  left->addIncoming(builder.CreateNUWSub(left, length), strips.poll);

  builder.SetInsertPoint(plan.header, plan.header->begin());
  PHINode* index = builder.CreatePHI(builder.getInt64Ty(), 2, "strip.index");
  builder.SetInsertPoint(strips.branch);
  index->addIncoming(builder.getInt64(0), strips.start);
  Value* done = builder.CreateAdd(index, builder.getInt64(1), "", true, true);
  index->addIncoming(done, plan.latch);
  Value* strip_goes_on = builder.CreateICmpNE(done, trips);
  builder.SetInsertPoint(strips.end_branch);
  strips.set_conditions(strip_goes_on, builder.CreateICmpUGE(left, length));
}

// The position in the last iteration of a whole strip that is entered from `from`.
Value* last_position(IRBuilder<>& builder, const StridedExit& exit, uint64_t length,
                     const BasicBlock* from) {
  Value* steps = builder.CreateZExtOrTrunc(builder.getInt64(length - 1), exit.step->getType());
  Value* reach = builder.CreateAdd(exit.lead, builder.CreateMul(exit.step, steps));
  Value* start = exit.variable->getIncomingValueForBlock(from);
  return start->getType()->isPointerTy() ? builder.CreatePtrAdd(start, reach)
                                         : builder.CreateAdd(start, reach);
}

// A strip stops at the nearer of the limit and the position of its last iteration. That position is
// met exactly and the comparison is strict, so the bound holds for any step, zero included, and
// however the sums wrap.
void end_strips(const Strips& strips, const StripPlan& plan, const StridedExit& exit) {
  IRBuilder<> builder(strips.start->getTerminator());
  const CmpInst::Predicate is_before = CmpInst::getStrictPredicate(exit.goes_on);
  Value* last = last_position(builder, exit, plan.length, strips.start);
  Value* stop = builder.CreateSelect(builder.CreateICmp(is_before, last, exit.limit), last,
                                     exit.limit, "strip.stop");
  builder.SetInsertPoint(strips.branch);
  Value* strip_goes_on = builder.CreateICmp(is_before, exit.position, stop);
  builder.SetInsertPoint(strips.end_branch);
  strips.set_conditions(strip_goes_on, builder.CreateICmp(exit.goes_on, exit.position, exit.limit));
}

}  // namespace

std::optional<StripPlan> plan_strips(Loop& loop, uint64_t length, ScalarEvolution& evolution,
                                     function_ref<bool()> make_preheader) {
  BasicBlock* latch = loop.getLoopLatch();
  if (latch == nullptr || !loop.isLoopExiting(latch) || !isa<BranchInst>(latch->back())) return {};
  const SCEV* count = back_edge_count(loop, evolution);
  auto progress = progress_of(loop, cast<BranchInst>(latch->back()), evolution);
  // The vectoriser understands a count best, but with a variable step it takes a division.
  if (count != nullptr && progress && isa<SCEVConstant>(progress->step)) progress.reset();
  if ((count == nullptr && !progress) || !make_preheader()) return {};

  StripPlan plan{loop.getLoopPreheader(), loop.getHeader(), latch, {}, length};
  Instruction* entering = plan.preheader->getTerminator();
  if (!progress) {
    const auto back_edges = compute_before(entering, {count}, evolution);
    if (back_edges.empty()) return {};
    plan.exit = CountedExit{back_edges[0]};
    return plan;
  }
  const auto offsets = compute_before(entering, {progress->lead, progress->step}, evolution);
  if (offsets.empty()) return {};
  plan.exit = StridedExit{progress->position, progress->goes_on, anchor(progress->limit, entering),
                          progress->variable, offsets[0],        offsets[1]};
  return plan;
}

void strip_mine(const StripPlan& plan, Value* handler) {
  const Strips strips(plan);
  std::visit([&](const auto& exit) { end_strips(strips, plan, exit); }, plan.exit);
  insert_marker(MarkerKind::kCycle, handler, strips.poll->getTerminator());
}

Value* ends_within_one_strip(const StripPlan& plan) {
  IRBuilder<> builder(plan.preheader->getTerminator());
  if (const auto* counted = std::get_if<CountedExit>(&plan.exit)) {
    return builder.CreateICmpULT(counted->back_edges, builder.getInt64(plan.length));
  }
  const auto& exit = std::get<StridedExit>(plan.exit);
  return builder.CreateICmp(CmpInst::getInversePredicate(exit.goes_on),
                            last_position(builder, exit, plan.length, plan.preheader), exit.limit);
}

std::pair<BasicBlock*, BasicBlock*> copy_for_one_strip(const Loop& loop, Value* fits) {
  BasicBlock* header = loop.getHeader();
  BasicBlock* preheader = loop.getLoopPreheader();
  ValueToValueMapTy copy_of;
  SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : loop.blocks()) {
    copies.push_back(CloneBasicBlock(block, copy_of, ".once", header->getParent()));
    copies.back()->moveBefore(header);
    copy_of[block] = copies.back();
  }
  remapInstructionsInBlocks(copies, copy_of);
  for (const auto& [block, copy] : zip(loop.blocks(), copies)) {
    for (BasicBlock* exit : successors(block)) {
      if (loop.contains(exit)) continue;
      for (PHINode& phi : exit->phis()) {
        Value* value = phi.getIncomingValueForBlock(block);
        Value* copied = copy_of.lookup(value);
        phi.addIncoming(copied != nullptr ? copied : value, copy);
      }
    }
  }
  auto* copied_header = cast<BasicBlock>(copy_of[header]);
  Instruction* entering = preheader->getTerminator();
  IRBuilder<> builder(entering);
  // It may be poison if the loop leaves before it reaches its latch.
  builder.CreateCondBr(builder.CreateFreeze(fits), copied_header, header,
                       MDBuilder(header->getContext()).createBranchWeights(15, 1));
  entering->eraseFromParent();
  return {cast<BasicBlock>(copy_of[loop.getLoopLatch()]), copied_header};
}

}  // namespace heddle::safepoint
