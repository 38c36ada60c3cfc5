// A worker's timers as others see them. The worker sets them; anyone may cancel or fire them.
// They hold one wake token for as long as there are any.
#pragma once

#include <atomic>

#include "platform/futex.h"
#include "sched/thread.h"
#include "sched/timer_queue.h"

namespace heddle::sched {

class Timers {
 public:
  // HD_FOREVER if there are none. It may be out of date.
  hd_time earliest() const { return earliest_.load(std::memory_order_relaxed); }
  bool empty() const { return earliest() == HD_FOREVER; }

  void set(Timer& timer, hd_time deadline);
  // Afterwards the timer has either fired in full or never will.
  void cancel(Timer& timer);
  // Adds to `woken` the threads that the caller must make ready. The caller holds a wake token, as
  // a worker that is awake does.
  void fire_due(hd_time now, ThreadList& woken);

 private:
  void publish_earliest();

  platform::RankedSpinLock<platform::LockRank::kTimers> lock_;
  std::atomic<hd_time> earliest_{HD_FOREVER};
  TimerQueue queue_;
};

// Cancels a thread's alarm, if it has one.
void cancel_alarm(Thread& thread);

}  // namespace heddle::sched
