// The frames of threads.
#include <algorithm>
#include <vector>

#include "support/seeds.h"

using namespace heddle::test;

TEST_CASE("a backtrace shows the frames of a parked thread and of the caller", "[diag]") {
  run_on_any_scheduler({}, [] {
    Gate gate;
    void* inside_caller = nullptr;
    const auto wait = [&]() __attribute__((noinline)) {
      inside_caller = __builtin_return_address(0);
      gate.wait();
      asm volatile("");
    };
    const hd_thread thread = spawn([&] {
      wait();
      asm volatile("");
    });
    until_waiting(thread);
    std::vector<void*> frames(64);
    frames.resize(hd_backtrace(thread, frames.data(), frames.size()));
    CHECK(std::ranges::count(frames, inside_caller) == 1);
    gate.open();
    join(thread);

    frames.resize(64);
    CHECK(hd_backtrace(thread, frames.data(), frames.size()) == 0);
    frames.resize(hd_backtrace(hd_self(), frames.data(), frames.size()));
    CHECK(std::ranges::count(frames, __builtin_return_address(0)) == 1);
  });
}
