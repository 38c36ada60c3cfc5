// Total deadlock: no thread can run, and nothing outstanding could wake one.
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>
#include <vector>

#include "reports.h"
#include "support/seeds.h"

using namespace heddle::test;

namespace {

std::string thread_report() {
  char* text = hd_thread_report();
  std::string copy = text;
  std::free(text);
  return copy;
}

}  // namespace

TEST_CASE("the main thread learns of a deadlock, and the report says who waits for what",
          "[sched]") {
  Reports reports;
  run_on_any_scheduler({}, [&] {
    hd_mutex mutex{};
    Gate gate;
    hd_mutex_lock(&mutex, HD_FOREVER);
    const hd_thread locker = spawn([&] { hd_mutex_lock(&mutex, HD_FOREVER); });
    const std::vector<hd_thread> crowd = spawn_many(20, [&] { gate.wait(); });
    hd_thread_set_name(locker, "locker");

    for (int round = 0; round < 2; ++round) {
      CHECK(hd_join(locker, HD_FOREVER, nullptr) == HD_DEADLOCK);
      const std::string text = thread_report();
      CAPTURE(text);
      CHECK(text.starts_with("  thread 0 (main) waits for the end of thread "));
      CHECK(text.find("\"locker\" waits for a mutex") != std::string::npos);
      CHECK(text.find("held by thread 0 (main)") != std::string::npos);
      CHECK(text.find("and 12 more like it") != std::string::npos);
    }
    CHECK((reports.count() == 1 && reports.await(0).names_only({hd_self(), locker})));
    hd_mutex_unlock(&mutex);
    gate.open();
    join(locker);
    std::ranges::for_each(crowd, join);
  });
}

TEST_CASE("a deadlock waits for the last timer and token, and comes when they are gone",
          "[sched]") {
  run_on_any_scheduler({}, [] {
    std::atomic<bool> slept = false;
    const hd_thread sleeper =
        spawn([&] { slept = hd_sleep_until(hd_after(kMillisecond)) == HD_OK; });
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
    CHECK(slept);
    join(sleeper);

    const hd_thread cancelled = spawn([] { hd_park(HD_FOREVER - 1, nullptr, nullptr); });
    until_waiting(cancelled);
    hd_unpark(cancelled);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
    join(cancelled);
  });
}
