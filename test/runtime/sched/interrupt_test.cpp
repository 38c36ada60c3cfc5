// Interrupts, their masks, and their race with the other ends of a wait.
#include <algorithm>
#include <atomic>
#include <vector>

#include "support/seeds.h"

using namespace heddle::test;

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
