// Idle workers: how they go to sleep, and who wakes them.
//
// Whoever queues a thread then looks for an idle worker. A worker first announces that it is idle
// and then looks at every queue once more. Both sides are sequentially consistent, so at least one
// sees the other, and no ready thread is left with every worker asleep.
//
// Two rules keep wake-ups rare:
//   - None is needed while a worker is searching. When it finds something, it wakes the next.
//   - A thread in a `next` slot usually runs within nanoseconds, where it is. So one idle worker
//     naps, and checks on those slots between naps; while it does, filling one wakes nobody.
#pragma once

#include <atomic>

#include "platform/fence.h"
#include "sched/worker.h"

namespace heddle::sched {

struct alignas(64) IdleCounts {
  std::atomic<int32_t> idle{0};  // Workers whose `rest` is not kAwake, retired ones too.
  std::atomic<int32_t> searching{0};
  std::atomic<int32_t> napping{0};
};
extern constinit IdleCounts idle_counts;

// Starts an idle worker searching, unless one is searching already.
void wake_any_worker();
// For work that only this worker can do.
void wake_worker(Worker& worker);

// After a push to a run queue.
inline void announce_work() {
  platform::full_fence();
  if (idle_counts.idle.load() != 0 && idle_counts.searching.load() == 0) wake_any_worker();
}

// After a store to a `next` slot. There is no fence, because nothing is lost if both sides miss:
// this worker is awake and will run the thread, and if it is slow to, the monitor wakes another.
inline void announce_handoff() {
  if (idle_counts.idle.load() != 0 && idle_counts.napping.load() == 0 &&
      idle_counts.searching.load() == 0) {
    wake_any_worker();
  }
}

// False if enough others are searching.
bool start_searching(Worker& worker);
void stop_searching_with_work(Worker& worker);

// Sleeps until there may be work, a timer is due, events come or it is `latest`. The threads that
// events wake end up in `woken`.
void rest(Worker& worker, ThreadList& woken, hd_time latest = HD_FOREVER);

// Leaves a worker that has no carrier idle. False if it has work after all, and needs one.
bool vacate(Worker& worker);
// Takes a vacant worker on which `thread` may run, for the caller's own OS thread, or returns null.
Worker* occupy_vacant_worker(Thread& thread);
bool occupy_if_vacant(Worker& worker);

void count_new_idle_worker();
void reset_idle_counts(int32_t idle);

}  // namespace heddle::sched
