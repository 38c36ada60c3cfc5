#include <atomic>
#include <thread>

#include "reports.h"
#include "support/host.h"

using namespace heddle::test;

namespace {

// Each thread takes its own mutex and, once all have, that of the next.
struct Ring {
  explicit Ring(size_t size) : mutexes(size), statuses(size) {}

  void start(const std::function<hd_status(size_t, hd_mutex*)>& take_next) {
    for (size_t i = 0; i < mutexes.size(); ++i) {
      threads.push_back(spawn([this, i, take_next] {
        hd_mutex_lock(&mutexes[i], HD_FOREVER);
        ++holding;
        until([&] { return holding == mutexes.size(); });
        statuses[i] = take_next(i, &mutexes[(i + 1) % mutexes.size()]);
      }));
    }
  }
  void start() {
    start([](size_t, hd_mutex* next) { return hd_mutex_lock(next, HD_FOREVER); });
  }

  std::vector<hd_mutex> mutexes;
  std::vector<hd_status> statuses;
  std::vector<hd_thread> threads;
  std::atomic<size_t> holding = 0;
};

}  // namespace

TEST_CASE("a cycle is reported exactly once, however its threads race to close it", "[deadlock]") {
  Reports reports;
  run({.workers = any_worker_count()}, [&] {
    for (size_t round = 0; round < 60; ++round) {
      Ring ring(2 + round % 3);
      ring.start();
      const SeenReport report = reports.await(round);
      std::ranges::for_each(ring.threads, until_waiting);
      CHECK(reports.count() == round + 1);
      CHECK(report.kind == HD_REPORT_CYCLE);
      CHECK(report.names_only(ring.threads));
      CHECK(report.holders.front() == report.threads[1]);
      CHECK(report.holders.back() == report.threads.front());
      interrupt_and_join(ring.threads);
    }
    CHECK(hd_deadlock_count() == 60);
  });
}

TEST_CASE("raise ends every wait of a cycle, and off leaves it alone", "[deadlock]") {
  Reports reports;
  const uint64_t workers = any_worker_count();
  run({.workers = workers, .deadlock = HD_DEADLOCKS_OFF}, [&] {
    Ring ring(2);
    ring.start();
    std::ranges::for_each(ring.threads, until_waiting);
    interrupt_and_join(ring.threads);
    CHECK(reports.count() == 0);
  });
  run({.workers = workers, .deadlock = HD_DEADLOCKS_RAISE}, [&] {
    for (size_t round = 0; round < 30; ++round) {
      Ring ring(3);
      ring.start([](size_t, hd_mutex* next) {
        const hd_status status = hd_mutex_lock(next, HD_FOREVER);
        return hd_deadlock_cause() == HD_REPORT_CYCLE ? status : HD_INVALID;
      });
      std::ranges::for_each(ring.threads, join);
      CHECK(std::ranges::count(ring.statuses, HD_DEADLOCK) == 3);
      CHECK(reports.count() == round + 1);
    }
  });
}

TEST_CASE("a wait with a deadline or under an alarm is no part of a cycle", "[deadlock]") {
  Reports reports;
  const bool by_alarm = GENERATE(false, true);
  run({.workers = any_worker_count()}, [&] {
    Ring ring(2);
    ring.start([&](size_t i, hd_mutex* next) {
      if (i == 0 && by_alarm) hd_interrupt_at(hd_after(kHour), 1);
      return hd_mutex_lock(next, i == 0 && !by_alarm ? hd_after(kHour) : HD_FOREVER);
    });
    std::ranges::for_each(ring.threads, until_waiting);
    interrupt_and_join(ring.threads);
    CHECK(reports.count() == 0);
  });
}

TEST_CASE("locks taken in one order raise no alarm under contention", "[deadlock]") {
  Reports reports;
  run({.workers = any_worker_count(), .deadlock = HD_DEADLOCKS_RAISE}, [&] {
    hd_mutex mutexes[3] = {};
    std::atomic<int> failures = 0;
    const auto contend = [&] {
      for (size_t i = 0; i < 300; ++i) {
        for (size_t k = i % 3; k < 3; ++k) {
          if (hd_mutex_lock(&mutexes[k], HD_FOREVER) != HD_OK) ++failures;
          hd_yield();
        }
        for (size_t k = i % 3; k < 3; ++k) hd_mutex_unlock(&mutexes[k]);
      }
    };
    std::ranges::for_each(spawn_many(8, contend), join);
    CHECK(failures == 0);
    CHECK(reports.count() == 0);
  });
}

