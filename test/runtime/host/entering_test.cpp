// The host's threads, inside the runtime and beside it.
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support/host.h"
#include "support/objects.h"

using namespace heddle::test;

TEST_CASE("host threads enter at once, stay on their OS thread and get results", "[host][os]") {
  start({.flags = HD_NO_DEADLOCK_CHECK, .workers = any_worker_count(), .gc_stress = 100});
  std::atomic<int> right = 0;
  const auto visit = [&] {
    for (uintptr_t round = 0; round < 20; ++round) {
      const hd_entry entry = [](void* argument) -> void* {
        const pid_t before = gettid();
        auto* box = static_cast<uintptr_t*>(hd_alloc(&bytes_type, sizeof(uintptr_t)));
        join(spawn([&] { *box = number(argument) * 2; }));
        hd_sleep_until(hd_after(1000));
        return word(gettid() == before ? *box : 1);
      };
      void* result = nullptr;
      if (hd_enter(nullptr, entry, word(round), &result) == HD_OK && number(result) == round * 2) {
        ++right;
      }
    }
  };
  std::thread hosts[] = {std::thread(visit), std::thread(visit), std::thread(visit)};
  for (std::thread& host : hosts) host.join();
  CHECK(right == 60);
  CHECK(enter([] { hd_interrupt(hd_self(), kPoke); }) == HD_INTERRUPTED);
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
  CHECK(enter([] {}) == HD_CLOSED);
}

TEST_CASE("calls nest, and a deadlock reaches the innermost thread", "[host]") {
  run({.workers = any_worker_count(), .gc_verify = 1}, [] {
    hd_status innermost = HD_OK;
    int intact = 0;
    std::function<void(int)> descend = [&](int depth) {
      auto* box = static_cast<int*>(hd_alloc(&bytes_type, sizeof(int)));
      *box = depth;
      if (depth == 0) {
        hd_gc_collect(HD_COLLECT_MAJOR);
        innermost = hd_sleep_until(HD_FOREVER);
      } else {
        foreign([&] { enter([&] { descend(depth - 1); }); });
      }
      if (*box == depth) ++intact;
    };
    descend(3);
    CHECK(intact == 4);
    CHECK(innermost == HD_DEADLOCK);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
}

TEST_CASE("a host thread wakes, sends and blocks without entering", "[host]") {
  const bool in_heap = GENERATE(false, true);
  run({.workers = any_worker_count(), .gc_stress = 20}, [=] {
    constexpr uintptr_t kRounds = 200;
    hd_channel outside[2] = {};
    auto* channels =
        in_heap ? static_cast<hd_channel*>(hd_alloc(&array_type, sizeof outside)) : outside;
    hd_mutex mutex{};
    hd_condition condition{};
    bool finished = false;
    hd_status timed_wait = HD_OK;
    const hd_thread main = hd_self();

    hd_wake_token_acquire();
    std::thread host([&] {
      timed_wait = hd_park(hd_after(100'000), nullptr, nullptr);
      hd_unpark(main);
      for (void* value = nullptr; hd_channel_receive(&channels[0], &value, HD_FOREVER) == HD_OK;) {
        hd_channel_send(&channels[1], word(number(value) + 1), HD_FOREVER);
      }
      hd_mutex_lock(&mutex, HD_FOREVER);
      while (!finished) hd_condition_wait(&condition, &mutex, HD_FOREVER);
      hd_mutex_unlock(&mutex);
      join(spawn([&] { hd_interrupt(main, kPoke); }));
      hd_wake_token_release();
    });
    CHECK(hd_park(HD_FOREVER, nullptr, nullptr) == HD_OK);
    void* value = nullptr;
    for (uintptr_t i = 0; i < kRounds; ++i) {
      hd_channel_send(&channels[0], value, HD_FOREVER);
      hd_alloc(&bytes_type, 16);
      hd_channel_receive(&channels[1], &value, HD_FOREVER);
    }
    CHECK(number(value) == kRounds);
    hd_channel_close(&channels[0]);
    hd_mutex_lock(&mutex, HD_FOREVER);
    finished = true;
    hd_condition_signal(&condition);
    hd_mutex_unlock(&mutex);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED);
    hd_interrupt_take(kPoke);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
    join_host(host);
    CHECK(timed_wait == HD_TIMED_OUT);
    hd_channel_destroy(&channels[0]);
    hd_channel_destroy(&channels[1]);
  });
}

TEST_CASE("the record of a host thread that has waited and exited serves a green one", "[host]") {
  start({.workers = 1});
  std::thread([] { hd_sleep_until(hd_after(1000)); }).join();
  CHECK(enter([] {}) == HD_OK);
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
}

TEST_CASE("a host thread that keeps knocking gets in only once the runtime is up", "[host]") {
  std::atomic<bool> done = false;
  std::thread guest([&] {
    while (!done) {
      if (enter([] { hd_alloc(&bytes_type, 16); }) == HD_CLOSED) std::this_thread::yield();
    }
  });
  int runs = 0;
  for (int round = 0; round < 50; ++round) {
    run({.workers = 1}, [&] { ++runs; });
  }
  done = true;
  guest.join();
  CHECK(runs == 50);
}
