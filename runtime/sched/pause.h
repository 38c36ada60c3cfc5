// The workers' side of a pause; world.h has the side of the thread that asks for one.
//
// The pauser sets `pausing` and then waits until no worker's activity is kRunning. A worker sets
// kRunning and then reads `pausing`. All four are sequentially consistent, so at least one sees the
// other. With release and acquire both could miss, and a thread would run during the pause.
#pragma once

#include <atomic>

#include "sched/worker.h"

namespace heddle::sched {

extern constinit std::atomic<bool> pausing;

// The caller's thread, if it has one, must be described by its context.
void wait_out_pause(Worker& worker);

inline void stop_if_pausing(Worker& worker) {
  if (pausing.load()) [[unlikely]]
    wait_out_pause(worker);
}

inline void start_running(Worker& worker) {
  worker.activity.store(Worker::kRunning);
  stop_if_pausing(worker);
}

// Suspends this host thread's PauseExclusions, if it holds any, while it sleeps.
class PauseAllowance {
 public:
  PauseAllowance();
  PauseAllowance(const PauseAllowance&) = delete;
  ~PauseAllowance();
};

// In a forked child, inside the pause.
void reset_pause_after_fork();

}  // namespace heddle::sched
