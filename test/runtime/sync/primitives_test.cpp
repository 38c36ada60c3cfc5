#include "heddle/primitives.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include "support/objects.h"

using namespace heddle::test;

namespace {

uintptr_t take(hd_mailbox& mailbox) {
  void* value = nullptr;
  return hd_mailbox_take(&mailbox, &value, HD_FOREVER) == HD_OK ? number(value) : UINTPTR_MAX;
}

}  // namespace

TEST_CASE("a semaphore serves in order, and those behind a waiter that leaves", "[primitives]") {
  run({.workers = any_worker_count()}, [] {
    hd_semaphore semaphore{};
    hd_status greedy_status = HD_OK;
    const hd_thread greedy =
        spawn_waiting([&] { greedy_status = hd_semaphore_acquire(&semaphore, 3, HD_FOREVER); });
    const hd_thread modest =
        spawn_waiting([&] { hd_semaphore_acquire(&semaphore, 1, HD_FOREVER); });
    CHECK(hd_semaphore_release(&semaphore, 2) == HD_OK);
    CHECK(hd_semaphore_get_state(&semaphore).waiters == 2);
    CHECK(hd_semaphore_acquire(&semaphore, 1, HD_NO_WAIT) == HD_TIMED_OUT);
    CHECK(hd_semaphore_acquire(&semaphore, 0, HD_NO_WAIT) == HD_OK);

    hd_interrupt(greedy, kPoke);
    join(greedy);
    join(modest);
    CHECK(greedy_status == HD_INTERRUPTED);
    CHECK(hd_semaphore_get_state(&semaphore).permits == 1);
    CHECK(hd_semaphore_release(&semaphore, SIZE_MAX) == HD_INVALID);
    CHECK(hd_semaphore_acquire(&semaphore, 2, HD_FOREVER) == HD_DEADLOCK);

    const hd_thread last =
        spawn_waiting([&] { greedy_status = hd_semaphore_acquire(&semaphore, 2, HD_FOREVER); });
    hd_semaphore_close(&semaphore);
    join(last);
    CHECK(greedy_status == HD_CLOSED);
    CHECK(hd_semaphore_acquire(&semaphore, 1, HD_FOREVER) == HD_CLOSED);
  });
}

