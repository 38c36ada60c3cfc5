// Borrowing the executor.
#include <unistd.h>

#include "support/priorities.h"

using namespace heddle::test;

namespace {

hd_status borrow(Body body, hd_time deadline = HD_FOREVER) {
  return hd_borrow_executor(call_body, &body, deadline, nullptr);
}

}  // namespace

TEST_CASE("a borrower holds every thread still", "[priority]") {
  const uint64_t workers = GENERATE(1, 2);
  run_by_priority(workers, [] {
    std::atomic<bool> done{false};
    uint64_t steps[3] = {};  // Not atomic: the borrow is what orders them.
    std::vector<hd_thread> threads;
    for (uint64_t& count : steps) {
      threads.push_back(spawn_at(kLow, [&] { spin_until([&] { return ++count, done.load(); }); }));
    }
    int faults = 0;
    std::atomic<bool> urgent_ran{false};
    {
      const HostThread interrupts([&] {
        for (int round = 0; round < 30; ++round) {
          const hd_status status = borrow([&] {
            const uint64_t before = steps[0] + steps[1] + steps[2];
            urgent_ran = false;
            threads.push_back(spawn_at(kHigh, [&] { urgent_ran = true; }));
            hd_priority_rotate(kLow);
            borrow([] { usleep(100); });
            if (urgent_ran || steps[0] + steps[1] + steps[2] != before) ++faults;
          });
          if (status != HD_OK) ++faults;
        }
        done = true;
      });
    }
    for (const hd_thread thread : threads) join(thread);
    CHECK(faults == 0);
    CHECK(borrow([] {}) == HD_INVALID);
  });
}

TEST_CASE("a borrow leaves the order as it was, and can time out", "[priority]") {
  run_by_priority(1, [] {
    bool peer_ran = false;
    const hd_thread peer = spawn([&] { peer_ran = true; });
    std::atomic<hd_status> impatient{HD_INVALID};
    std::atomic<bool> borrowed{false};
    hd_preemption_disable();
    const HostThread interrupts([&] {
      impatient = borrow([] { std::abort(); }, hd_after(kMillisecond));
      borrow([&] { borrowed = true; });
    });
    spin_until([&] { return impatient != HD_INVALID; });
    hd_preemption_enable();
    spin_until(borrowed);
    CHECK(impatient == HD_TIMED_OUT);
    CHECK_FALSE(peer_ran);
    join(peer);
  });
}
