#include "checker/search.h"

#include <cstdio>
#include <cstdlib>

#include "checker/memory_model.h"
#include "checker/snapshot.h"
#include "checker/trace.h"

namespace heddle::checker {

bool Search::explore(unsigned bound) {
  visited_.assign(size_t{1} << (bound < 2 ? 16 : 21), 0);
  executions_ = 0;
  return explore_extensions(bound);
}

bool Search::replay(Schedule schedule) {
  schedule_ = std::move(schedule);
  return explore(0);
}

bool Search::explore_extensions(unsigned budget) {
  Schedule extensions;
  if (!execute(budget, extensions)) return false;
  for (const Deviation& deviation : extensions) {
    schedule_.push_back(deviation);
    if (!explore_extensions(budget - 1)) return false;
    schedule_.pop_back();
  }
  return true;
}

// Follows the schedule and then the defaults, and lists the deviations that could come next. It
// stops at a state that another execution has reached with as many deviations to spare.
bool Search::execute(unsigned budget, Schedule& extensions) {
  snapshot::restore();
  memory_model::reset();
  trace::clear();
  ++executions_;
  auto next = schedule_.begin();
  Stop stop = machine::resume(0);
  for (unsigned point = 0; stop.kind == Stop::Kind::kChoice; ++point) {
    unsigned choice = 0;
    if (next == schedule_.end()) {
      if (!is_new(stop.fingerprint, budget)) return true;
      for (unsigned other = 1; other < stop.number && budget > 0; ++other) {
        extensions.push_back({point, other, stop.fingerprint});
      }
    } else if (next->point == point) {
      if (next->choice >= stop.number ||
          (next->fingerprint != 0 && next->fingerprint != stop.fingerprint)) {
        break;
      }
      choice = next++->choice;
    }
    stop = machine::resume(choice);
  }
  if (next != schedule_.end()) {
    std::fprintf(stderr, "the schedule does not fit: the code has changed, or is not repeatable\n");
    std::exit(2);
  }
  if (stop.kind == Stop::Kind::kEnded) outcomes_ |= uint64_t{1} << stop.number;
  return stop.kind == Stop::Kind::kEnded;
}

bool Search::is_new(uint64_t fingerprint, unsigned budget) {
  constexpr uint64_t kBudgetBits = 0xF;
  // With no deviation left there is little to save, and a look at every fourth state is enough.
  if (budget == 0 && fingerprint >> 62 != 0) return true;
  uint64_t& entry = visited_[(fingerprint >> 4) & (visited_.size() - 1)];
  const uint64_t key = fingerprint & ~kBudgetBits;
  if ((entry & ~kBudgetBits) == key && (entry & kBudgetBits) >= budget) return false;
  entry = key | budget;
  return true;
}

}  // namespace heddle::checker
