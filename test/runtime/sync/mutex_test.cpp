// Mutexes, and the conditions that go with them.
#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "support/seeds.h"

using namespace heddle::test;

TEST_CASE("a mutex excludes, also when its holders are preempted or time out", "[sync]") {
  run_on_any_scheduler({.slice_us = 50}, [] {
    hd_mutex mutex{};
    long count = 0;
    const auto threads = spawn_many(16, [&] {
      for (int i = 0; i < 2'000; ++i) {
        while (hd_mutex_lock(&mutex, i % 3 == 0 ? hd_after(2'000) : HD_FOREVER) != HD_OK)
          hd_yield();
        const long seen = count;
        i % 64 == 0 ? hd_yield() : hd_poll(nullptr);
        count = seen + 1;
        hd_mutex_unlock(&mutex);
      }
    });
    std::ranges::for_each(threads, join);
    CHECK(count == 16 * 2'000);
  });
}

TEST_CASE("a mutex knows its owner, and is released when that thread ends", "[sync]") {
  run_on_any_scheduler({}, [] {
    hd_mutex first{};
    hd_mutex second{};
    Gate gate;
    const hd_thread owner = spawn([&] {
      hd_mutex_lock(&first, HD_FOREVER);
      hd_mutex_lock(&second, HD_FOREVER);
      gate.wait();
    });
    until_waiting(owner);
    CHECK(hd_mutex_owner(&first) == owner);
    CHECK(hd_mutex_unlock(&first) == HD_INVALID);
    CHECK(hd_mutex_lock(&first, HD_NO_WAIT) == HD_TIMED_OUT);
    gate.open();
    CHECK(hd_mutex_lock(&first, HD_FOREVER) == HD_OK);
    CHECK(hd_mutex_lock(&first, HD_FOREVER) == HD_INVALID);
    join(owner);
    CHECK(hd_mutex_owner(&second) == 0);
    CHECK(hd_mutex_unlock(&first) == HD_OK);
  });
}

// The handshakes are relaxed, so that only the mutex orders anything for ThreadSanitizer.
TEST_CASE("taking a mutex publishes the record of a brand new owner", "[sync]") {
  run({.workers = 1}, [] {
    constexpr auto kRelaxed = std::memory_order_relaxed;
    join(spawn([] {}));  // Takes the free records, so that the host thread must make more.
    hd_mutex mutex{};
    std::atomic<hd_thread> owner = 0;
    std::thread host([&] {
      hd_mutex_lock(&mutex, HD_FOREVER);
      owner.store(hd_self(), kRelaxed);
      while (owner.load(kRelaxed) != 0) std::this_thread::yield();
      hd_mutex_unlock(&mutex);
    });
    while (owner.load(kRelaxed) == 0) std::this_thread::yield();
    CHECK(hd_mutex_owner(&mutex) == owner.load(kRelaxed));
    owner.store(0, kRelaxed);
    host.join();
  });
}

TEST_CASE("a mutex goes to its waiters in order, past one that was interrupted", "[sync]") {
  run_on_any_scheduler({}, [] {
    hd_mutex mutex{};
    std::vector<size_t> order;
    hd_mutex_lock(&mutex, HD_FOREVER);
    const auto threads = line_up(5, [&](size_t i) {
      if (hd_mutex_lock(&mutex, HD_FOREVER) != HD_OK) return;
      order.push_back(i);
      hd_mutex_unlock(&mutex);
    });
    hd_interrupt(threads[0], kPoke);
    hd_mutex_unlock(&mutex);
    std::ranges::for_each(threads, join);
    CHECK(order == std::vector<size_t>{1, 2, 3, 4});
  });
}

TEST_CASE("a running thread may take a mutex first, until a waiter has waited 1 ms", "[sync]") {
  run({.workers = 1, .slice_us = kNoPreemption}, [] {
    hd_mutex mutex{};
    hd_mutex_lock(&mutex, HD_FOREVER);
    const hd_time before_waiting = hd_now();
    const hd_thread waiter = spawn_waiting([&] { hd_mutex_lock(&mutex, HD_FOREVER); });
    hd_mutex_unlock(&mutex);
    const bool still_fresh = hd_now() - before_waiting < kMillisecond;
    const bool overtook = hd_mutex_lock(&mutex, HD_NO_WAIT) == HD_OK;
    CHECK((overtook || !still_fresh));
    if (overtook) {
      until_waiting(waiter);
      hd_sleep_until(hd_after(kMillisecond));
      hd_mutex_unlock(&mutex);
    }
    CHECK(hd_mutex_owner(&mutex) == waiter);
    join(waiter);
  });
}

TEST_CASE("a condition wakes in order, and every outcome retakes the mutex", "[sync]") {
  run_on_any_scheduler({}, [] {
    hd_mutex mutex{};
    hd_condition condition{};
    std::vector<hd_status> statuses(5, HD_INVALID);
    std::vector<hd_thread> threads;
    for (hd_status& outcome : statuses) {
      threads.push_back(spawn([&] {
        hd_mutex_lock(&mutex, HD_FOREVER);
        const hd_status status = hd_condition_wait(&condition, &mutex, HD_FOREVER);
        if (hd_mutex_unlock(&mutex) == HD_OK) outcome = status;
      }));
      until_all_idle();  // It counts as waiting before it has let go of the mutex.
    }
    CHECK(hd_condition_wait(&condition, &mutex, HD_FOREVER) == HD_INVALID);
    hd_condition_signal(&condition);
    join(threads[0]);

    // The second is signalled and then interrupted before it can return, so the third gets it.
    hd_mutex_lock(&mutex, HD_FOREVER);
    hd_condition_signal(&condition);
    hd_interrupt(threads[1], kPoke);
    hd_mutex_unlock(&mutex);
    join(threads[1]);
    join(threads[2]);

    hd_mutex_lock(&mutex, HD_FOREVER);
    CHECK(hd_condition_wait(&condition, &mutex, hd_after(100'000)) == HD_TIMED_OUT);
    CHECK(hd_thread_get_state(threads[3]) == HD_THREAD_WAITING);
    hd_condition_broadcast(&condition);
    CHECK(hd_mutex_unlock(&mutex) == HD_OK);
    join(threads[3]);
    join(threads[4]);
    CHECK(statuses == std::vector{HD_OK, HD_INTERRUPTED, HD_OK, HD_OK, HD_OK});
  });
}
