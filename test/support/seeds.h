// Runs tests under seeds.
#pragma once

#include <tuple>
#include <utility>

#include "support/green.h"

namespace heddle::test {

// `run`, repeated with each worker count and then under seeds of both strategies.
inline void run_on_any_scheduler(hd_options options, Body body) {
  using Scheduler = std::pair<uint64_t, uint64_t>;
  std::tie(options.workers, options.seed) = GENERATE(
      values<Scheduler>({{1, 0}, {2, 0}, {8, 0}, {1, 1}, {1, 2}, {1, 3}, {1, 4}, {1, 5}, {1, 6}}));
  CAPTURE(options.workers, options.seed);
  run(options, std::move(body));
}

}  // namespace heddle::test
