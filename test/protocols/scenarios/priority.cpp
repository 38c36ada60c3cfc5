// Strict priorities: nothing but the one request, or the one timer, gets an urgent thread to run.
#include "heddle/bands.h"
#include "heddle/fiber.h"
#include "heddle/safepoint.h"
#include "scenarios/threads.h"
#include "sched/monitor.h"

namespace heddle::checker {
namespace {

// A host thread wakes a more urgent thread while the running one rewrites its poll word.
template <typename Rewrite>
void preempt_during(Rewrite rewrite) {
  const hd_thread_options options{.size = sizeof options, .priority = HD_LEVEL_HIGHEST};
  auto end_when_woken = [] {
    hd_park(HD_FOREVER, nullptr, nullptr);
    end();
  };
  hd_thread urgent = 0;
  hd_spawn(&options, call<decltype(end_when_woken)>, &end_when_woken, &urgent);
  hd_poll(nullptr);
  auto wake = [&] { hd_unpark(urgent); };
  [[maybe_unused]] HostThread waker(wake);
  begin();
  rewrite();
  for (;; platform::cpu_relax()) hd_poll(nullptr);
}

constexpr hd_time kMoment = 20 * platform::kMicrosecond;
constexpr hd_options kOneStrictWorker{.workers = 1, .policy = HD_POLICY_PRIORITY};

void* return_at_once(void* /*argument*/) { return nullptr; }

const Scenario call_return("priority.foreign_call", 2, 1, [] {
  run(kOneStrictWorker,
      [] { preempt_during([] { hd_foreign_call(return_at_once, nullptr, 0); }); });
});

const Scenario region_end("priority.region", 2, 1, [] {
  run(kOneStrictWorker, [] {
    preempt_during([] {
      hd_preemption_disable();
      hd_preemption_enable();
    });
  });
});

const Scenario fiber_switch("priority.fiber", 2, 1, [] {
  run(kOneStrictWorker, [] {
    hd_fiber* fiber = hd_fiber_create(nullptr, [](void*) -> void* {
      for (;;) hd_fiber_yield(nullptr, nullptr);
    });
    hd_fiber_resume(fiber, nullptr, nullptr);
    preempt_during([&] { hd_fiber_resume(fiber, nullptr, nullptr); });
  });
});

// The host is inside hd_enter, so the monitor fires its band's timers. The worker wakes, sets one
// and is vacant again while the monitor takes its last look before a sleep.
const Scenario open_band("priority.open_band", 2, 1, [] {
  constexpr hd_time kUntilMonitorSleeps = 1'000 * platform::kMillisecond;
  const hd_band band{sizeof band, HD_LEVEL_LOWEST, HD_LEVEL_HIGHEST, 0, HD_BAND_HOST_DRIVEN};
  const hd_options options = for_checking({.bands = &band, .band_count = 1});
  require(hd_start(&options) == HD_OK && hd_band_run_pass(0, HD_NO_WAIT, nullptr) == HD_OK,
          "the first pass failed");
  auto sleep_when_woken = [] {
    auto wake = [sleeper = hd_self()] {
      platform::Event().wait(hd_after(kUntilMonitorSleeps));
      begin();
      sched::wake_monitor();
      platform::Event().wait(hd_after(kMoment));
      hd_unpark(sleeper);
    };
    hd_wake_token_acquire();
    HostThread waker(wake);
    hd_park(HD_FOREVER, nullptr, nullptr);
    hd_sleep_until(hd_after(kMoment));
    end();
  };
  hd_enter(nullptr, call<decltype(sleep_when_woken)>, &sleep_when_woken, nullptr);
});

// A worker is asked to run a pinned thread, and then retired, on its way to sleep.
const Scenario shrunk("priority.shrink", 2, 1, [] {
  run({.workers = 2, .policy = HD_POLICY_PRIORITY}, [] {
    const hd_thread_options options{.size = sizeof options, .flags = HD_THREAD_PINNED, .worker = 1};
    auto nothing = [] {};
    const Rival last_work(nothing);
    begin();
    hd_thread pinned = 0;
    require(hd_spawn(&options, return_at_once, nullptr, &pinned) == HD_OK, "a spawn failed");
    hd_set_worker_count(1);
    join(pinned);
    end();
  });
});

// A third worker is added while the second has chosen a thread and still counts as searching.
// A wait on an Event keeps its worker, so the last thread needs the third.
const Scenario grown("priority.grow", 2, 1, [] {
  run(kOneStrictWorker, [] {
    platform::Event first_ran;
    platform::Event second_ran;
    auto first = [&] {
      second_ran.wait();
      first_ran.notify();
    };
    auto second = [&] { second_ran.notify(); };
    spawn(first);
    spawn(second);
    hd_set_worker_count(2);
    begin();
    hd_set_worker_count(3);
    first_ran.wait();
    end();
  });
});

// Likewise, but the third worker sleeps in retirement, and what waits for it is a callback.
const Scenario recalled("priority.recall", 2, 1, [] {
  run({.workers = 3, .policy = HD_POLICY_PRIORITY}, [] {
    platform::Event called;
    platform::Event all_have_carriers;
    auto hold_worker = [&] { all_have_carriers.wait(); };
    auto release_worker = [&] { all_have_carriers.notify(); };
    auto await_call = [&] {
      called.wait();
      end();
    };
    hd_callback callback{};
    const auto notify = [](void* event) { static_cast<platform::Event*>(event)->notify(); };
    require(hd_callback_bind(&callback, HD_LEVEL_DEFAULT, notify, &called) == HD_OK, "no callback");
    const Rival second(hold_worker);
    const Rival third(release_worker);
    platform::Event().wait(hd_after(kMoment));
    hd_set_worker_count(1);
    hd_set_worker_count(2);
    spawn(await_call);
    begin();
    hd_callback_post(&callback);
    hd_set_worker_count(3);
    platform::Event().wait();
  });
});

}  // namespace
}  // namespace heddle::checker
