// How a seed orders the ready threads. The seed chooses the strategy and all of its parameters.
//
// Both count only contested steps, those at which another thread is ready, so what a program does
// before its second thread starts uses up nothing.
#pragma once

#include <cstdint>

#include "platform/allocator.h"
#include "sched/policy.h"

namespace heddle::sched {

// SplitMix64.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  uint64_t next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }
  uint64_t below(uint64_t bound) { return next() % bound; }
  uint64_t between(uint64_t least, uint64_t most) { return least + below(most - least + 1); }

 private:
  uint64_t state_;
};

// Not thread-safe.
class Strategy {
 public:
  Strategy(const Strategy&) = delete;
  virtual ~Strategy() = default;

  virtual void admit(const Thread& /*thread*/) {}
  // Returns whether the running thread should give way to it at its next step.
  virtual bool add(Thread& thread, Arrival how) = 0;
  // Removes the thread to run next. There is one.
  virtual Thread& take() = 0;
  // How many contested steps are left until the next change point, at which the running thread is
  // preempted. Asked at the start, and then at each change point.
  virtual uint64_t steps_to_next_change() = 0;
  // The running thread has reached a change point or the end of a slice.
  virtual void demote(const Thread& /*thread*/) {}
  // In a forked child.
  virtual void forget_ready_threads() = 0;

 protected:
  Strategy() = default;
};

// For platform::destroy. Null if memory ran out.
Strategy* create_strategy(uint64_t seed);

}  // namespace heddle::sched
