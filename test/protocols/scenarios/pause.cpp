// Stopping the world: no thread runs during a pause, and none stays stopped after it.
//
// Running threads and the pause's job write one plain variable, so any overlap is a data race.
#include "heddle/safepoint.h"
#include "scenarios/threads.h"
#include "sched/world.h"

namespace heddle::checker {
namespace {

void* do_nothing(void* /*argument*/) { return nullptr; }

// The outcome is how far the caller had got when the pause came.
template <uint32_t kFlags>
void pause_against_foreign_call() {
  run({.workers = 2}, [] {
    unsigned calls_done = 0;
    std::atomic<bool> over{false};
    auto call_out = [&] {
      hd_foreign_call(do_nothing, nullptr, kFlags);
      ++calls_done;
      for (; !over.load(std::memory_order_relaxed); platform::cpu_relax()) hd_poll(nullptr);
    };
    const Rival caller(call_out);
    begin();
    unsigned seen = 0;
    sched::pause([&] { seen = calls_done; });
    over.store(true, std::memory_order_relaxed);
    join(caller.thread());
    end(seen);
  });
}

const Scenario quick("pause.quick_call", 2, 2, pause_against_foreign_call<0>);
const Scenario blocking("pause.blocking_call", 2, 2, pause_against_foreign_call<HD_FOREIGN_BLOCKS>);

// The call lasts until the pause, so the monitor may be taking its worker as both go on.
const Scenario lasting("pause.long_call", 2, 1, [] {
  run({.workers = 2}, [] {
    unsigned heap = 0;
    platform::Event paused;
    auto wait_for_pause = [&] { paused.wait(); };
    auto call_out = [&] {
      ++heap;
      hd_foreign_call(call<decltype(wait_for_pause)>, &wait_for_pause, 0);
      ++heap;
    };
    const Rival caller(call_out);
    begin();
    sched::pause([&] {
      paused.notify();
      ++heap;
    });
    join(caller.thread());
    end();
  });
});

// Two threads ask for a pause at once, while a host thread keeps pauses out.
const Scenario rivals("pause.rivals", 2, 2, [] {
  run({.workers = 2}, [] {
    unsigned pauses = 0;
    auto pause = [&] { sched::pause([&] { ++pauses; }); };
    unsigned seen = 0;
    auto exclude = [&] {
      const sched::PauseExclusion exclusion;
      seen = pauses;
    };
    const Rival other(pause);
    HostThread host(exclude);
    begin();
    pause();
    join(other.thread());
    host.join();
    require(pauses == 2, "a pause was lost");
    end(seen);
  });
});

}  // namespace
}  // namespace heddle::checker
