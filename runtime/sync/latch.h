// Something that happens once, and that green threads can wait for. Closed when zeroed.
#pragma once

#include <atomic>

#include "sched/wait.h"

namespace heddle::sync {

class Latch {
 public:
  bool is_open() const { return open_.load(std::memory_order_acquire); }

  hd_status wait(sched::Thread& self, const sched::WaitReason& reason, hd_time deadline) {
    guard_.lock();
    if (!is_open()) return wait_in(waiters_, guard_, self, reason, deadline);
    guard_.unlock();
    return HD_OK;
  }

  // The caller makes `woken` ready once it holds no lock.
  void open(sched::ThreadList& woken) {
    const std::lock_guard held(guard_);
    open_.store(true, std::memory_order_release);
    wake_all(waiters_, HD_OK, woken);
  }

 private:
  platform::RankedSpinLock<platform::LockRank::kLatch> guard_;
  std::atomic<bool> open_{false};
  sched::WaitList waiters_;
};

}  // namespace heddle::sync
