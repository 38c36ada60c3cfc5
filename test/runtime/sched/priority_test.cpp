// Strict priorities: the order of threads, and preemption.
#include <unistd.h>

#include <csignal>

#include "support/death.h"
#include "support/priorities.h"

using namespace heddle::test;

namespace {

void spin_for(int64_t duration) {
  const hd_time end = hd_after(duration);
  spin_until([&] { return hd_now() >= end; });
}

}  // namespace

TEST_CASE("the most urgent thread runs, and equals run in order", "[priority]") {
  run_by_priority(1, [] {
    std::vector<int> order;
    std::vector<int> expected;
    for (int round = 0; round < 2; ++round) {
      for (int level = HD_LEVEL_LOWEST; level <= HD_LEVEL_HIGHEST; ++level) {
        spawn_at(level, [&, level, round] { order.push_back(2 * level - round); });
      }
    }
    for (int tag = 2 * HD_LEVEL_HIGHEST; tag > 0; --tag) expected.push_back(tag);
    let_others_run();
    CHECK(order == expected);
  });
}

TEST_CASE("a thread starts at its creator's own level", "[priority]") {
  run_by_priority(1, [] {
    CHECK(hd_priority_in_force());
    CHECK(effective_level(hd_self()) == HD_LEVEL_DEFAULT);
    uint32_t level = 0;
    // The join lends the parent a higher level, which is not its own.
    join(spawn_at(kLow, [&] { level = effective_level(spawn([] {})); }));
    CHECK(level == kLow);
  });
}

TEST_CASE("a wake-up preempts at the next poll, and the loser keeps its place", "[priority]") {
  run_by_priority(1, [] {
    std::string log;
    const hd_thread urgent = spawn_at(kHigh, [&] {
      hd_park(HD_FOREVER, nullptr, nullptr);
      log += 'U';
    });
    spawn_at(kLow, [&] {
      hd_unpark(urgent);
      log += 'a';
      hd_poll(nullptr);
      log += 'a';
    });
    spawn_at(kLow, [&] { log += 'b'; });
    let_others_run();
    CHECK(log == "aUab");
  });
}

TEST_CASE("timers, descriptors and host threads preempt threads that never yield", "[priority]") {
  const uint64_t workers = GENERATE(1, 2);
  run_by_priority(workers, [&] {
    std::atomic<bool> done{false};
    std::atomic<uint64_t> spinning{0};
    std::vector<hd_thread> spinners;
    spinners.reserve(workers);
    for (uint64_t i = 0; i < workers; ++i) {
      spinners.push_back(spawn_at(kLow, [&] {
        ++spinning;
        spin_until(done);
      }));
    }
    while (spinning != workers) hd_sleep_until(hd_after(kMillisecond));

    const hd_thread self = hd_self();
    {
      const HostThread waker([&] {
        host_waits_until_waiting(self);
        hd_unpark(self);
      });
      CHECK(hd_park(HD_FOREVER, nullptr, nullptr) == HD_OK);
    }
    int ends[2];
    hd_fd reader = 0;
    CHECK(pipe(ends) == 0);
    CHECK(hd_fd_adopt(ends[0], 0, &reader) == HD_OK);
    {
      const HostThread writer([&] {
        host_waits_until_waiting(self);
        close(ends[1]);
      });
      char byte = 0;
      size_t count = 1;
      CHECK(hd_fd_read(reader, &byte, 1, HD_FOREVER, &count) == HD_OK);
    }
    hd_fd_close(reader);
    done = true;
    for (const hd_thread spinner : spinners) join(spinner);
  });
}

TEST_CASE("there is no time slice unless one is asked for", "[priority]") {
  std::atomic<bool> peer_ran{false};
  SECTION("none") {
    run_by_priority(1, [&] {
      spawn([&] { peer_ran = true; });
      spin_for(40 * kMillisecond);
      CHECK_FALSE(peer_ran);
    });
  }
  SECTION("a slice is shared only within a level") {
    run({.workers = 1, .slice_us = 200, .policy = HD_POLICY_PRIORITY}, [&] {
      bool lower_ran = false;
      const hd_thread lower = spawn_at(kLow, [&] { lower_ran = true; });
      spawn([&] { peer_ran = true; });
      spin_until(peer_ran);
      spin_for(2 * kMillisecond);
      CHECK_FALSE(lower_ran);
      join(lower);
    });
  }
  SECTION("a thread that is preempted often still uses up its slice") {
    run({.workers = 1, .slice_us = 2000, .policy = HD_POLICY_PRIORITY}, [&] {
      const hd_thread ticker = spawn_at(HD_LEVEL_HIGHEST, [&] {
        while (!peer_ran) hd_park(HD_FOREVER, nullptr, nullptr);
      });
      spawn([&] { peer_ran = true; });
      spin_until([&] { return hd_unpark(ticker), peer_ran.load(); });
      hd_unpark(ticker);
      join(ticker);
    });
  }
}

