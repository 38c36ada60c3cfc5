// A wait is ended once, by one of a waker, its deadline and an interrupt, and none of them is lost.
#include "heddle/alarm.h"
#include "heddle/primitives.h"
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

// Each waits on both channels, and they meet on exactly one.
const Scenario selects("wait.select", 2, 1, [] {
  run({.workers = 2}, [] {
    hd_channel channels[2] = {};
    for (hd_channel& channel : channels) hd_channel_set_capacity(&channel, 0);
    const auto choose = [&](uintptr_t operation) {
      const hd_select_case cases[] = {{&channels[0], operation}, {&channels[1], operation}};
      size_t chosen = 0;
      require(hd_select(cases, 2, HD_FOREVER, &chosen, nullptr) == HD_OK, "the selects missed");
      return chosen;
    };
    size_t sent_on = 0;
    auto send = [&] { sent_on = choose(HD_SELECT_SEND); };
    const Rival sender(send);
    begin();
    const size_t received_on = choose(HD_SELECT_RECEIVE);
    join(sender.thread());
    require(sent_on == received_on, "the selects chose different channels");
    end();
  });
});

// An alarm on another worker's timers is either cancelled or called, never both.
const Scenario cancellation("wait.alarm", 2, 2, [] {
  run({.workers = 2}, [] {
    hd_alarm alarm{};
    unsigned calls = 0;
    platform::Event is_set;
    auto set = [&] {
      const auto count = [](void* data, uint64_t) { ++*static_cast<unsigned*>(data); };
      hd_alarm_set(&alarm, nullptr, hd_after(kSoon), 0, count, &calls);
      is_set.notify();
    };
    const Rival setter(set);
    is_set.wait();
    begin();
    const hd_alarm_state found = hd_alarm_cancel(&alarm);
    if ((found & HD_ALARM_FIRING) != 0) hd_alarm_wait(&alarm, HD_FOREVER);
    const unsigned expected = (found & HD_ALARM_SET) != 0 ? 0 : 1;
    require(calls == expected, "the cancellation's answer was wrong");
    hd_sleep_until(hd_after(2 * kSoon));
    require(calls == expected, "a cancelled alarm was called");
    end(calls);
  });
});

}  // namespace
}  // namespace heddle::checker
