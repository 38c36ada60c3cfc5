// Runs tests under seeds.
#pragma once

#include "support/green.h"

namespace heddle::test {

// `run`, repeated with each worker count and then under seeds of both strategies.
inline void run_on_any_scheduler(hd_options options, Body body) {
  constexpr uint64_t kWorkerCounts[] = {1, 2, 8};
  constexpr uint64_t kSeeds = 6;
  const uint64_t choice = GENERATE(range(uint64_t{0}, std::size(kWorkerCounts) + kSeeds));
  if (choice < std::size(kWorkerCounts)) {
    options.workers = kWorkerCounts[choice];
  } else {
    options.seed = choice;
  }
  CAPTURE(options.workers, options.seed);
  run(options, std::move(body));
}

}  // namespace heddle::test