TEST_CASE("counted polls yield every so many", "[priority]") {
  run({.workers = 1, .policy = HD_POLICY_PRIORITY, .yield_polls = 3}, [] {
    std::string log;
    for (const char name : {'a', 'b'}) {
      spawn_at(kLow, [&, name] {
        for (int i = 0; i < 7; ++i) {
          log += name;
          hd_poll(nullptr);
        }
      });
    }
    let_others_run();
    CHECK(log == "aaabbbaaabbbab");
  });
}

TEST_CASE("a level can be rotated", "[priority]") {
  run_by_priority(1, [] {
    std::string log;
    for (const char name : {'a', 'b', 'c'}) {
      spawn_at(kLow, [&, name] {
        log += name;
        if (name == 'b') hd_priority_rotate(kLow);
        log += name;
      });
    }
    CHECK(hd_priority_rotate(kLow) == HD_OK);
    CHECK(hd_priority_rotate(kHigh) == HD_OK);
    let_others_run();
    CHECK(log == "bccaab");
  });
}

TEST_CASE("rotating from outside displaces the running thread", "[priority]") {
  run_by_priority(1, [] {
    std::atomic<bool> peer_ran{false};
    spawn([&] { peer_ran = true; });
    const HostThread ticker([] { hd_priority_rotate(HD_LEVEL_DEFAULT); });
    spin_until(peer_ran);
    CHECK(peer_ran);
  });
}

TEST_CASE("with several workers the most urgent threads run", "[priority]") {
  run_by_priority(3, [] {
    std::atomic<bool> done{false};
    std::atomic<uint64_t> steps[3] = {};
    const auto spinner = [&](uint32_t level, int index) {
      return spawn_at(level,
                      [&, index] { spin_until([&] { return ++steps[index], done.load(); }); });
    };
    const auto advances = [&](int index) {
      const uint64_t before = steps[index];
      spin_until([&] { return steps[index] > before + 100; });
    };
    const hd_thread threads[] = {spinner(kLow, 0), spinner(kMiddle, 1)};
    advances(0);
    advances(1);
    const hd_thread high = spinner(kHigh, 2);
    advances(2);
    const uint64_t low_steps = steps[0];
    advances(1);
    advances(2);
    CHECK(steps[0] == low_steps);

    hd_priority_set(threads[0], kHigh);
    advances(0);
    const uint64_t middle_steps = steps[1];
    advances(2);
    CHECK(steps[1] == middle_steps);
    done = true;
    for (const hd_thread thread : {threads[0], threads[1], high}) join(thread);
  });
}

TEST_CASE("pinned and bound threads keep their place as workers come and go", "[priority]") {
  run_by_priority(3, [] {
    std::atomic<int> strays{0};
    join(spawn([&] { strays += hd_current_worker() != 2 ? 1 : 0; },
               {.flags = HD_THREAD_PINNED, .worker = 2}));
    std::vector<hd_thread> threads;
    for (uint32_t i = 0; i < 9; ++i) {
      const uint32_t flags = i % 3 == 0 ? HD_THREAD_BOUND : HD_THREAD_PINNED;
      const auto body = [] {
        for (int turn = 0; turn < 100; ++turn) hd_yield();
      };
      threads.push_back(spawn(body, {.flags = flags, .worker = i, .priority = kLow + i % 2}));
    }
    for (const hd_thread thread : threads) {
      CHECK(hd_set_worker_count(1 + thread % 4) == HD_OK);
      join(thread);
    }
    CHECK(strays == 0);
  });
}

TEST_CASE("a pinned thread that waits its turn moves to its new worker at once", "[priority]") {
  run_by_priority(1, [] {
    std::atomic<uint32_t> ran_on{0};
    const hd_thread pinned = spawn([&] { ran_on = hd_current_worker(); },
                                   {.flags = HD_THREAD_PINNED, .worker = 1, .priority = kLow});
    CHECK(hd_set_worker_count(2) == HD_OK);
    spin_until([&] { return ran_on == 1; });
    join(pinned);
  });
}

