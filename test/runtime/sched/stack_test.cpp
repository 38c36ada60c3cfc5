// The stacks of threads: overflow, and how many there can be.
#include <algorithm>
#include <atomic>
#include <string>
#include <vector>

#include "context/stack.h"
#include "platform/sanitizers.h"
#include "support/death.h"
#include "support/green.h"

using namespace heddle::test;

namespace {

// The frame cannot be optimised away, and the depth is too great for any stack.
[[gnu::noinline]] size_t recurse(size_t depth, bool polls, hd_poll_handler handler) {
  volatile char frame[200];
  frame[0] = 1;
  if (polls) hd_poll(handler);
  return depth == SIZE_MAX ? 0 : recurse(depth + 1, polls, handler) + frame[0];
}

}  // namespace

TEST_CASE("a stack overflow can be handled again and again", "[sched]") {
  run({.workers = 1}, [] {
    int overflows = 0;
    const hd_poll_handler unwind = [](hd_poll_event event) {
      hd_poll(nullptr);  // The handler has room for code that polls.
      throw hd_poll_event{event};
    };
    const auto overflow_thrice = [&] {
      for (int i = 0; i < 3; ++i) {
        try {
          recurse(0, true, unwind);
        } catch (hd_poll_event event) {
          if (event == HD_POLL_STACK_OVERFLOW) ++overflows;
        }
      }
    };
    overflow_thrice();
    join(spawn(overflow_thrice, {.stack_size = 1}));
    CHECK(overflows == 6);
  });
}

TEST_CASE("a stack overflow with no handler is a clear fatal error", "[sched][death]") {
  const bool polls = GENERATE(true, false);
  const bool old_kernel = GENERATE(false, true);
  const std::string message = last_words([=] {
    heddle::context::use_mprotect_guards(old_kernel);
    run({}, [=] { recurse(0, polls, nullptr); });
  });
  CHECK(message.starts_with("heddle: fatal error: stack overflow in a green thread"));
}

// ThreadSanitizer makes mappings of its own for each stack, and runs out of them first.
#ifndef HEDDLE_THREAD_SANITIZER
TEST_CASE("without guard regions, stacks still outnumber the limit on mappings", "[sched][many]") {
  heddle::context::use_mprotect_guards(true);
  run({.workers = 2}, [] {
    constexpr size_t kThreads = 70'000;
    Gate gate;
    std::atomic<size_t> started = 0;
    const std::vector<hd_thread> threads = spawn_many(kThreads, [&] {
      if (++started == kThreads) gate.open();
      gate.wait();
    });
    std::ranges::for_each(threads, join);
    CHECK(started == kThreads);
  });
  heddle::context::use_mprotect_guards(false);
}
#endif
