// Proves loops short, and strip-mines counted ones.
#include "safepoint/loops.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "safepoint/markers.h"

namespace heddle::safepoint {

using namespace llvm;

namespace {

// The most work between two polls that leaving polls out of a loop may cause.
constexpr uint64_t kWorkBudget = 32768;
// An iteration with more work than this does not notice a poll.
constexpr uint64_t kMostWorkToStripMine = 256;
constexpr uint64_t kUnbounded = kWorkBudget + 1;
// Loop metadata that outlives vectorising and unrolling, which can hide the proof.
constexpr const char* kShortLoopTag = "heddle.loop.short";

uint64_t work_of(const Instruction& instruction) {
  if (isa<PHINode>(instruction) || instruction.isDebugOrPseudoInst()) return 0;
  if (const auto* memory = dyn_cast<MemIntrinsic>(&instruction)) {
    const auto* length = dyn_cast<ConstantInt>(memory->getLength());
    return length ? 1 + length->getLimitedValue(kUnbounded * 8) / 8 : kUnbounded;
  }
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr || isa<IntrinsicInst>(call) || is_call_to(*call, "hd_store")) return 1;
  if (call->isInlineAsm()) {
    // Assembly with side effects may wait, or be a poll of the program's own.
    return call->mayHaveSideEffects() ? kMostWorkToStripMine + 1 : 1;
  }
  return marker_kind(*call) == MarkerKind::kCycle ? 1 : kUnbounded;
}

// A counted loop, ready to be cut into strips.
struct StripPlan {
  BasicBlock* preheader;
  BasicBlock* header;
  BasicBlock* latch;
  Value* back_edge_count;  // An i64: how often the latch goes back before it exits.
  uint64_t length;
  Value* handler;
};

// Turns `preheader -> header ... latch -> exit` into
//
//   strip:      left = phi(back_edge_count, left - length); last = min(left, length - 1)
//   header:     index = phi(0, index + 1) ...
//   latch:      if index != last goto header
//   strip.end:  if left < length goto exit
//   strip.poll: poll; goto strip
//
// so a loop that ends within one strip never polls. Other exits stay as they are.
void strip_mine(const StripPlan& plan) {
  Function* function = plan.header->getParent();
  LLVMContext& context = function->getContext();
  auto* branch = cast<BranchInst>(plan.latch->getTerminator());
  const bool exits_if_true = branch->getSuccessor(0) != plan.header;
  BasicBlock* exit = branch->getSuccessor(exits_if_true ? 0 : 1);
  auto* strip = BasicBlock::Create(context, "strip", function, plan.header);
  auto* strip_end = BasicBlock::Create(context, "strip.end", function, plan.latch->getNextNode());
  auto* strip_poll = BasicBlock::Create(context, "strip.poll", function, strip_end->getNextNode());

  IRBuilder<> builder(strip);
  builder.SetCurrentDebugLocation(branch->getDebugLoc());
  plan.preheader->getTerminator()->replaceSuccessorWith(plan.header, strip);
  for (PHINode& inner : plan.header->phis()) {
    PHINode* outer = builder.CreatePHI(inner.getType(), 2, inner.getName() + ".strip");
    const int entering = inner.getBasicBlockIndex(plan.preheader);
    outer->addIncoming(inner.getIncomingValue(entering), plan.preheader);
    outer->addIncoming(inner.getIncomingValueForBlock(plan.latch), strip_poll);
    inner.setIncomingBlock(entering, strip);
    inner.setIncomingValue(entering, outer);
  }
  PHINode* left = builder.CreatePHI(builder.getInt64Ty(), 2, "strip.left");
  Value* last =
      builder.CreateBinaryIntrinsic(Intrinsic::umin, left, builder.getInt64(plan.length - 1));
  builder.CreateBr(plan.header);

  builder.SetInsertPoint(plan.header, plan.header->begin());
  PHINode* index = builder.CreatePHI(builder.getInt64Ty(), 2, "strip.index");
  builder.SetInsertPoint(branch);
  index->addIncoming(builder.getInt64(0), strip);
  index->addIncoming(builder.CreateAdd(index, builder.getInt64(1), "", true, true), plan.latch);
  Value* old_condition = branch->getCondition();
  branch->setCondition(
      builder.CreateICmp(exits_if_true ? CmpInst::ICMP_EQ : CmpInst::ICMP_NE, index, last));
  branch->replaceSuccessorWith(exit, strip_end);
  exit->replacePhiUsesWith(plan.latch, strip_end);
  RecursivelyDeleteTriviallyDeadInstructions(old_condition);

  builder.SetInsertPoint(strip_end);
  builder.CreateCondBr(builder.CreateICmpULT(left, builder.getInt64(plan.length)), exit, strip_poll,
                       MDBuilder(context).createBranchWeights(15, 1));

  builder.SetInsertPoint(strip_poll);
  left->addIncoming(plan.back_edge_count, plan.preheader);
  left->addIncoming(builder.CreateNUWSub(left, builder.getInt64(plan.length)), strip_poll);
  insert_marker(MarkerKind::kCycle, plan.handler, builder.CreateBr(strip));
}

class LoopBounder {
 public:
  LoopBounder(Function& function, TargetLibraryInfo& library, LoopSelection selection)
      : selection_(selection),
        dominators_(function),
        loops_(dominators_),
        assumptions_(function),
        evolution_(function, library, assumptions_, dominators_, loops_) {}