TEST_CASE("a run of short foreign calls keeps no sleeper from waking", "[priority]") {
  const uint64_t policy = GENERATE(HD_POLICY_FAIR, HD_POLICY_PRIORITY);
  run({.workers = 1, .slice_us = kNoPreemption, .policy = policy}, [] {
    std::atomic<bool> done{false};
    const hd_thread caller = spawn_at(kLow, [&] {
      for (; !done; hd_poll(nullptr)) hd_foreign_call([](void* same) { return same; }, nullptr, 0);
    });
    for (int round = 0; round < 20; ++round) CHECK(hd_sleep_until(hd_after(100'000)) == HD_OK);
    done = true;
    join(caller);
  });
}

TEST_CASE("a foreign call that blocks lets less urgent threads run", "[priority]") {
  run_by_priority(1, [] {
    int ends[2];
    CHECK(pipe(ends) == 0);
    const hd_thread closer = spawn_at(kLow, [&] { close(ends[1]); });
    const hd_entry read_to_end = [](void* end) -> void* {
      char byte = 0;
      return word(read(*static_cast<int*>(end), &byte, 1));
    };
    CHECK(hd_foreign_call(read_to_end, &ends[0], 0) == nullptr);
    join(closer);
    close(ends[0]);
  });
}

TEST_CASE("a busy thread starves neither signals nor service threads", "[priority]") {
  run_by_priority(1, [] {
    std::atomic<bool> handled{false};
    std::atomic<bool> served{false};
    CHECK(hd_signal_watch(SIGUSR1, hd_self(), 1) == HD_OK);
    const hd_thread busy = spawn_at(HD_LEVEL_DEFAULT + 1, [&] {
      spawn([&] { served = true; }, {.flags = HD_THREAD_SERVICE});
      spin_until(served);
      raise(SIGUSR1);
      spin_until(handled);
    });
    CHECK(hd_park(HD_FOREVER, nullptr, nullptr) == HD_INTERRUPTED);
    hd_interrupt_take(1);
    CHECK(hd_signal_take() == SIGUSR1);
    handled = true;
    CHECK(hd_signal_take() == 0);
    CHECK(effective_level(hd_self()) == HD_LEVEL_DEFAULT);
    join(busy);
  });
}

TEST_CASE("a shutdown drops an urgent thread that ignores it", "[priority]") {
  const uint64_t seed = GENERATE(0, 1);
  bool woke = false;
  run({.workers = 1, .shutdown_grace_us = 1000, .seed = seed, .policy = HD_POLICY_PRIORITY}, [&] {
    const hd_thread_options options{.size = sizeof options, .priority = HD_LEVEL_HIGHEST};
    const hd_entry stubborn = [](void* flag) -> void* {
      *static_cast<bool*>(flag) = hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED;
      for (;;) hd_poll(nullptr);
    };
    hd_spawn(&options, stubborn, &woke, nullptr);
  });
  // On the real clock the grace may be over before the thread has had a turn.
  CHECK((woke || seed == 0));
}

TEST_CASE("a forked child keeps its level and the policy", "[priority][fork]") {
  run_by_priority(1, [] {
    hd_priority_set(hd_self(), kHigh);
    const hd_thread parents = spawn_at(kLow, [] {});
    int pid = -1;
    CHECK(hd_fork(&pid) == HD_OK);
    if (pid == 0) {
      std::string log;
      spawn_at(kLow, [&] { log += 'l'; });
      spawn_at(kMiddle, [&] { log += 'm'; });
      let_others_run();
      _exit(log == "ml" && effective_level(hd_self()) == kHigh ? 0 : 1);
    }
    CHECK(exit_status_of(pid) == 0);
    join(parents);
  });
}

TEST_CASE("priority calls refuse what they cannot do", "[priority]") {
  const hd_entry nothing = [](void*) -> void* { return nullptr; };
  run_by_priority(1, [&] {
    CHECK(hd_priority_set(hd_self(), 0) == HD_INVALID);
    CHECK(hd_priority_set(hd_self(), HD_LEVEL_HIGHEST + 1) == HD_INVALID);
    CHECK(hd_priority_rotate(0) == HD_INVALID);
    const hd_thread_options options{.size = sizeof options, .priority = HD_LEVEL_HIGHEST + 1};
    CHECK(hd_spawn(&options, nothing, nullptr, nullptr) == HD_INVALID);
    const hd_thread ended = spawn([] {});
    join(ended);
    for (const hd_thread stale : {ended, hd_thread{0}, hd_thread{UINT64_MAX}}) {
      CHECK(hd_priority_set(stale, kLow) == HD_STALE);
    }
  });
  run({.workers = 1}, [&] {
    CHECK_FALSE(hd_priority_in_force());
    CHECK(hd_priority_set(hd_self(), kLow) == HD_INVALID);
    CHECK(hd_suspend(hd_self(), HD_FOREVER) == HD_INVALID);
    const hd_thread_options options{.size = sizeof options, .flags = HD_THREAD_SUSPENDED};
    CHECK(hd_spawn(&options, nothing, nullptr, nullptr) == HD_INVALID);
  });
}
