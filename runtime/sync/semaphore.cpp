// The counting semaphore.
//
// Permits go straight to waiters, so a woken thread has nothing left to compete for.
//
// Invariant, under the lock: the first waiter wants more permits than there are, or has stopped
// waiting and will serve the others as it leaves.
#include "heddle/primitives.h"
#include "sched/dispatch.h"
#include "sched/seeded.h"
#include "sched/wait.h"

namespace heddle::sync {
namespace {

using sched::Thread;
using sched::ThreadList;

class Semaphore {
 public:
  static Semaphore& from(hd_semaphore* semaphore) {
    return *reinterpret_cast<Semaphore*>(semaphore);
  }

  hd_status acquire(size_t wanted, hd_time deadline) {
    Thread& self = sched::calling_thread();
    std::unique_lock held(guard_);
    if (closed_) return HD_CLOSED;
    if (wanted == 0 || (waiters_.empty() && permits_ >= wanted)) {
      permits_ -= wanted;
      return HD_OK;
    }
    self.roots.message = &wanted;
    const hd_status status =
        wait_in(waiters_, *held.release(), self, {"a semaphore", this}, deadline);
    self.roots.message = nullptr;
    if (status == HD_OK) {
      return self.unmasked_interrupts() != 0 && release(wanted) == HD_OK ? HD_INTERRUPTED : HD_OK;
    }
    // Those behind may want fewer.
    if (status != HD_CLOSED && deadline > HD_NO_WAIT) release(0);
    return status;
  }

  hd_status release(size_t permits) {
    ThreadList woken;
    {
      const std::lock_guard held(guard_);
      if (permits > SIZE_MAX - permits_) return HD_INVALID;
      permits_ += permits;
      serve_waiters(woken);
    }
    make_ready(woken);
    return HD_OK;
  }

  void close() {
    ThreadList woken;
    {
      const std::lock_guard held(guard_);
      closed_ = true;
      wake_all(waiters_, HD_CLOSED, woken);
    }
    make_ready(woken);
  }

  hd_semaphore_state state() {
    const std::lock_guard held(guard_);
    return {permits_, waiters_.size(), closed_};
  }

 private:
  void serve_waiters(ThreadList& woken) {
    while (sched::Waiter* waiter = waiters_.front()) {
      Thread& thread = *waiter->thread;
      const size_t wanted = *static_cast<const size_t*>(thread.roots.message);
      if (wanted > permits_ && is_waiting(thread)) return;
      waiters_.remove(*waiter);
      if (end_wait(thread, HD_OK, woken)) permits_ -= wanted;
    }
  }

  platform::SpinLock guard_;
  bool closed_;
  size_t permits_;
  sched::WaitList waiters_;  // The message of each points at how many it wants.
};

static_assert(sizeof(Semaphore) <= sizeof(hd_semaphore));

}  // namespace
}  // namespace heddle::sync

using heddle::sched::PauseExclusion;
using heddle::sync::Semaphore;

hd_status hd_semaphore_acquire(hd_semaphore* semaphore, size_t permits, hd_time deadline) {
  heddle::sched::switch_point();
  const PauseExclusion exclusion;
  return Semaphore::from(semaphore).acquire(permits, deadline);
}

hd_status hd_semaphore_release(hd_semaphore* semaphore, size_t permits) {
  const PauseExclusion exclusion;
  return Semaphore::from(semaphore).release(permits);
}

void hd_semaphore_close(hd_semaphore* semaphore) {
  const PauseExclusion exclusion;
  Semaphore::from(semaphore).close();
}

hd_semaphore_state hd_semaphore_get_state(hd_semaphore* semaphore) {
  const PauseExclusion exclusion;
  return Semaphore::from(semaphore).state();
}