TEST_CASE("no permit is lost or made up by timeouts, interrupts and host threads", "[primitives]") {
  run({.workers = any_worker_count(), .slice_us = 50}, [] {
    constexpr size_t kPermits = 3;
    hd_semaphore semaphore{};
    hd_semaphore_release(&semaphore, kPermits);
    std::atomic<size_t> held = 0;
    std::atomic<bool> overdrawn = false;
    const auto use = [&](void (*pass)()) {
      for (size_t i = 0; i < 500; ++i) {
        const size_t wanted = 1 + i % kPermits;
        hd_interrupt_take(kPoke);
        const hd_time deadline = i % 4 == 0 ? hd_after(3'000) : HD_FOREVER;
        if (hd_semaphore_acquire(&semaphore, wanted, deadline) != HD_OK) continue;
        if ((held += wanted) > kPermits) overdrawn = true;
        pass();
        held -= wanted;
        hd_semaphore_release(&semaphore, wanted);
      }
    };
    hd_semaphore host_done{};
    hd_wake_token_acquire();
    std::thread host([&] {
      use([] {});
      hd_semaphore_release(&host_done, 1);
      hd_wake_token_release();
    });
    const auto threads = spawn_many(6, [&] { use(hd_yield); });
    for (size_t i = 0; i < 600; ++i) {
      hd_interrupt(threads[i % threads.size()], kPoke);
      hd_yield();
    }
    std::ranges::for_each(threads, join);
    CHECK(hd_semaphore_acquire(&host_done, 1, HD_FOREVER) == HD_OK);
    host.join();
    CHECK_FALSE(overdrawn);
    CHECK(hd_semaphore_get_state(&semaphore).permits == kPermits);
  });
}

TEST_CASE("a waiter that is interrupted as it is served passes on its gain", "[primitives]") {
  run({.workers = 1, .slice_us = kNoPreemption}, [] {
    hd_semaphore semaphore{};
    hd_event_flags flags{};
    hd_mailbox mailbox{};
    const auto check = [](const std::function<hd_status()>& wait, const Body& serve) {
      hd_status statuses[2] = {};
      const hd_thread first = spawn_waiting([&] { statuses[0] = wait(); });
      const hd_thread second = spawn_waiting([&] { statuses[1] = wait(); });
      serve();
      hd_interrupt(first, kPoke);
      join(first);
      join(second);
      CHECK(statuses[0] == HD_INTERRUPTED);
      CHECK(statuses[1] == HD_OK);
    };
    check([&] { return hd_semaphore_acquire(&semaphore, 2, HD_FOREVER); },
          [&] { hd_semaphore_release(&semaphore, 2); });
    check([&] { return hd_event_flags_wait(&flags, 1, HD_FLAGS_CLEAR, HD_FOREVER, nullptr); },
          [&] { hd_event_flags_set(&flags, 1); });
    void* value = nullptr;
    size_t chosen = 0;
    const hd_select_case receive{hd_mailbox_channel(&mailbox)};
    const Body put = [&] { hd_mailbox_put(&mailbox, word(1), HD_FOREVER); };
    check([&] { return hd_mailbox_take(&mailbox, &value, HD_FOREVER); }, put);
    check([&] { return hd_select(&receive, 1, HD_FOREVER, &chosen, &value); }, put);
  });
}

TEST_CASE("event flags wake those whom they satisfy, and clear for them", "[primitives]") {
  run({.workers = any_worker_count()}, [] {
    hd_event_flags flags{};
    uint64_t seen[4] = {};
    const auto waiter = [&](size_t index, uint64_t wanted, uint32_t mode) {
      return spawn_waiting([=, &flags, &seen] {
        hd_event_flags_wait(&flags, wanted, mode, HD_FOREVER, &seen[index]);
      });
    };
    const hd_thread all = waiter(0, 0b011, HD_FLAGS_ALL);
    const hd_thread any = waiter(1, 0b110, HD_FLAGS_ANY);
    const hd_thread first_taker = waiter(2, 0b100, HD_FLAGS_CLEAR);
    const hd_thread second_taker = waiter(3, 0b100, HD_FLAGS_CLEAR_ALL);

    CHECK(hd_event_flags_set(&flags, 0b101) == 0);
    CHECK(hd_event_flags_get_state(&flags).bits == 0b001);
    CHECK(hd_event_flags_get_state(&flags).waiters == 2);
    hd_event_flags_set(&flags, 0b010);
    CHECK(hd_event_flags_clear(&flags, 0b010) == 0b011);
    hd_event_flags_set(&flags, 0b100);
    for (const hd_thread thread : {all, any, first_taker, second_taker}) join(thread);
    CHECK(std::ranges::equal(seen, std::vector<uint64_t>{0b011, 0b101, 0b101, 0b101}));
    CHECK(hd_event_flags_get_state(&flags).bits == 0);

    CHECK(hd_event_flags_wait(&flags, 0, 0, HD_FOREVER, nullptr) == HD_INVALID);
    CHECK(hd_event_flags_wait(&flags, 1, 8, HD_FOREVER, nullptr) == HD_INVALID);
    CHECK(hd_event_flags_wait(&flags, 1, 0, hd_after(1'000), nullptr) == HD_TIMED_OUT);
    CHECK(hd_event_flags_get_state(&flags).waiters == 0);
    const hd_thread closer = spawn([&] { hd_event_flags_close(&flags); });
    CHECK(hd_event_flags_wait(&flags, 1, 0, HD_FOREVER, nullptr) == HD_CLOSED);
    join(closer);
  });
}

TEST_CASE("a host thread and a green one signal each other with event flags", "[primitives]") {
  run({.workers = any_worker_count()}, [] {
    hd_event_flags flags{};
    hd_wake_token_acquire();
    std::thread host([&] {
      while (hd_event_flags_wait(&flags, 1, HD_FLAGS_CLEAR, HD_FOREVER, nullptr) == HD_OK) {
        hd_event_flags_set(&flags, 2);
      }
    });
    int answers = 0;
    for (int i = 0; i < 200; ++i) {
      hd_event_flags_set(&flags, 1);
      if (hd_event_flags_wait(&flags, 2, HD_FLAGS_CLEAR, HD_FOREVER, nullptr) == HD_OK) ++answers;
    }
    hd_event_flags_close(&flags);
    host.join();
    hd_wake_token_release();
    CHECK(answers == 200);
  });
}

TEST_CASE("a mailbox holds one value, and nobody overtakes a waiter", "[primitives]") {
  run({.workers = any_worker_count()}, [] {
    hd_mailbox mailbox{};
    void* value = nullptr;
    CHECK_FALSE(hd_mailbox_peek(&mailbox, &value));
    CHECK(hd_mailbox_put(&mailbox, word(0), HD_NO_WAIT) == HD_OK);
    std::vector<hd_thread> putters;
    for (uintptr_t i = 1; i <= 3; ++i) {
      putters.push_back(spawn_waiting([&, i] { hd_mailbox_put(&mailbox, word(i), HD_FOREVER); }));
    }
    for (uintptr_t i = 0; i <= 3; ++i) {
      CHECK(hd_mailbox_put(&mailbox, word(9), HD_NO_WAIT) == HD_TIMED_OUT);
      CHECK((hd_mailbox_peek(&mailbox, &value) && number(value) == i));
      CHECK(take(mailbox) == i);
    }
    std::ranges::for_each(putters, join);

    uintptr_t taken = 0;
    const hd_thread taker = spawn_waiting([&] { taken = take(mailbox); });
    hd_mailbox_put(&mailbox, word(7), HD_NO_WAIT);
    CHECK(hd_mailbox_take(&mailbox, &value, HD_NO_WAIT) == HD_TIMED_OUT);
    join(taker);
    CHECK(taken == 7);
    hd_channel_destroy(hd_mailbox_channel(&mailbox));
  });
}

TEST_CASE("a mailbox in an old heap object keeps a young value alive", "[primitives]") {
  run({.workers = any_worker_count(), .gc_verify = 1}, [] {
    auto* mailbox = static_cast<hd_mailbox*>(hd_alloc(&array_type, sizeof(hd_mailbox)));
    for (int round = 0; round < 3; ++round) {
      hd_gc_collect(HD_COLLECT_MAJOR);
      elsewhere([&] { hd_mailbox_put(mailbox, make_list(10), HD_FOREVER); });
      hd_gc_collect(HD_COLLECT_MINOR);
      void* list = nullptr;
      CHECK(hd_mailbox_take(mailbox, &list, HD_NO_WAIT) == HD_OK);
      CHECK(is_list(static_cast<Node*>(list), 10));
    }
  });
}
