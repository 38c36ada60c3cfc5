// Proves loops short, and chooses those to strip-mine.
#include "safepoint/loops.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "safepoint/markers.h"
#include "safepoint/strips.h"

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

class LoopBounder {
 public:
  LoopBounder(Function& function, TargetLibraryInfo& library, LoopSelection selection)
      : function_(function),
        library_(library),
        selection_(selection),
        dominators_(function),
        loops_(dominators_),
        assumptions_(function),
        evolution_(function, library, assumptions_, dominators_, loops_) {}

  ShortLoops run() {
    const auto outermost_first = loops_.getLoopsInPreorder();
    if (selection_ == LoopSelection::kAll) find_rare_loops(outermost_first);
    for (Loop* loop : reverse(outermost_first)) work_[loop] = bound(*loop);
    // The rewriting comes last because it outdates the analyses.
    for (const auto& [loop, fits] : to_copy_) formLCSSA(*loop, dominators_, &loops_, nullptr);
    for (const auto& [loop, fits] : to_copy_) {
      short_loops_.back_edges.insert(copy_for_one_strip(*loop, fits));
    }
    for (const auto& [plan, handler] : plans_) strip_mine(plan, handler);
    return std::move(short_loops_);
  }

 private:
  // Returns the most work that `loop` does if it is short as it stands, and otherwise kUnbounded.
  uint64_t bound(Loop& loop) {
    if (getBooleanLoopAttribute(&loop, kShortLoopTag)) {
      record_short(loop);
      return kWorkBudget;
    }
    const uint64_t work = work_outside_long_loops(loop);
    if (work > kWorkBudget) return kUnbounded;
    if (any_of(loop, [&](const Loop* inner) { return is_long(inner); })) {
      if (work <= kMostWorkToStripMine) strip_mine_around_rare_loops(loop, work);
      return kUnbounded;
    }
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
      try_strips(loop, work, markers);
    }
    return kUnbounded;
  }

  bool is_long(const Loop* loop) const { return work_.lookup(loop) == kUnbounded; }

  uint64_t work_outside_long_loops(Loop& loop) {
    uint64_t work = 0;
    for (const Loop* inner : loop) work += is_long(inner) ? 0 : work_.lookup(inner);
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

  bool try_strips(Loop& loop, uint64_t work, ArrayRef<CallBase*> markers) {
    const uint64_t length = bit_floor(kWorkBudget / work);
    const auto plan = plan_strips(loop, length, evolution_, [&] { return make_preheader(loop); });
    if (!plan) return false;
    remark(loop.getHeader()->front(), "StripMined",
           "strip-mined: the loop polls once in " + Twine(length) + " iterations");
    plans_.emplace_back(*plan, markers.empty() ? nullptr : marker_handler(*markers.front()));
    if (!markers.empty()) vacate(loop, markers);
    record_short(loop);
    // An inner loop is entered often and may be brief, so a brief run is spared the strips' set-up.
    if (selection_ == LoopSelection::kAll && loop.isInnermost() && !loop.isOutermost() &&
        loop.isSafeToClone()) {
      to_copy_.emplace_back(&loop, ends_within_one_strip(*plan));
    }
    return true;
  }

  // Finds the loops whose inner ones, all together, are likely entered in under half of their
  // iterations. It runs first, since the frequencies know nothing of new preheaders.
  void find_rare_loops(ArrayRef<Loop*> loops) {
    const auto may_gain = [](const Loop* l) {
      return !l->isInnermost() && markers_within(*l).empty();
    };
    if (none_of(loops, may_gain)) return;
    const BranchProbabilityInfo odds(function_, loops_, &library_, &dominators_);
    const BlockFrequencyInfo frequencies(function_, odds, loops_);
    for (const Loop* loop : loops) {
      BlockFrequency entries;
      for (const Loop* inner : *loop) {
        for (const BasicBlock* from : predecessors(inner->getHeader())) {
          if (inner->contains(from)) continue;
          entries +=
              frequencies.getBlockFreq(from) * odds.getEdgeProbability(from, inner->getHeader());
        }
      }
      if (entries + entries < frequencies.getBlockFreq(loop->getHeader())) {
        with_rare_loops_.insert(loop);
      }
    }
  }

  // If each long inner loop polls on entry, only the rest of an iteration counts towards a strip.
  // A marker that was there before may have a handler, which a new one elsewhere cannot be given.
  void strip_mine_around_rare_loops(Loop& loop, uint64_t work) {
    if (!with_rare_loops_.contains(&loop) || !markers_within(loop).empty()) return;
    SmallVector<Loop*> long_loops;
    copy_if(loop, std::back_inserter(long_loops), [&](const Loop* l) { return is_long(l); });
    if (!all_of(long_loops, [&](Loop* inner) { return make_preheader(*inner); }) ||
        !try_strips(loop, work, {})) {
      return;
    }
    for (const Loop* inner : long_loops) {
      short_loops_.relied_on.insert(
          insert_marker(MarkerKind::kCycle, nullptr, inner->getLoopPreheader()->getTerminator()));
    }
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

  Function& function_;
  TargetLibraryInfo& library_;
  LoopSelection selection_;
  DominatorTree dominators_;
  LoopInfo loops_;
  AssumptionCache assumptions_;
  ScalarEvolution evolution_;
  DenseMap<const Loop*, uint64_t> work_;
  SmallPtrSet<const Loop*, 4> with_rare_loops_;
  SmallVector<std::pair<Loop*, Value*>> to_copy_;    // With whether one strip is enough.
  SmallVector<std::pair<StripPlan, Value*>> plans_;  // With the handler of each.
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
