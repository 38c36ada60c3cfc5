// What a scenario sees of the checker. docs/testing.md says what is explored.
//
// A scenario runs on a simulated machine, whose memory is put back before each execution. So it
// keeps its data on stacks, in globals or in the runtime's memory, and never uses `new`.
#pragma once

#include <cstddef>
#include <utility>

namespace heddle::checker {

struct Scenario {
  // `body` must call `begin` and then `end`, and each outcome below `outcomes` must come up.
  Scenario(const char* name, unsigned bound, unsigned outcomes, void (*body)())
      : name(name), bound(bound), outcomes(outcomes), body(body), next(std::exchange(all, this)) {}

  static inline const Scenario* all = nullptr;

  const char* name;
  unsigned bound;  // The most deviations in one execution.
  unsigned outcomes;
  void (*body)();
  const Scenario* next;
};

// What came before runs once, on the default schedule, and happens before all that follows.
void begin();
[[noreturn]] void end(unsigned outcome = 0);

[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);

inline void require(bool condition, const char* otherwise) {
  if (!condition) fail("%s", otherwise);
}

// Atomic loads from this one range are not steps. For a table that does not change any more.
void treat_as_constant(const void* start, size_t size);

}  // namespace heddle::checker