TEST_CASE("a join and the retaking of a condition's mutex close cycles too", "[deadlock]") {
  Reports reports;
  run({.workers = any_worker_count(), .deadlock = HD_DEADLOCKS_RAISE}, [&] {
    hd_mutex mutex{};
    hd_condition condition{};
    hd_status waited = HD_OK;
    const hd_thread waiter = spawn([&] {
      hd_mutex_lock(&mutex, HD_FOREVER);
      waited = hd_condition_wait(&condition, &mutex, HD_FOREVER);
    });
    until_waiting(waiter);
    hd_status joined = HD_OK;
    const hd_thread signaller = spawn([&] {
      hd_mutex_lock(&mutex, HD_FOREVER);
      hd_condition_signal(&condition);
      joined = hd_await(waiter, HD_FOREVER);
    });
    join(signaller);
    join(waiter);
    CHECK(waited == HD_DEADLOCK);
    CHECK(joined == HD_DEADLOCK);
    CHECK(reports.await(0).names_only({waiter, signaller}));
    CHECK(reports.await(0).says("waits for the end of thread"));
  });
}

TEST_CASE("a cycle that one thread leaves and comes back to is reported once", "[deadlock]") {
  Reports reports;
  run({.workers = any_worker_count()}, [&] {
    constexpr hd_interrupts kSignal = 2;
    std::atomic<size_t> handled = 0;
    Ring ring(3);
    ring.start([&](size_t, hd_mutex* next) {
      for (;; ++handled) {
        const hd_status status = hd_mutex_lock(next, HD_FOREVER);
        if (hd_interrupt_take(kSignal) == 0) return status;
      }
    });
    reports.await(0);
    for (size_t round = 0; round < 6; ++round) {
      std::ranges::for_each(ring.threads, until_waiting);
      hd_interrupt(ring.threads[round / 2], kSignal);
      until([&] { return handled > round; });
    }
    std::ranges::for_each(ring.threads, until_waiting);
    CHECK(reports.count() == 1);
    CHECK(hd_deadlock_count() == 1);
    interrupt_and_join(ring.threads);
  });
}

TEST_CASE("a cycle is found through a thread that is still reporting another", "[deadlock]") {
  Reports reports;
  Semaphore may_finish;
  reports.during_first = [&] { may_finish.wait(); };
  run({.workers = any_worker_count()}, [&] {
    hd_mutex own{};
    hd_mutex wanted{};
    const auto lock_both = [](hd_mutex& one, hd_mutex& other) {
      hd_mutex_lock(&one, HD_FOREVER);
      hd_mutex_lock(&other, HD_FOREVER);
    };
    const hd_thread reporter = spawn([&] {
      hd_mutex_lock(&own, HD_FOREVER);
      hd_park(HD_FOREVER, nullptr, nullptr);
      hd_mutex_lock(&wanted, HD_FOREVER);
    });
    until_waiting(reporter);
    const hd_thread first = spawn([&] { lock_both(wanted, own); });
    until_waiting(first);
    hd_unpark(reporter);
    CHECK(reports.await(0).names_only({reporter, first}));

    interrupt_and_join({first});
    const hd_thread second = spawn([&] { lock_both(wanted, own); });
    until_waiting(second);
    may_finish.post();
    until_waiting(reporter);
    CHECK((reports.count() == 2 && reports.await(1).names_only({reporter, second})));
    interrupt_and_join({reporter, second});
  });
}

TEST_CASE("a host thread can close a cycle", "[deadlock]") {
  Reports reports;
  run({.workers = any_worker_count()}, [&] {
    hd_mutex green{};
    hd_mutex hosts{};
    const hd_thread thread = spawn([&] {
      hd_mutex_lock(&green, HD_FOREVER);
      hd_park(HD_FOREVER, nullptr, nullptr);
      hd_mutex_lock(&hosts, HD_FOREVER);
    });
    until_waiting(thread);
    std::thread host([&] {
      hd_mutex_lock(&hosts, HD_FOREVER);
      hd_unpark(thread);
      host_waits_until_waiting(thread);
      hd_mutex_lock(&green, HD_FOREVER);
      hd_mutex_unlock(&green);
      hd_mutex_unlock(&hosts);
    });
    CHECK(reports.await(0).says("held by host thread"));
    interrupt_and_join({thread});
    join_host(host);
    CHECK(reports.count() == 1);
  });
}

TEST_CASE("shortcuts along a long chain hide no cycle", "[deadlock][many]") {
  constexpr size_t kLength = 2000;
  Reports reports;
  run({.workers = GENERATE(1U, 2U)}, [&] {
    // Each waits for the one before it. When interrupted, it waits for the last.
    std::vector<hd_thread> chain(kLength);
    for (size_t i = 0; i < kLength; ++i) {
      chain[i] = spawn([&, i] {
        i == 0 ? hd_park(HD_FOREVER, nullptr, nullptr) : hd_await(chain[i - 1], HD_FOREVER);
        if (hd_interrupt_take(2) != 0) hd_await(chain.back(), HD_FOREVER);
      });
      until_waiting(chain[i]);
    }
    CHECK(reports.count() == 0);
    hd_interrupt(chain[kLength / 2], 2);
    const SeenReport report = reports.await(0);
    CHECK(report.threads.size() == kLength / 2);
    CHECK(std::ranges::count(report.text, '\n') < 60);
    interrupt_and_join(chain);
  });
}
