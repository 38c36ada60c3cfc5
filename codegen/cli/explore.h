// `heddle explore`: runs one compiled program under many seeds, each in a process of its own.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace heddle::cli {

struct Exploration {
  uint64_t runs = 1000;
  uint64_t first_seed = 1;
  int timeout_seconds = 10;  // of each run, in real time
};

// Makes the runtime of this process, once it starts, use the seed.
void set_seed(uint64_t seed);

// Calls `run_program` in a new child for each seed, until a run fails. It then shows that run's
// output and how to replay it, and returns false. `arguments` are the program's file and its ARGV.
bool explore(const Exploration& plan, const std::vector<std::string>& arguments,
             const std::function<void()>& run_program);

}  // namespace heddle::cli
