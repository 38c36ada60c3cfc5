// Statistics and the census.
#include "heddle/stats.h"

#include <atomic>
#include <cstdlib>

#include "support/death.h"
#include "support/green.h"

namespace heddle::test {
namespace {

hd_stats read_stats() {
  hd_stats stats = {.size = sizeof stats};
  hd_get_stats(&stats);
  return stats;
}

void wait_for_a_mutex_once() {
  hd_mutex mutex{};
  hd_mutex_lock(&mutex, HD_FOREVER);
  const hd_thread waiter = spawn([&] { hd_mutex_lock(&mutex, HD_FOREVER); });
  until_waiting(waiter);
  hd_mutex_unlock(&mutex);
  join(waiter);
}

TEST_CASE("switches are counted exactly, and a foreign call is not one", "[stats]") {
  run({.workers = 1, .slice_us = kNoPreemption}, [] {
    CHECK(read_stats().switches == 1);
    for (int i = 0; i < 3; ++i) hd_foreign_call([](void*) -> void* { return nullptr; }, nullptr, 0);
    CHECK(read_stats().switches == 1);
    const hd_thread other = spawn([] {
      for (int i = 0; i < 10; ++i) hd_yield();
    });
    for (int i = 0; i < 10; ++i) hd_yield();
    const hd_stats stats = read_stats();
    CHECK(stats.switches == 21);
    CHECK(stats.preemptions == 0);
    CHECK(stats.steals == 0);
    join(other);
  });
}

TEST_CASE("preemptions and steals are counted without timing", "[stats]") {
  const bool by_theft = GENERATE(false, true);
  run({.workers = by_theft ? 2U : 1U, .slice_us = by_theft ? kNoPreemption : 100}, [&] {
    std::atomic<bool> ran{false};
    const hd_thread other = spawn([&] { ran = true; });
    while (!ran) hd_poll(nullptr);
    const hd_stats stats = read_stats();
    CHECK((by_theft ? stats.steals : stats.preemptions) >= 1);
    CHECK((by_theft ? stats.preemptions : stats.steals) == 0);
    join(other);
  });
}

TEST_CASE("histograms grow only while timing is on", "[stats]") {
  run({.workers = any_worker_count()}, [] {
    const auto work = [] {
      wait_for_a_mutex_once();
      hd_gc_collect(HD_COLLECT_MAJOR);
    };
    work();
    CHECK(read_stats().run_queue_delay.count == 0);
    CHECK_FALSE(hd_stats_set_timing(true));
    work();
    CHECK(hd_stats_set_timing(false));
    work();

    const hd_stats stats = read_stats();
    CHECK(stats.major_collections == 3);
    CHECK(stats.pauses.count == 1);
    CHECK(stats.time_to_safepoint.count == 1);
    CHECK(stats.time_to_safepoint.total_ns < stats.pauses.total_ns);
    CHECK(stats.lock_waits.count == 1);
    CHECK(stats.run_queue_delay.count >= 2);
    char* report = hd_stats_report();
    CHECK(contains(report, "3 major"));
    std::free(report);
  });
}

TEST_CASE("a caller with an older hd_stats gets only its own fields", "[stats]") {
  run({}, [] {
    hd_stats stats = {.size = offsetof(hd_stats, steals), .steals = 77};
    hd_get_stats(&stats);
    CHECK(stats.switches >= 1);
    CHECK(stats.steals == 77);
  });
}

TEST_CASE("a quantile lies in its bucket, and never beyond the longest sample", "[stats]") {
  hd_histogram histogram{};
  CHECK(hd_histogram_quantile(&histogram, 0.5) == 0);
  histogram = {.count = 100, .longest_ns = 600};
  histogram.buckets[4] = 90;
  histogram.buckets[10] = 10;
  CHECK(hd_histogram_quantile(&histogram, 0) == 8);
  CHECK(hd_histogram_quantile(&histogram, 0.9) == 15);
  CHECK(hd_histogram_quantile(&histogram, 0.95) == 556);
  CHECK(hd_histogram_quantile(&histogram, 1) == 600);
}

TEST_CASE("the census counts survivors by type, small and large", "[stats][gc]") {
  static hd_type link = {.layout = HD_LAYOUT_POINTER_MAP,
                         .name = "link",
                         .pointer_map = 1,
                         .flags = HD_TYPE_NO_END_POINTERS};
  static hd_type blob = {.name = "blob"};
  static hd_type garbage = {.name = "garbage"};
  run({.workers = any_worker_count()}, [] {
    void* chain = hd_alloc(&blob, 1 << 20);
    for (int i = 0; i < 5000; ++i) {
      auto** added = static_cast<void**>(hd_alloc(&link, 20));
      *added = chain;
      chain = static_cast<void*>(added);
    }
    join(spawn([] {
      for (int i = 0; i < 5000; ++i) hd_alloc(&garbage, 16);
    }));

    hd_census_entry entries[3] = {};
    const size_t types = hd_heap_census(entries, 3);
    CHECK(entries[0].type == &blob);
    CHECK(entries[0].count == 1);
    CHECK(entries[0].bytes >= 1 << 20);
    CHECK(entries[1].type == &link);
    CHECK(entries[1].count == 5000);
    CHECK(entries[1].bytes == uint64_t{5000} * 32);
    CHECK(entries[2].count < 10);  // A stale word may keep a few.
    CHECK(types >= 2);
    CHECK(hd_heap_census(nullptr, 0) >= 2);
    hd_keep_alive(chain);
  });
}

}  // namespace
}  // namespace heddle::test
