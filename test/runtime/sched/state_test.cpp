// What hd_thread_get_state tells of a thread that is on its way into a wait.
#include <thread>

#include "sched/current.h"
#include "sched/wait.h"
#include "support/green.h"

using namespace heddle::test;

// Between the two, a condition's waiter still holds its mutex.
TEST_CASE("a thread counts as waiting once it has parked, not once it has armed its wait",
          "[sched]") {
  const bool on_host = GENERATE(false, true);
  run({.workers = 1}, [=] {
    std::atomic<hd_thread> waiter = 0;
    hd_thread_state armed = HD_THREAD_ENDED;
    const Body wait = [&] {
      heddle::sched::Thread& self = heddle::sched::calling_thread();
      heddle::sched::arm(self, {.what = "an interrupt"});
      armed = hd_thread_get_state(self.handle());
      waiter = self.handle();
      heddle::sched::park(self, HD_FOREVER);
    };
    std::thread host(on_host ? wait : [] {});
    const hd_thread green = spawn(on_host ? [] {} : wait);
    until([&] { return waiter != 0; });
    until_waiting(waiter);
    CHECK(armed == HD_THREAD_RUNNABLE);
    hd_interrupt(waiter, kPoke);
    join(green);
    host.join();
  });
}
