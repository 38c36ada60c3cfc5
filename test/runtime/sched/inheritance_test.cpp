// Priority inheritance through mutexes and joins.
#include <random>

#include "support/priorities.h"

using namespace heddle::test;

namespace {

void park() { hd_park(HD_FOREVER, nullptr, nullptr); }

void with_lock(hd_mutex& mutex, const Body& body) {
  if (hd_mutex_lock(&mutex, HD_FOREVER) != HD_OK) return;
  body();
  hd_mutex_unlock(&mutex);
}

// It has started, and waits, by the time this returns.
hd_thread start_at(uint32_t level, Body body) {
  const hd_thread thread = spawn_at(level, std::move(body));
  let_others_run();
  return thread;
}

}  // namespace

TEST_CASE("an urgent thread kills and joins a lesser one past a busy one", "[priority]") {
  const uint32_t level_of_b = GENERATE(kLow, kMiddle);
  run_by_priority(1, [&] {
    bool unwound = false;
    std::atomic<bool> done{false};
    const hd_thread b =
        start_at(level_of_b, [&] { unwound = hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED; });
    const hd_thread c = hd_self();
    const hd_thread a = spawn_at(kMiddle, [&] {
      hd_unpark(c);
      spin_until(done);
    });
    park();
    CHECK(hd_interrupt(b, 1) == HD_OK);
    CHECK(hd_join(b, HD_FOREVER, nullptr) == HD_OK);
    CHECK(unwound);
    CHECK(hd_thread_get_state(a) == HD_THREAD_RUNNABLE);
    done = true;
    join(a);
  });
}

TEST_CASE("a mutex's owner runs at its waiter's level until it unlocks", "[priority]") {
  run_by_priority(1, [] {
    hd_mutex mutex{};
    std::string log;
    spawn_at(kLow, [&] {
      with_lock(mutex, [&] {
        spawn_at(kMiddle, [&] { log += 'm'; });
        spawn_at(kHigh, [&] { with_lock(mutex, [&] { log += 'H'; }); });
        hd_poll(nullptr);
        log += effective_level(hd_self()) == kHigh ? 'L' : '?';
      });
      hd_poll(nullptr);
      log += 'l';
    });
    let_others_run();
    CHECK(log == "LHml");
  });
}

TEST_CASE("a mutex goes to its most urgent waiter, then to the earliest", "[priority]") {
  run_by_priority(1, [] {
    hd_mutex mutex{};
    std::string log;
    const auto waiter = [&](uint32_t level, char name) {
      return start_at(level, [&, name] { with_lock(mutex, [&] { log += name; }); });
    };
    const hd_thread owner = start_at(kLow, [&] { with_lock(mutex, park); });
    const hd_thread raised = waiter(kLow, 'r');
    waiter(kLow, 'l');
    waiter(kMiddle, '1');
    const hd_thread first = waiter(kHigh, 'h');
    waiter(kMiddle, '2');
    hd_priority_set(raised, kMiddle);
    hd_unpark(owner);
    join(owner);
    CHECK(hd_mutex_owner(&mutex) == first);
    let_others_run();
    CHECK(log == "h12rl");
  });
}

TEST_CASE("inheritance is transitive, follows changes, and ends with the wait", "[priority]") {
  enum class Ending : uint8_t { kInterrupt, kRelease };
  const Ending ending = GENERATE(Ending::kInterrupt, Ending::kRelease);
  run_by_priority(1, [&] {
    hd_mutex inner{};
    hd_mutex outer{};
    const hd_thread root = start_at(2, [&] { with_lock(inner, park); });
    const hd_thread locker = start_at(3, [&] { with_lock(inner, [] {}); });
    const hd_thread joiner =
        start_at(4, [&] { with_lock(outer, [&] { hd_await(locker, HD_FOREVER); }); });
    const hd_thread top = start_at(kHigh, [&] { with_lock(outer, [] {}); });
    const auto levels = [&] {
      return std::vector{effective_level(root), effective_level(locker), effective_level(joiner)};
    };
    CHECK(levels() == std::vector(3, kHigh));
    hd_priority_set(top, kLow);
    CHECK(levels() == std::vector(3, kLow));
    hd_priority_set(locker, kMiddle);
    CHECK(levels() == std::vector{kMiddle, kMiddle, kLow});
    hd_priority_set(locker, 3);

    // At once, though `top` has not run yet.
    CHECK((ending == Ending::kInterrupt ? hd_interrupt(top, 1) : hd_release_wait(top)) == HD_OK);
    CHECK(levels() == std::vector(3, 4U));
    hd_interrupt(joiner, 1);
    CHECK(levels() == std::vector{3U, 3U, 4U});
    hd_unpark(root);
    for (const hd_thread thread : {top, joiner, locker, root}) join(thread);
  });
}

TEST_CASE("a lender that times out preempts its heir", "[priority]") {
  run_by_priority(1, [] {
    hd_mutex mutex{};
    std::atomic<bool> done{false};
    const hd_thread owner = start_at(kLow, [&] {
      with_lock(mutex, [&] {
        park();
        spin_until(done);
      });
    });
    hd_unpark(owner);
    CHECK(hd_mutex_lock(&mutex, hd_after(1'000'000)) == HD_TIMED_OUT);
    CHECK(effective_level(owner) == kLow);
    CHECK(hd_await(owner, hd_after(1'000'000)) == HD_TIMED_OUT);
    CHECK(effective_level(owner) == kLow);
    done = true;
    join(owner);
  });
}

TEST_CASE("mutexes stay exclusive while levels, deadlines and suspensions churn", "[priority]") {
  run_by_priority(any_worker_count(), [] {
    constexpr size_t kThreads = 8;
    hd_mutex mutexes[2] = {};
    uint64_t counts[2] = {};
    std::atomic<uint64_t> expected{0};
    std::atomic<hd_thread> handles[kThreads] = {};
    std::atomic<int> left_raised{0};
    const auto churn = [&](unsigned seed, bool green) {
      std::minstd_rand random(seed + 1);
      for (int round = 0; round < 400; ++round) {
        const size_t first = random() % 2;
        const hd_time deadline = random() % 4 == 0 ? hd_after(20'000) : HD_FOREVER;
        if (hd_mutex_lock(&mutexes[first], deadline) != HD_OK) continue;
        const uint64_t before = counts[first];
        const hd_thread other = handles[random() % kThreads];
        hd_priority_set(other, 1 + random() % 4);
        if (green) hd_yield();
        if (first == 0) with_lock(mutexes[1], [&] { ++counts[1], ++expected; });
        counts[first] = before + 1;
        ++expected;
        hd_mutex_unlock(&mutexes[first]);
        if (!green && hd_suspend(other, HD_FOREVER) == HD_OK) hd_resume(other);
      }
    };
    Gate finished;
    std::atomic<size_t> running{kThreads};
    for (unsigned i = 0; i < kThreads; ++i) {
      handles[i] = spawn_at(kLow, [&, i] {
        churn(i, true);
        uint32_t own = 0;
        uint32_t effective = 0;
        hd_priority_get(hd_self(), &own, &effective);
        if (own != effective) ++left_raised;
        if (--running == 0) finished.open();
      });
    }
    {
      const HostThread host([&] { churn(kThreads, false); });
    }
    finished.wait();
    for (const hd_thread thread : handles) join(thread);
    CHECK(counts[0] + counts[1] == expected);
    CHECK(left_raised == 0);
  });
}
