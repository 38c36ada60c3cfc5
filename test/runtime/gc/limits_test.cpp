#include "heddle/limits.h"

#include <algorithm>
#include <atomic>

#include "support/death.h"
#include "support/host.h"
#include "support/objects.h"

using namespace heddle::test;

namespace {

constexpr hd_interrupts kOverrun = 1 << 4;

// Allocates objects of several sizes until it is interrupted. Returns the bytes before the last.
size_t allocate_until_overrun() {
  for (size_t bytes = 0, i = 0;; ++i) {
    const size_t size = HD_GRANULE * (1 + i % 8);
    hd_alloc_inline(&bytes_type, size);
    if (hd_interrupt_pending() == kOverrun) return bytes;
    bytes += size;
    if (i % 1'000 == 0) hd_yield();
  }
}

bool is_just_under(size_t bytes, size_t budget) {
  return bytes <= budget && bytes + size_t{8} * HD_GRANULE > budget;
}

constinit std::vector<size_t>* lows = nullptr;

[[gnu::noinline]] void descend_to(size_t headroom) {
  volatile char frame[200] = {};
  hd_poll(nullptr);
  if (hd_stack_headroom() > headroom) descend_to(headroom);
  frame[0] = frame[1];
}

}  // namespace

TEST_CASE("an allocation limit is exact, whoever else shares the worker", "[limits]") {
  const size_t budget = GENERATE(0, 1'000, 3'000'000);
  run({.workers = any_worker_count(), .slice_us = 100, .gc_verify = 1}, [=] {
    std::atomic<bool> done = false;
    std::atomic<bool> bystander_interrupted = false;
    const auto bystanders = spawn_many(3, [&] {
      while (!done) {
        make_list(500);
        hd_alloc_inline(&bytes_type, 32);
        hd_yield();
      }
      if (hd_interrupt_pending() != 0) bystander_interrupted = true;
    });
    constexpr size_t kGrace = 50'000;
    CHECK(hd_set_allocation_limit(budget, kGrace, kOverrun) == HD_OK);
    CHECK(is_just_under(allocate_until_overrun(), budget));

    make_garbage(2 * kGrace);  // The grace does not start until the interrupt is taken.
    CHECK(hd_interrupt_take(kOverrun) == kOverrun);
    CHECK(hd_get_allocation_limit().remaining == kGrace);
    CHECK(is_just_under(allocate_until_overrun(), kGrace));
    CHECK(hd_get_allocation_limit().overruns == 2);

    hd_interrupt_take(kOverrun);
    hd_set_allocation_limit(HD_NO_ALLOCATION_LIMIT, 0, 0);
    make_garbage(2 * kGrace);
    CHECK(hd_interrupt_pending() == 0);
    CHECK(hd_get_allocation_limit().remaining == HD_NO_ALLOCATION_LIMIT);
    done = true;
    std::ranges::for_each(bystanders, join);
    CHECK_FALSE(bystander_interrupted);
  });
}

TEST_CASE("large objects and external bytes count, and foreign calls do not", "[limits]") {
  run({.workers = 1}, [] {
    hd_set_allocation_limit(3 * kMiB, 0, kOverrun);
    hd_alloc(&bytes_type, kMiB);
    hd_gc_add_external(kMiB);
    hd_gc_add_external(-static_cast<int64_t>(kMiB));
    hd_gc_collect(HD_COLLECT_MAJOR);
    const hd_thread other = spawn([] { make_garbage(4 * kMiB); });
    foreign([&] { join(other); }, HD_FOREIGN_BLOCKS);
    CHECK(hd_get_allocation_limit().remaining == kMiB);
    CHECK(hd_get_allocation_limit().charged == 2 * kMiB);
    CHECK(hd_interrupt_pending() == 0);
    hd_gc_add_external(kMiB + 1);
    CHECK(hd_interrupt_take(kOverrun) == kOverrun);
  });
}

TEST_CASE("each new low under the declared headroom is reported once", "[limits]") {
  static constexpr size_t kKiB = 1 << 10;
  std::vector<size_t> seen;
  lows = &seen;
  const auto note = [](hd_thread thread, size_t headroom) {
    hd_poll(nullptr);
    if (thread == hd_self()) lows->push_back(headroom / kKiB);
  };
  run({.workers = any_worker_count(), .stack_headroom = 64 * kKiB, .on_low_headroom = note}, [&] {
    descend_to(66 * kKiB);
    CHECK(seen.empty());
    descend_to(61 * kKiB + 768);
    hd_yield();
    descend_to(61 * kKiB + 768);
    CHECK(seen == std::vector<size_t>{63, 62, 61});
    descend_to(60 * kKiB + 768);
    CHECK(seen.size() == 4);

    const hd_entry in_fiber = [](void*) -> void* {
      descend_to(63 * kKiB + 768);
      hd_stack_check(nullptr, hd_stack_headroom() - 10 * kKiB - 512);
      return nullptr;
    };
    hd_fiber_resume(hd_fiber_create(nullptr, in_fiber), nullptr, nullptr);
    hd_set_stack_headroom(0);
    descend_to(4 * kKiB);
    CHECK(seen == std::vector<size_t>{63, 62, 61, 60, 63, 10});
  });
}

TEST_CASE("low headroom prints a line by default, and overflow is still caught", "[limits][fork]") {
  const std::string text = last_words([] {
    run({.stack_headroom = 2 << 10}, [] {
      const auto recurse = [](const auto& self) -> void {
        volatile char frame[100] = {};
        hd_poll(nullptr);
        if (frame[0] == 0) self(self);
        frame[0] = 1;
      };
      recurse(recurse);
    });
  });
  CAPTURE(text);
  for (const char* words :
       {"low stack headroom", "has 1 KB left of 256 KB", "has 0 KB", "overflow"}) {
    CHECK(contains(text, words));
  }
}