  ShortLoops run() {
    const auto outermost_first = loops_.getLoopsInPreorder();
    for (Loop* loop : reverse(outermost_first)) work_[loop] = bound(*loop);
    // The rewriting comes last because it outdates the analyses. No two plans are nested.
    for (const StripPlan& plan : plans_) strip_mine(plan);
    return std::move(short_loops_);
  }

 private:
  // Returns the most work that `loop` does if it is short as it stands, and otherwise kUnbounded.
  uint64_t bound(Loop& loop) {
    if (getBooleanLoopAttribute(&loop, kShortLoopTag)) {
      record_short(loop);
      return kWorkBudget;
    }
    const uint64_t work = iteration_work(loop);
    if (work > kWorkBudget) return kUnbounded;
    const SmallVector<CallBase*> markers = markers_within(loop);
    const bool selected = selection_ == LoopSelection::kAll || !markers.empty();
    const bool markers_can_move = all_of(markers, IsaPred<CallInst>);

    const uint64_t trips = evolution_.getSmallConstantMaxTripCount(&loop);
    if (trips != 0 && trips * work <= kWorkBudget) {
      if (selected) {
        remark(loop.getHeader()->front(), "ShortLoop",
               "no poll: the loop runs at most " + Twine(trips) + " times");
        if (!markers.empty() && markers_can_move && make_preheader(loop)) vacate(loop, markers);
        record_short(loop);
      }
      return trips * work;
    }
    if (selected && markers_can_move && work <= kMostWorkToStripMine) {
      plan_strips(loop, bit_floor(kWorkBudget / work), markers);
    }
    return kUnbounded;
  }

  uint64_t iteration_work(Loop& loop) {
    uint64_t work = 0;
    for (const Loop* inner : loop) work += work_.lookup(inner);
    for (const BasicBlock* block : loop.blocks()) {
      if (work > kWorkBudget) return kUnbounded;
      if (loops_.getLoopFor(block) != &loop) continue;
      for (const Instruction& instruction : *block) work += work_of(instruction);
    }
    LoopBlocksRPO order(&loop);
    order.perform(&loops_);
    return containsIrreducibleCFG<const BasicBlock*>(order, loops_) ? kUnbounded : work;
  }

  static SmallVector<CallBase*> markers_within(const Loop& loop) {
    SmallVector<CallBase*> markers;
    for (BasicBlock* block : loop.blocks()) {
      for (Instruction& instruction : *block) {
        if (marker_kind(instruction)) markers.push_back(cast<CallBase>(&instruction));
      }
    }
    return markers;
  }

  bool make_preheader(Loop& loop) {
    return loop.getLoopPreheader() != nullptr ||
           InsertPreheaderForLoop(&loop, &dominators_, &loops_, nullptr, false) != nullptr;
  }

  void plan_strips(Loop& loop, uint64_t length, ArrayRef<CallBase*> markers) {
    BasicBlock* latch = loop.getLoopLatch();
    if (latch == nullptr || !loop.isLoopExiting(latch) || !isa<BranchInst>(latch->back())) return;
    const SCEV* count = evolution_.getExitCount(&loop, latch);
    if (isa<SCEVCouldNotCompute>(count) || !count->getType()->isIntegerTy() ||
        count->getType()->getIntegerBitWidth() > 64 || !make_preheader(loop)) {
      return;
    }
    Instruction* entering = loop.getLoopPreheader()->getTerminator();
    count = evolution_.getNoopOrZeroExtend(count, Type::getInt64Ty(latch->getContext()));
#if LLVM_VERSION_MAJOR >= 22
    SCEVExpander expander(evolution_, "strip", /*PreserveLCSSA=*/false);
#else
    SCEVExpander expander(evolution_, latch->getDataLayout(), "strip", /*PreserveLCSSA=*/false);
#endif
    if (!expander.isSafeToExpandAt(count, entering)) return;

    remark(loop.getHeader()->front(), "StripMined",
           "strip-mined: the loop polls once in " + Twine(length) + " iterations");
    plans_.push_back({loop.getLoopPreheader(), loop.getHeader(), latch,
                      expander.expandCodeFor(count, count->getType(), entering), length,
                      markers.empty() ? nullptr : marker_handler(*markers.front())});
    if (!markers.empty()) vacate(loop, markers);
    record_short(loop);
  }

  // An enclosing cycle may have relied on these markers, so one stays behind in the preheader.
  void vacate(Loop& loop, ArrayRef<CallBase*> markers) {
    insert_marker(MarkerKind::kCycle, marker_handler(*markers.front()),
                  loop.getLoopPreheader()->getTerminator());
    for (CallBase* marker : markers) erase_call(*marker);
  }

  void record_short(Loop& loop) {
    if (selection_ == LoopSelection::kMarked) addStringMetadataToLoop(&loop, kShortLoopTag, 1);
    SmallVector<BasicBlock*> latches;
    loop.getLoopLatches(latches);
    for (BasicBlock* latch : latches) short_loops_.back_edges.insert({latch, loop.getHeader()});
  }

  LoopSelection selection_;
  DominatorTree dominators_;
  LoopInfo loops_;
  AssumptionCache assumptions_;
  ScalarEvolution evolution_;
  DenseMap<const Loop*, uint64_t> work_;
  SmallVector<StripPlan> plans_;
  ShortLoops short_loops_;
};

}  // namespace

ShortLoops bound_loops(Function& function, FunctionAnalysisManager& analyses,
                       LoopSelection selection) {
  if (function.hasOptNone()) return {};
  return LoopBounder(function, analyses.getResult<TargetLibraryAnalysis>(function), selection)
      .run();
}

}  // namespace heddle::safepoint
