// A wait is ended once, by one of a waker, its deadline and an interrupt, and none of them is lost.
#include "heddle/sync.h"
#include "scenarios/threads.h"

namespace heddle::checker {
namespace {

constexpr hd_interrupts kReason = 1;
constexpr hd_time kSoon = 20'000;

// All three race. The value arrives exactly once, and the losers leave the next wait alone.
const Scenario race("wait.race", 2, 3, [] {
  run({.workers = 2}, [] {
    hd_channel channel{};
    const hd_thread waiter = hd_self();
    int letter = 0;
    auto send = [&] {
      letter = 1;
      require(hd_channel_send(&channel, &letter, HD_FOREVER) == HD_OK, "the send failed");
    };
    auto interrupt = [&] { hd_interrupt(waiter, kReason); };
    const Rival sender(send);
    HostThread interrupter(interrupt);
    hd_wake_token_acquire();
    begin();
    void* value = nullptr;
    const hd_status status = hd_channel_receive(&channel, &value, hd_after(kSoon));
    require(status <= HD_INTERRUPTED, "the wait ended for no reason");
    hd_interrupt_mask(kReason);
    if (status != HD_OK) {
      require(hd_channel_receive(&channel, &value, HD_FOREVER) == HD_OK, "the value was lost");
    }
    require(value == &letter && letter == 1, "the wrong value arrived");
    hd_interrupt_mask(0);
    require(hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED, "the interrupt was lost");
    end(status);
  });
});

// Nothing but the interrupt can end this wait.
const Scenario interrupt("wait.interrupt", 2, 1, [] {
  run({.workers = 2}, [] {
    const hd_thread waiter = hd_self();
    auto interrupt = [&] { hd_interrupt(waiter, kReason); };
    const Rival interrupter(interrupt);
    begin();
    require(hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED, "the interrupt was lost");
    end();
  });
});

// A permit that comes too late is kept, and a timer that comes too late ends no other wait.
const Scenario timeout("wait.timeout", 2, 2, [] {
  run({.workers = 2}, [] {
    const hd_thread waiter = hd_self();
    auto unpark = [&] { hd_unpark(waiter); };
    const Rival waker(unpark);
    begin();
    const hd_time deadline = hd_after(kSoon);
    const hd_status status = hd_park(deadline, nullptr, nullptr);
    if (status != HD_OK) {
      require(status == HD_TIMED_OUT && hd_now() >= deadline, "the wait ended early");
      require(hd_park(HD_FOREVER, nullptr, nullptr) == HD_OK, "the permit was lost");
    }
    const hd_time later = hd_after(2 * kSoon);
    require(hd_park(later, nullptr, nullptr) == HD_TIMED_OUT && hd_now() >= later,
            "the next wait ended early");
    end(status);
  });
});

// A waiter that gives up swallows no wake-up that the next one needs.
const Scenario mutex("wait.mutex", 2, 2, [] {
  run({.workers = 2}, [] {
    hd_mutex mutex{};
    unsigned entries = 0;
    auto enter = [&] {
      if (hd_mutex_lock(&mutex, HD_FOREVER) != HD_OK) return;
      ++entries;
      hd_mutex_unlock(&mutex);
    };
    hd_mutex_lock(&mutex, HD_FOREVER);
    const hd_thread first = spawn(enter);
    while (hd_thread_get_state(first) != HD_THREAD_WAITING) hd_sleep_until(hd_after(kSoon));
    auto interrupt_and_enter = [&] {
      hd_interrupt(first, kReason);
      enter();
    };
    const Rival second(interrupt_and_enter);
    begin();
    hd_mutex_unlock(&mutex);
    join(first);
    join(second.thread());
    require(entries >= 1, "a wake-up was lost: nobody got the mutex");
    end(entries - 1);
  });
});

}  // namespace
}  // namespace heddle::checker
