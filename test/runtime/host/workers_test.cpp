// Where threads run, and on how many workers.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "support/host.h"
#include "support/objects.h"

using namespace heddle::test;

TEST_CASE("bound, pinned and unmigrated threads stay where they are", "[host][os]") {
  const uint64_t flags = GENERATE(uint64_t{0}, uint64_t{HD_NO_MIGRATION});
  run({.flags = flags, .workers = 3, .slice_us = 50}, [=] {
    std::atomic<int> moved = 0;
    const auto wander = [&](const std::function<long()>& place, long expected) {
      for (int i = 0; i < 100; ++i) {
        if (i % 4 == 0) hd_sleep_until(hd_after(2000));
        hd_yield();
        if (i % 25 == 0) foreign([] {}, HD_FOREIGN_BLOCKS);
        if (place() != expected) ++moved;
      }
    };
    std::vector<hd_thread> threads;
    for (uint32_t i = 0; i < 6; ++i) {
      threads.push_back(spawn([&] { wander(gettid, gettid()); }, {.flags = HD_THREAD_BOUND}));
      threads.push_back(spawn([&, i] { wander(hd_current_worker, i % 3); },
                              {.flags = HD_THREAD_PINNED, .worker = i}));
      if (flags != 0)
        threads.push_back(spawn([&] { wander(hd_current_worker, hd_current_worker()); }));
    }
    std::ranges::for_each(threads, join);
    CHECK(moved == 0);
  });
}

TEST_CASE("the number of workers changes while threads run", "[host]") {
  run({.workers = 2, .slice_us = 100}, [] {
    std::atomic<bool> done = false;
    const auto busy = spawn_many(12, [&] {
      for (int i = 0; !done; ++i) {
        hd_alloc(&bytes_type, 32);
        if (i % 500 == 0) hd_sleep_until(hd_after(10'000));
      }
    });
    for (const uint32_t count : {5U, 1U, 3U, 8U, 2U}) {
      CHECK(hd_set_worker_count(count) == HD_OK);
      CHECK(hd_worker_count() == count);
      uint32_t place = count;
      join(spawn([&] { place = hd_current_worker(); },
                 {.flags = HD_THREAD_PINNED, .worker = 2 * count - 1}));
      CHECK(place == count - 1);
    }
    CHECK(hd_set_worker_count(0) == HD_INVALID);
    done = true;
    std::ranges::for_each(busy, join);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
}
