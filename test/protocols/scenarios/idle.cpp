// Idle workers: no ready thread is left waiting while a worker sleeps.
//
// A wait on an Event keeps its worker, so only another worker can run the thread that ends it.
#include "scenarios/threads.h"

namespace heddle::checker {
namespace {

// A thread is queued just as the other worker runs out of work.
const Scenario spawned("idle.spawn", 2, 1, [] {
  run({.workers = 2}, [] {
    platform::Event ran;
    auto nothing = [] {};
    auto child = [&] { ran.notify(); };
    const Rival last_work(nothing);
    begin();
    spawn(child);
    ran.wait();
    end();
  });
});

// Likewise from a host thread, with no worker left awake.
const Scenario injected("idle.inject", 2, 1, [] {
  run({.workers = 2}, [] {
    const hd_thread main = hd_self();
    auto nothing = [] {};
    auto wake = [&] {
      hd_unpark(main);
      hd_wake_token_release();
    };
    const Rival last_work(nothing);
    hd_wake_token_acquire();
    HostThread waker(wake);
    begin();
    require(hd_park(HD_FOREVER, nullptr, nullptr) == HD_OK, "a false deadlock was reported");
    end();
  });
});

// The second spawn wakes nobody, as a worker is searching. That worker must wake the third.
const Scenario chained("idle.chain", 1, 1, [] {
  run({.workers = 3}, [] {
    platform::Event second_ran;
    platform::Event first_ran;
    auto first = [&] {
      second_ran.wait();
      first_ran.notify();
    };
    auto second = [&] { second_ran.notify(); };
    auto nothing = [] {};
    const Rival starts_a_carrier(nothing);
    join(starts_a_carrier.thread());
    begin();
    spawn(first);
    spawn(second);
    first_ran.wait();
    end();
  });
});

// A woken thread waits in the `next` slot of a worker that does not get round to it.
const Scenario handed_off("idle.handoff", 2, 1, [] {
  run({.workers = 2}, [] {
    platform::Event ran;
    auto sleep = [&] {
      hd_park(HD_FOREVER, nullptr, nullptr);
      ran.notify();
    };
    const Rival sleeper(sleep);
    begin();
    hd_unpark(sleeper.thread());
    ran.wait();
    end();
  });
});

}  // namespace
}  // namespace heddle::checker
