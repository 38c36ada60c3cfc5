// The run queue: each thread that is pushed is taken exactly once, with what was written to it.
#include "sched/run_queue.h"

#include "scenarios/threads.h"

namespace heddle::checker {
namespace {

using sched::RunQueue;
using sched::Thread;

constexpr unsigned kThreads = 5;

// The counts are plain, so a take that is not ordered after its push is a data race.
struct Ledger {
  void make_ready(unsigned index) { due[index] = 1; }
  bool take(const Thread* thread) {
    if (thread != nullptr) require(due[thread - threads]-- == 1, "a thread was taken twice");
    return thread != nullptr;
  }
  void drain(RunQueue& queue) {
    while (take(queue.pop())) {
    }
  }
  void require_settled() const {
    for (const int count : due) require(count == 0, "a thread was lost");
  }

  Thread threads[kThreads];
  int due[kThreads] = {};
};

struct SmallQueue : RunQueue {
  SmallQueue() { create(2); }
};

// The ring wraps round and grows while two thieves rob it, and each other.
const Scenario steal("run_queue.steal", 3, 2, [] {
  Ledger ledger;
  SmallQueue own;
  SmallQueue loot[2];
  bool stole_from_thief = false;
  auto first_thief = [&] {
    if (loot[0].steal_from(own) && loot[1].empty()) ledger.drain(loot[0]);
  };
  auto second_thief = [&] {
    if (loot[1].steal_from(own)) ledger.drain(loot[1]);
    stole_from_thief = loot[1].steal_from(loot[0]);
  };
  HostThread thieves[] = {HostThread(first_thief), HostThread(second_thief)};
  begin();
  for (unsigned i = 0; i < kThreads; ++i) {
    ledger.make_ready(i);
    own.push(ledger.threads[i]);
    if (i == 1) ledger.take(own.pop());
  }
  ledger.take(own.pop());
  for (HostThread& thief : thieves) thief.join();
  for (RunQueue* queue : {&own, &loot[0], &loot[1]}) ledger.drain(*queue);
  ledger.require_settled();
  end(stole_from_thief ? 1 : 0);
});

// A joiner claims threads out of turn, while the owner drops their void entries to make room.
const Scenario claim("run_queue.claim", 3, 2, [] {
  Ledger ledger;
  SmallQueue own;
  SmallQueue loot;
  bool claimed = false;
  auto thief = [&] {
    if (loot.steal_from(own)) ledger.drain(loot);
  };
  auto joiner = [&] {
    claimed = sched::claim_unstarted(ledger.threads[0]) && ledger.take(&ledger.threads[0]);
  };
  HostThread others[] = {HostThread(thief), HostThread(joiner)};
  begin();
  for (unsigned i = 0; i < 3; ++i) {
    ledger.make_ready(i);
    ledger.threads[i].unclaimed.store(true, std::memory_order_release);
    own.push_unstarted(ledger.threads[i]);
  }
  ledger.drain(own);
  for (HostThread& other : others) other.join();
  ledger.require_settled();
  end(claimed ? 1 : 0);
});

}  // namespace
}  // namespace heddle::checker
