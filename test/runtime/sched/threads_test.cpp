// Joining, taking turns, sleeping, and the state that travels with a thread.
#include <algorithm>
#include <atomic>
#include <cfenv>
#include <string>
#include <vector>

#include "support/seeds.h"

using namespace heddle::test;

namespace {

void* identity(void* argument) { return argument; }

}  // namespace

TEST_CASE("a join gives the result once, and a stale handle reaches no newer thread", "[sched]") {
  run_on_any_scheduler({}, [] {
    hd_thread first = 0;
    void* result = nullptr;
    CHECK(hd_spawn(nullptr, identity, word(42), &first) == HD_OK);
    CHECK(hd_await(first, HD_FOREVER) == HD_OK);
    CHECK(hd_thread_get_state(first) == HD_THREAD_ENDED);
    CHECK(hd_join(first, HD_NO_WAIT, &result) == HD_OK);
    CHECK(number(result) == 42);

    Gate gate;
    const hd_thread second = spawn([&] { gate.wait(); });
    CHECK(hd_join(first, HD_FOREVER, nullptr) == HD_STALE);
    CHECK(hd_interrupt(first, kPoke) == HD_STALE);
    CHECK(hd_unpark(first) == HD_STALE);
    CHECK(hd_detach(first) == HD_STALE);
    CHECK(hd_join(0, HD_FOREVER, nullptr) == HD_STALE);
    CHECK(hd_join(second, HD_NO_WAIT, nullptr) == HD_TIMED_OUT);
    CHECK(hd_join(second, hd_after(kMillisecond), nullptr) == HD_TIMED_OUT);
    CHECK(hd_await(hd_self(), HD_FOREVER) == HD_DEADLOCK);
    CHECK(hd_detach(second) == HD_OK);
    CHECK(hd_join(second, HD_FOREVER, nullptr) == HD_INVALID);
    gate.open();
    CHECK(hd_await(second, HD_FOREVER) == HD_OK);
    CHECK(hd_detach(second) == HD_STALE);
  });
}

TEST_CASE("one worker starts threads and resumes yielders in order", "[sched]") {
  run({.workers = 1, .slice_us = kNoPreemption}, [] {
    std::string order;
    std::vector<hd_thread> threads;
    for (const char name : {'a', 'b', 'c'}) {
      threads.push_back(spawn([&order, name] {
        order += name;
        hd_yield();
        order += name;
      }));
    }
    std::ranges::for_each(threads, join);
    CHECK(order == "abcabc");
  });
}

TEST_CASE("spinning threads are preempted, the main thread too", "[sched]") {
  run_on_any_scheduler({.slice_us = 200}, [] {
    constexpr int kSpinners = 12;
    std::atomic<int> started = 0;
    std::atomic<bool> all_started = false;
    const auto spin = [&] {
      if (++started == kSpinners) all_started = true;
      spin_until(all_started);
    };
    const std::vector<hd_thread> threads = spawn_many(kSpinners, spin);
    spin_until(all_started);
    std::ranges::for_each(threads, join);
    CHECK(started == kSpinners);
  });
}

TEST_CASE("an idle worker takes threads from a busy one, with no slice ending", "[sched]") {
  run({.workers = 2, .slice_us = kNoPreemption}, [] {
    // Once from the queue as it starts, and once from the slot that a wake-up puts it in.
    std::atomic<bool> started = false;
    std::atomic<bool> woke = false;
    const hd_thread thread = spawn([&] {
      started = true;
      hd_park(HD_FOREVER, nullptr, nullptr);
      woke = true;
    });
    spin_until(started);
    while (hd_thread_get_state(thread) != HD_THREAD_WAITING) hd_poll(nullptr);
    hd_unpark(thread);
    spin_until(woke);
    CHECK(hd_join(thread, HD_FOREVER, nullptr) == HD_OK);
  });
}

TEST_CASE("a timer gets through beside spinners whose slice never ends", "[sched]") {
  run({.workers = 1, .slice_us = kNoPreemption}, [] {
    std::atomic<bool> done = false;
    const hd_thread spinner = spawn([&] { spin_until(done); });
    for (int i = 0; i < 5; ++i) CHECK(hd_sleep_until(hd_after(kMillisecond)) == HD_OK);
    done = true;
    join(spinner);
  });
}

TEST_CASE("a pair that hands the worker to and fro starves nobody", "[sched]") {
  run({.workers = 1, .slice_us = 500}, [] {
    std::atomic<bool> done = false;
    const hd_thread main = hd_self();
    const hd_thread partner = spawn([&] {
      while (hd_park(HD_FOREVER, nullptr, nullptr) == HD_OK) hd_unpark(main);
    });
    until_waiting(partner);
    const hd_thread bystander = spawn([&] { done = true; });
    while (!done) {
      hd_unpark(partner);
      hd_park(HD_FOREVER, nullptr, nullptr);
    }
    hd_interrupt(partner, kPoke);
    join(partner);
    CHECK(hd_join(bystander, HD_FOREVER, nullptr) == HD_OK);
  });
}

TEST_CASE("deadlines saturate, and a near timer is not held behind a far one", "[sched]") {
  CHECK(hd_after(INT64_MAX) == HD_FOREVER);
  CHECK(hd_after(INT64_MIN) == HD_NO_WAIT);
  run_on_any_scheduler({}, [] {
    hd_status far_status = HD_OK;
    const hd_thread far = spawn([&] { far_status = hd_sleep_until(HD_FOREVER - 1); });
    until_waiting(far);
    const hd_time deadline = hd_after(2 * kMillisecond);
    CHECK(hd_sleep_until(deadline) == HD_OK);
    CHECK(hd_now() >= deadline);
    hd_interrupt(far, kPoke);
    join(far);
    CHECK(far_status == HD_INTERRUPTED);
  });
}

TEST_CASE("errno, C++ exceptions and floating-point modes travel with a thread", "[sched]") {
  run_on_any_scheduler({}, [] {
    std::atomic<int> faults = 0;
    std::vector<hd_thread> threads;
    for (int id = 1; id <= 8; ++id) {
      const int rounding = id % 2 == 0 ? FE_UPWARD : FE_TONEAREST;
      const auto body = [&faults, id, rounding] {
        if (rounding != FE_TONEAREST) std::fesetround(rounding);
        for (int round = 0; round < 100; ++round) {
          try {
            try {
              throw int{id};
            } catch (int) {
              HD_ERRNO = id;
              if (round % 10 == 0) hd_sleep_until(hd_after(1000));
              hd_yield();
              if (HD_ERRNO != id || std::fegetround() != rounding) ++faults;
              throw;
            }
          } catch (int thrown) {
            if (thrown != id) ++faults;
          }
        }
      };
      threads.push_back(spawn(body, {.flags = id % 2 == 0 ? uint32_t{HD_THREAD_FLOAT_MODES} : 0}));
    }
    std::ranges::for_each(threads, join);
    CHECK(faults == 0);
  });
}

TEST_CASE("no other thread runs inside a region without preemption", "[sched]") {
  run({.workers = 1, .slice_us = 50}, [] {
    std::atomic<bool> ran = false;
    hd_preemption_disable();
    const hd_thread other = spawn([&] { ran = true; });
    for (const hd_time end = hd_after(3 * kMillisecond); hd_now() < end;) hd_poll(nullptr);
    const bool ran_inside = ran;
    hd_preemption_enable();
    spin_until(ran);
    join(other);
    CHECK(!ran_inside);
  });
}
