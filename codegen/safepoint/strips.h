// Cuts a loop into strips: an inner loop of bounded length, inside a new one that polls.
//
//   preheader:  goto strip
//   strip:      decide where this strip stops
//   header:     ...
//   latch:      if not there yet goto header
//   strip.end:  if the loop is finished goto exit
//   strip.poll: poll; goto strip
//
// So a loop that ends within one strip never polls. Exits other than the latch stay as they are.
#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/Instructions.h>

#include <optional>
#include <variant>

namespace heddle::safepoint {

/// The latch goes back a number of times that is known on entry. A new counter ends each strip.
struct CountedExit {
  llvm::Value* back_edges;  ///< An i64.
};

/// The latch goes back while `position` is short of `limit`, and `position` moves by a step that
/// the loop does not change. A nearer limit ends each strip, so an iteration costs what it did.
struct StridedExit {
  llvm::Value* position;
  llvm::CmpInst::Predicate goes_on;
  llvm::Value* limit;
  llvm::PHINode* variable;  ///< In the header. It moves in step with `position`.
  llvm::Value* lead;        ///< From `variable` to `position` in one iteration.
  llvm::Value* step;
};

struct StripPlan {
  llvm::BasicBlock* preheader;
  llvm::BasicBlock* header;
  llvm::BasicBlock* latch;
  std::variant<CountedExit, StridedExit> exit;
  uint64_t length;
};

/// Plans strips of at most `length` iterations, if the latch is an exit of either kind. Planning
/// may add instructions, but the analyses stay valid. `make_preheader` may fail.
std::optional<StripPlan> plan_strips(llvm::Loop& loop, uint64_t length,
                                     llvm::ScalarEvolution& evolution,
                                     llvm::function_ref<bool()> make_preheader);

/// Carries out a plan. This outdates the analyses, but not the plans for other loops.
void strip_mine(const StripPlan& plan, llvm::Value* handler);

/// Computes in the preheader whether the loop needs no second strip.
llvm::Value* ends_within_one_strip(const StripPlan& plan);

/// Copies an innermost loop that is in LCSSA form, and makes its preheader enter the copy if
/// `fits`. Returns the copy's back edge. It comes before strip_mine, and likewise outdates the
/// analyses.
std::pair<llvm::BasicBlock*, llvm::BasicBlock*> copy_for_one_strip(const llvm::Loop& loop,
                                                                   llvm::Value* fits);

}  // namespace heddle::safepoint
