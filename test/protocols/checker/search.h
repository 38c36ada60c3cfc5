// Runs a scenario under every schedule that has up to so many deviations from the default.
#pragma once

#include <cstdint>
#include <vector>

#include "checker/machine.h"

namespace heddle::checker {

struct Deviation {
  unsigned point;  // How many choices come before it.
  unsigned choice;
  uint64_t fingerprint = 0;  // Of the state in which it was found, or 0.
};

using Schedule = std::vector<Deviation>;

// The machine must have begun, and the snapshot must have been taken.
class Search {
 public:
  // False as soon as an execution fails; `schedule` is then that one's.
  bool explore(unsigned bound);
  bool replay(Schedule schedule);

  const Schedule& schedule() const { return schedule_; }
  uint64_t executions() const { return executions_; }
  bool reached(unsigned outcome) const { return (outcomes_ >> outcome & 1) != 0; }

 private:
  bool explore_extensions(unsigned budget);
  bool execute(unsigned budget, Schedule& extensions);
  bool is_new(uint64_t fingerprint, unsigned budget);

  Schedule schedule_;
  std::vector<uint64_t> visited_;  // A cache: a state that it forgets is explored again.
  uint64_t executions_ = 0;
  uint64_t outcomes_ = 0;
};

}  // namespace heddle::checker
