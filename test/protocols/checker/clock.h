// Vector clocks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "checker/machine.h"

namespace heddle::checker {

// A thread's time advances with each of its atomic operations.
using Time = int16_t;
constexpr Time kNever = INT16_MAX;

// One lane for each thread, and one for the order of sequentially consistent operations.
struct Clock : std::array<Time, kMaxThreads + 1> {
  void join(const Clock& other) {
    for (size_t lane = 0; lane < size(); ++lane)
      (*this)[lane] = std::max((*this)[lane], other[lane]);
  }
};

constexpr unsigned kTotalOrderLane = kMaxThreads;

}  // namespace heddle::checker
