#include "heddle/alarm.h"

#include <atomic>
#include <thread>

#include "heddle/control.h"
#include "sched/deadlock.h"
#include "support/objects.h"

using namespace heddle::test;

namespace {

struct TestAlarm : hd_alarm {
  explicit TestAlarm(std::function<void(uint64_t)> body) : hd_alarm{}, body(std::move(body)) {}

  hd_status set(hd_time deadline, int64_t period = 0) {
    const hd_alarm_callback call = [](void* self, uint64_t expirations) {
      static_cast<TestAlarm*>(self)->body(expirations);
    };
    return hd_alarm_set(this, nullptr, deadline, period, call, this);
  }

  std::function<void(uint64_t)> body;
};

}  // namespace

TEST_CASE("an alarm fires once, not early, and holds a wake token only while set", "[alarm]") {
  run({.workers = any_worker_count()}, [] {
    hd_semaphore fired{};
    hd_time fired_at = 0;
    TestAlarm alarm([&](uint64_t expirations) {
      fired_at = hd_now();
      hd_semaphore_release(&fired, expirations);
    });
    CHECK(hd_alarm_cancel(&alarm) == 0);
    CHECK(alarm.set(hd_after(kHour)) == HD_OK);
    CHECK(alarm.set(HD_NO_WAIT, -1) == HD_INVALID);
    CHECK(hd_alarm_get_state(&alarm) == HD_ALARM_SET);
    const hd_time deadline = hd_after(kMillisecond);
    CHECK(alarm.set(deadline) == HD_OK);
    CHECK(hd_semaphore_acquire(&fired, 1, HD_FOREVER) == HD_OK);
    CHECK(fired_at >= deadline);
    CHECK(hd_semaphore_acquire(&fired, 1, HD_FOREVER) == HD_DEADLOCK);
    CHECK(hd_alarm_get_state(&alarm) == 0);

    alarm.set(hd_after(kHour), kHour);
    CHECK(hd_alarm_wait(&alarm, hd_after(1'000)) == HD_TIMED_OUT);
    CHECK(hd_alarm_cancel(&alarm) == HD_ALARM_SET);
    CHECK(hd_semaphore_acquire(&fired, 1, HD_FOREVER) == HD_DEADLOCK);
  });
}

TEST_CASE("a periodic alarm keeps to its grid, and counts the periods it misses", "[alarm]") {
  run({.workers = any_worker_count()}, [] {
    constexpr int64_t kPeriod = kMillisecond / 2;
    const hd_time first = hd_after(kPeriod);
    hd_time last_return = first;
    int64_t periods = 0;
    int calls = 0;
    bool on_grid = true;
    TestAlarm alarm([&](uint64_t expirations) {
      periods += static_cast<int64_t>(expirations);
      // The latest deadline that it has counted is the last one before this call.
      const hd_time counted = first + (periods - 1) * kPeriod;
      on_grid = on_grid && counted <= hd_now() && counted + kPeriod > last_return;
      if (++calls % 2 == 0) hd_sleep_until(hd_after(3 * kPeriod));
      if (calls == 10) hd_alarm_cancel(&alarm);
      last_return = hd_now();
    });
    alarm.set(first, kPeriod);
    CHECK(hd_alarm_wait(&alarm, HD_FOREVER) == HD_OK);
    CHECK(calls == 10);
    CHECK(periods >= 18);
    CHECK(on_grid);
  });
}

TEST_CASE("an alarm that is firing can be cancelled and set again", "[alarm]") {
  run({.workers = any_worker_count()}, [] {
    hd_semaphore entered{};
    hd_semaphore leave{};
    hd_status own_wait = HD_OK;
    TestAlarm alarm([&](uint64_t) {
      own_wait = hd_alarm_wait(&alarm, HD_FOREVER);
      hd_semaphore_release(&entered, 1);
      hd_semaphore_acquire(&leave, 1, HD_FOREVER);
    });
    alarm.set(HD_NO_WAIT, 1);
    hd_semaphore_acquire(&entered, 1, HD_FOREVER);
    CHECK(own_wait == HD_DEADLOCK);
    CHECK(hd_alarm_cancel(&alarm) == (HD_ALARM_SET | HD_ALARM_FIRING));
    CHECK(hd_alarm_cancel(&alarm) == HD_ALARM_FIRING);
    alarm.set(HD_NO_WAIT);
    CHECK(hd_semaphore_acquire(&entered, 1, HD_FOREVER) == HD_DEADLOCK);  // Calls do not overlap.
    hd_semaphore_release(&leave, 2);
    CHECK(hd_alarm_wait(&alarm, HD_FOREVER) == HD_OK);
    CHECK(hd_semaphore_get_state(&entered).permits == 1);
  });
}

TEST_CASE("a cancel leaves alone the wait of a callback's exit handler", "[alarm]") {
  run({.workers = any_worker_count()}, [] {
    struct Farewell {
      hd_semaphore leave{};
      hd_thread thread = 0;
      hd_status status = HD_INVALID;
    } farewell;
    TestAlarm alarm([&](uint64_t) {
      const auto wait = [](void* argument) {
        auto& own = *static_cast<Farewell*>(argument);
        own.status = hd_semaphore_acquire(&own.leave, 1, HD_FOREVER);
      };
      farewell.thread = hd_self();
      hd_thread_at_exit(wait, &farewell);
    });
    alarm.set(HD_NO_WAIT);
    while (hd_semaphore_get_state(&farewell.leave).waiters == 0) hd_yield();
    CHECK(hd_alarm_cancel(&alarm) == 0);
    hd_semaphore_release(&farewell.leave, 1);
    CHECK(hd_await(farewell.thread, HD_FOREVER) == HD_OK);
    CHECK(farewell.status == HD_OK);
  });
}

TEST_CASE("a cancel that races with the firing tells the truth", "[alarm]") {
  run({.workers = any_worker_count()}, [] {
    std::atomic<int> calls = 0;
    std::atomic<bool> running = false;
    TestAlarm alarm([&](uint64_t) {
      running = true;
      ++calls;
      hd_yield();
      running = false;
    });
    int expected = 0;
    int lies = 0;
    for (int i = 0; i < 2'000; ++i) {
      alarm.set(hd_after(int64_t{i % 7} * 500));
      for (int turn = 0; turn < i % 5; ++turn) hd_yield();
      const hd_alarm_state found = hd_alarm_cancel(&alarm);
      if ((found & HD_ALARM_SET) == 0) ++expected;
      if ((found & HD_ALARM_FIRING) != 0) hd_alarm_wait(&alarm, HD_FOREVER);
      if (running || calls != expected) ++lies;
    }
    CHECK(lies == 0);
  });
}

TEST_CASE("an alarm keeps its data alive, and may itself be freed", "[alarm]") {
  run({.workers = any_worker_count(), .gc_verify = 1}, [] {
    Watch watch;
    hd_alarm alarm{};
    const hd_alarm_callback ignore = [](void*, uint64_t) {};
    elsewhere([&] {
      auto* original = new hd_alarm{};
      hd_alarm_set(original, nullptr, hd_after(kHour), 0, ignore, watch(make_node(1)));
      alarm = *original;
      delete original;
    });
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(watch.alive());
    CHECK(hd_alarm_cancel(&alarm) == HD_ALARM_SET);
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK_FALSE(watch.alive());
  });
}

TEST_CASE("a host thread that cancels or moves the only alarm causes no deadlock", "[alarm]") {
  const bool cancels = GENERATE(true, false);
  run({.workers = any_worker_count()}, [&] {
    TestAlarm alarm([](uint64_t) {});
    CHECK(alarm.set(hd_after(kHour)) == HD_OK);
    std::thread host([&, main = hd_self()] {
      // Until the alarm's token is the last.
      while (hd_thread_get_state(main) != HD_THREAD_WAITING ||
             heddle::sched::wake_token_count() != 1) {
        std::this_thread::yield();
      }
      cancels ? void(hd_alarm_cancel(&alarm)) : void(alarm.set(HD_NO_WAIT));
    });
    CHECK(hd_alarm_wait(&alarm, HD_FOREVER) == HD_OK);
    host.join();
  });
}

TEST_CASE("host threads use alarms, and shutdown cancels those that are set", "[alarm]") {
  const hd_options options{.size = sizeof options, .flags = HD_IGNORE_ENVIRONMENT};
  std::atomic<int> calls = 0;
  TestAlarm soon([&](uint64_t) { ++calls; });
  TestAlarm distant(soon.body);
  REQUIRE(hd_start(&options) == HD_OK);
  soon.body = [&](uint64_t) {
    ++calls;
    distant.set(hd_after(kHour));
  };
  CHECK(soon.set(hd_after(kMillisecond)) == HD_OK);
  CHECK(hd_alarm_wait(&soon, HD_FOREVER) == HD_OK);
  CHECK(soon.set(hd_after(kHour)) == HD_OK);
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
  CHECK(calls == 1);
  run({}, [&] { CHECK(hd_alarm_cancel(&distant) == 0); });
}
