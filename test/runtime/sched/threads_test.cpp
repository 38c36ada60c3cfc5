#include <algorithm>
#include <atomic>
#include <cfenv>
#include <stdexcept>
#include <string>
#include <vector>

#include "context/stack.h"
#include "platform/sanitizers.h"
#include "support/death.h"
#include "support/seeds.h"

using namespace heddle::test;

namespace {

void* identity(void* argument) { return argument; }

// The frame cannot be optimised away, and the depth is too great for any stack.
[[gnu::noinline]] size_t recurse(size_t depth, bool polls, hd_poll_handler handler) {
  volatile char frame[200];
  frame[0] = 1;
  if (polls) hd_poll(handler);
  return depth == SIZE_MAX ? 0 : recurse(depth + 1, polls, handler) + frame[0];
}

std::string report() {
  char* text = hd_thread_report();
  std::string copy = text;
  std::free(text);
  return copy;
}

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

TEST_CASE("an interrupt reaches a thread that spins, waits or has not started", "[sched]") {
  run_on_any_scheduler({}, [] {
    const hd_poll_handler unwind = [](hd_poll_event) { throw hd_interrupt_take(HD_INTERRUPT_ALL); };
    std::atomic<bool> started = false;
    std::atomic<hd_interrupts> seen = 0;
    const auto spin = [&] {
      try {
        started = true;
        spin_until(std::atomic<bool>(false), unwind);
      } catch (hd_interrupts reasons) {
        seen |= reasons;
      }
    };
    const hd_thread spinner = spawn(spin);
    until([&] { return started.load(); });
    const hd_thread waiter = spawn([&] {
      if (hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED) seen |= hd_interrupt_take(HD_INTERRUPT_ALL);
    });
    until_waiting(waiter);
    const hd_thread newborn = spawn(spin);
    hd_interrupt(newborn, 4);
    hd_interrupt(waiter, 2);
    hd_interrupt(spinner, 1);
    for (const hd_thread thread : {spinner, waiter, newborn}) join(thread);
    CHECK(seen == 7);
  });
}

TEST_CASE("a masked interrupt stays pending, and a new thread inherits the mask", "[sched]") {
  run_on_any_scheduler({}, [] {
    Gate gate;
    hd_status masked = HD_INVALID;
    hd_status unmasked = HD_INVALID;
    CHECK(hd_interrupt_mask(kPoke) == 0);
    const hd_thread thread = spawn([&] {
      masked = gate.wait();
      hd_interrupt_mask(0);
      unmasked = hd_sleep_until(HD_FOREVER);
    });
    hd_interrupt(thread, kPoke);
    until_waiting(thread);
    gate.open();
    join(thread);
    CHECK(masked == HD_OK);
    CHECK(unmasked == HD_INTERRUPTED);
  });
}

TEST_CASE("an alarm interrupts its thread, unless it is cancelled", "[sched]") {
  run_on_any_scheduler({}, [] {
    CHECK(hd_interrupt_at(hd_after(kMillisecond), kPoke) == HD_OK);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED);
    CHECK(hd_interrupt_take(HD_INTERRUPT_ALL) == kPoke);

    hd_interrupt_at(hd_after(kMillisecond), kPoke);
    while (hd_interrupt_pending() == 0) hd_poll(nullptr);
    hd_interrupt_take(kPoke);

    hd_interrupt_at(HD_FOREVER - 1, kPoke);
    hd_interrupt_at(HD_FOREVER, kPoke);
    join(spawn([] { hd_interrupt_at(HD_FOREVER - 1, kPoke); }));
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
}

TEST_CASE("exactly one of a wake-up, a timeout and an interrupt ends each wait", "[sched]") {
  run_on_any_scheduler({.slice_us = 50}, [] {
    constexpr uintptr_t kValues = 5'000;
    hd_channel channel{};
    hd_channel_set_capacity(&channel, 0);
    std::atomic<uintptr_t> sum = 0;
    const std::vector<hd_thread> receivers = spawn_many(4, [&] {
      void* value = nullptr;
      for (int64_t patience = 0;; patience = (patience + 700) % 9000) {
        const hd_status status = hd_channel_receive(&channel, &value, hd_after(patience));
        if (status == HD_CLOSED) break;
        if (status == HD_OK) sum += number(value);
        hd_interrupt_take(kPoke);
      }
    });
    for (uintptr_t value = 1; value <= kValues; ++value) {
      hd_channel_send(&channel, word(value), HD_FOREVER);
      hd_interrupt(receivers[value % receivers.size()], kPoke);
    }
    hd_channel_close(&channel);
    std::ranges::for_each(receivers, join);
    CHECK(sum == kValues * (kValues + 1) / 2);
    hd_channel_destroy(&channel);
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

TEST_CASE("the main thread learns of a deadlock, and the report says who waits for what",
          "[sched]") {
  run_on_any_scheduler({}, [] {
    hd_mutex mutex{};
    Gate gate;
    hd_mutex_lock(&mutex, HD_FOREVER);
    const hd_thread locker = spawn([&] { hd_mutex_lock(&mutex, HD_FOREVER); });
    const std::vector<hd_thread> crowd = spawn_many(20, [&] { gate.wait(); });
    hd_thread_set_name(locker, "locker");

    for (int round = 0; round < 2; ++round) {
      CHECK(hd_join(locker, HD_FOREVER, nullptr) == HD_DEADLOCK);
      const std::string text = report();
      CAPTURE(text);
      CHECK(text.starts_with("  thread 0 (main) waits for the end of thread "));
      CHECK(text.find("\"locker\" waits for a mutex") != std::string::npos);
      CHECK(text.find("held by thread 0 (main)") != std::string::npos);
      CHECK(text.find("and 12 more like it") != std::string::npos);
    }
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

TEST_CASE("a backtrace shows the frames of a parked thread and of the caller", "[diag]") {
  run_on_any_scheduler({}, [] {
    Gate gate;
    void* inside_caller = nullptr;
    const auto wait = [&]() __attribute__((noinline)) {
      inside_caller = __builtin_return_address(0);
      gate.wait();
      asm volatile("");
    };
    const hd_thread thread = spawn([&] {
      wait();
      asm volatile("");
    });
    until_waiting(thread);
    std::vector<void*> frames(64);
    frames.resize(hd_backtrace(thread, frames.data(), frames.size()));
    CHECK(std::ranges::count(frames, inside_caller) == 1);
    gate.open();
    join(thread);

    frames.resize(64);
    CHECK(hd_backtrace(thread, frames.data(), frames.size()) == 0);
    frames.resize(hd_backtrace(hd_self(), frames.data(), frames.size()));
    CHECK(std::ranges::count(frames, __builtin_return_address(0)) == 1);
  });
}

TEST_CASE("a stack overflow can be handled again and again", "[sched]") {
  run({.workers = 1}, [] {
    int overflows = 0;
    const hd_poll_handler unwind = [](hd_poll_event event) {
      hd_poll(nullptr);  // The handler has room for code that polls.
      throw hd_poll_event{event};
    };
    const auto overflow_thrice = [&] {
      for (int i = 0; i < 3; ++i) {
        try {
          recurse(0, true, unwind);
        } catch (hd_poll_event event) {
          if (event == HD_POLL_STACK_OVERFLOW) ++overflows;
        }
      }
    };
    overflow_thrice();
    join(spawn(overflow_thrice, {.stack_size = 1}));
    CHECK(overflows == 6);
  });
}

TEST_CASE("a stack overflow with no handler is a clear fatal error", "[sched][death]") {
  const bool polls = GENERATE(true, false);
  const bool old_kernel = GENERATE(false, true);
  const std::string message = last_words([=] {
    heddle::context::use_mprotect_guards(old_kernel);
    run({}, [=] { recurse(0, polls, nullptr); });
  });
  CHECK(message.starts_with("heddle: fatal error: stack overflow in a green thread"));
}

// ThreadSanitizer makes mappings of its own for each stack, and runs out of them first.
#ifndef HEDDLE_THREAD_SANITIZER
TEST_CASE("without guard regions, stacks still outnumber the limit on mappings", "[sched][many]") {
  heddle::context::use_mprotect_guards(true);
  run({.workers = 2}, [] {
    constexpr size_t kThreads = 70'000;
    Gate gate;
    std::atomic<size_t> started = 0;
    const std::vector<hd_thread> threads = spawn_many(kThreads, [&] {
      if (++started == kThreads) gate.open();
      gate.wait();
    });
    std::ranges::for_each(threads, join);
    CHECK(started == kThreads);
  });
  heddle::context::use_mprotect_guards(false);
}
#endif
