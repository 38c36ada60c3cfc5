#include <algorithm>
#include <atomic>
#include <vector>

#include "support/green.h"

using namespace heddle::test;

namespace {

hd_type bytes{};

uintptr_t resume(hd_fiber* fiber, uintptr_t value = 0) {
  void* received = nullptr;
  return hd_fiber_resume(fiber, word(value), &received) == HD_OK ? number(received) : UINTPTR_MAX;
}

// Yields the running sum of what it is sent, until it is sent 0. It keeps the sum in an object that
// it replaces every time, and that only its stack refers to.
void* accumulate(void* value) {
  auto* sum = static_cast<uintptr_t*>(hd_alloc(&bytes, sizeof(uintptr_t)));
  while (value != nullptr) {
    auto* next = static_cast<uintptr_t*>(hd_alloc(&bytes, sizeof(uintptr_t)));
    *next = *sum + number(value);
    sum = next;
    hd_yield();
    hd_fiber_yield(word(*sum), &value);
  }
  return word(*sum * 1000);
}

}  // namespace

TEST_CASE("fibers exchange values, migrate with their thread and survive collections", "[fiber]") {
  run({.workers = any_worker_count(), .gc_stress = 40, .gc_verify = 1}, [] {
    std::atomic<int> right = 0;
    const auto threads = spawn_many(4, [&] {
      hd_fiber* fibers[] = {hd_fiber_create(nullptr, accumulate),
                            hd_fiber_create(nullptr, accumulate)};
      for (uintptr_t i = 1; i <= 100; ++i) {
        if (resume(fibers[0], 1) != i || resume(fibers[1], 2) != 2 * i) return;
      }
      if (resume(fibers[0]) == 100'000 && hd_fiber_ended(fibers[0])) ++right;
    });
    std::ranges::for_each(threads, join);
    CHECK(right == 4);
  });
}

TEST_CASE("a fiber refuses other threads and a life after its end", "[fiber]") {
  run({.workers = any_worker_count()}, [] {
    CHECK(hd_fiber_yield(nullptr, nullptr) == HD_INVALID);
    hd_fiber* fiber = hd_fiber_create(nullptr, accumulate);
    hd_status from_stranger = HD_OK;
    join(spawn([&] { from_stranger = hd_fiber_resume(fiber, nullptr, nullptr); }));
    CHECK(from_stranger == HD_INVALID);
    CHECK(resume(fiber) == 0);
    CHECK(hd_fiber_transfer(fiber, nullptr, nullptr) == HD_STALE);
  });
}

TEST_CASE("each fiber has its own slot, and ends into its successor", "[fiber]") {
  run({.workers = 1}, [] {
    const hd_fiber_options options{.size = sizeof options, .local = word(2)};
    const hd_entry inner = [](void* successor) {
      hd_fiber_set_successor(static_cast<hd_fiber*>(successor));
      return hd_local();
    };
    const hd_entry outer = [](void* other) {
      void* received = nullptr;
      hd_set_local(word(30));
      hd_fiber_transfer(static_cast<hd_fiber*>(other), hd_fiber_current(), &received);
      return word(number(received) + number(hd_local()));
    };
    hd_set_local(word(1));
    CHECK(resume(hd_fiber_create(nullptr, outer), number(hd_fiber_create(&options, inner))) == 32);
    CHECK(number(hd_local()) == 1);
  });
}

TEST_CASE("abandoned fibers give their stacks back", "[fiber]") {
  run({.workers = 1}, [] {
    std::vector<void*> stacks;
    const hd_entry show_stack = [](void*) {
      void* low = nullptr;
      void* high = nullptr;
      hd_stack_bounds(&low, &high);
      hd_fiber_yield(low, nullptr);
      return low;
    };
    constexpr size_t kFibers = 2'000;
    for (size_t i = 0; i < kFibers; ++i) {
      stacks.push_back(word(resume(hd_fiber_create(nullptr, show_stack))));
      if (i % 100 == 0) hd_gc_collect(HD_COLLECT_MINOR);
    }
    std::ranges::sort(stacks);
    CHECK(std::unique(stacks.begin(), stacks.end()) - stacks.begin() < ptrdiff_t{kFibers / 4});
  });
}
