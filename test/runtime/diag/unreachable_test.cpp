// Threads that wait on heap objects which nothing can reach. The objects are made on the threads
// that wait, so the main thread's stack never points to them.
#include <atomic>

#include "reports.h"

using namespace heddle::test;

namespace {

hd_type words = {.layout = HD_LAYOUT_TAGGED, .name = "words", .flags = HD_TYPE_NO_END_POINTERS};

hd_channel* new_channel() { return static_cast<hd_channel*>(hd_alloc(&words, sizeof(hd_channel))); }

hd_status receive(hd_channel* channel, hd_time deadline = HD_FOREVER) {
  void* value = nullptr;
  return hd_channel_receive(channel, &value, deadline);
}

hd_options reporting(hd_deadlock_mode mode = HD_DEADLOCKS_REPORT) {
  return {
      .flags = HD_PRIVATE_STACKS, .workers = any_worker_count(), .gc_verify = 1, .deadlock = mode};
}

}  // namespace

TEST_CASE("a thread on an unreachable object is reported once, and lives on", "[deadlock][gc]") {
  Reports reports;
  run(reporting(), [&] {
    uintptr_t kept = 0;
    const hd_thread leaked = spawn_waiting([&] {
      auto* volatile cell = static_cast<uintptr_t*>(hd_alloc(&words, 16));
      *cell = 42;
      receive(new_channel());
      kept = *cell;
    });
    const hd_thread joiner = spawn_waiting([&] { hd_await(leaked, HD_FOREVER); });
    for (int round = 0; round < 3; ++round) hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(reports.count() == 1);
    CHECK(reports.await(0).kind == HD_REPORT_UNREACHABLE);
    CHECK(reports.await(0).names_only({leaked, joiner}));
    CHECK(reports.await(0).says("deadlock"));
    interrupt_and_join({leaked, joiner});
    CHECK(kept == 42);
  });
}

TEST_CASE("unreachable threads are sought only on request", "[deadlock][gc]") {
  Reports reports;
  run(reporting(GENERATE(HD_DEADLOCKS_DEFAULT, HD_DEADLOCKS_OFF)), [&] {
    const hd_thread leaked = spawn_waiting([] { receive(new_channel()); });
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(reports.count() == 0);
    interrupt_and_join({leaked});
  });
}

TEST_CASE("a thread that something could still wake is not reported", "[deadlock][gc]") {
  Reports reports;
  run(reporting(HD_DEADLOCKS_RAISE), [&] {
    static hd_channel outside_heap;
    hd_channel* volatile reachable = new_channel();
    hd_weak* volatile ephemeron = nullptr;
    // A channel that only another waiting thread can reach, which in turn can be woken.
    const auto behind = [](const Body& wait) {
      hd_channel* volatile channel = new_channel();
      const hd_thread inner = spawn_waiting([&] { receive(channel); });
      wait();
      interrupt_and_join({inner});
    };
    std::atomic<int> nested = 0;
    const std::vector<Body> waits = {
        [] { receive(new_channel(), HD_FOREVER - 1); },
        [] {
          hd_interrupt_at(HD_FOREVER - 1, 1);
          receive(new_channel());
        },
        [] { receive(&outside_heap); },
        [&] { receive(reachable); },
        [&] {
          hd_channel* channel = new_channel();
          ephemeron = hd_weak_create(reachable, channel);
          receive(channel);
        },
    };
    std::vector<hd_thread> threads;
    threads.reserve(waits.size());
    for (const Body& wait : waits) {
      threads.push_back(spawn_waiting([&] {
        behind([&] {
          ++nested;
          wait();
          hd_interrupt_take(HD_INTERRUPT_ALL);
        });
      }));
    }
    CHECK(nested == 5);
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(reports.count() == 0);
    interrupt_and_join(threads);
  });
}

TEST_CASE("an object is reachable through a pointer into a waiting thread's stack",
          "[deadlock][gc]") {
  const bool is_private = GENERATE(false, true);
  hd_options options = reporting();
  options.flags = is_private ? HD_PRIVATE_STACKS : 0;
  Reports reports;
  run(options, [&] {
    auto* volatile letter = static_cast<void**>(hd_alloc(&words, 16));
    const hd_thread owner = spawn_waiting([&] {
      hd_channel* volatile channel = new_channel();
      hd_store(letter, letter, const_cast<hd_channel**>(&channel));
      receive(channel);
    });
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(reports.count() == (is_private ? 1 : 0));
    hd_channel_close(*static_cast<hd_channel**>(*letter));
    join(owner);
  });
}

TEST_CASE("a host thread's wake token holds the search back", "[deadlock][gc]") {
  Reports reports;
  run(reporting(), [&] {
    const hd_thread leaked = spawn_waiting([] { receive(new_channel()); });
    hd_wake_token_acquire();
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(reports.count() == 0);
    hd_wake_token_release();
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(reports.count() == 1);
    interrupt_and_join({leaked});
  });
}

TEST_CASE("raise finds a leak when the program goes idle, allocates, or would deadlock",
          "[deadlock][gc]") {
  enum class Occasion { kIdle, kAllocation, kTotalDeadlock };
  const Occasion occasion =
      GENERATE(Occasion::kIdle, Occasion::kAllocation, Occasion::kTotalDeadlock);
  Reports reports;
  run({.flags = HD_PRIVATE_STACKS, .workers = GENERATE(1U, 2U), .deadlock = HD_DEADLOCKS_RAISE},
      [&] {
        hd_status status = HD_OK;
        hd_report_kind cause = HD_REPORT_DUMP;
        const hd_thread leaked = spawn_waiting([&] {
          status = receive(new_channel());
          cause = hd_deadlock_cause();
        });
        for (void* list = nullptr; occasion == Occasion::kAllocation && reports.count() == 0;) {
          auto** node = static_cast<void**>(hd_alloc(&words, 256));
          *node = std::exchange(list, node);
        }
        CHECK(hd_join(leaked, occasion == Occasion::kIdle ? HD_FOREVER - 1 : HD_FOREVER, nullptr) ==
              HD_OK);
        CHECK(status == HD_DEADLOCK);
        CHECK(cause == HD_REPORT_UNREACHABLE);

        // With a root, or a search for leaks that is still under way could find this wait first.
        auto* rooted = new_channel();
        hd_handle_create(rooted);
        CHECK(receive(rooted) == HD_DEADLOCK);
        CHECK(hd_deadlock_cause() == HD_REPORT_TOTAL);
        CHECK(reports.count() == 1);
      });
}
