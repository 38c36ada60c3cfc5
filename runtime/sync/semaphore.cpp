// The counting semaphore.
//
// Permits go straight to waiters, so a woken thread has nothing left to compete for.
//
// Invariant, under the lock: the first waiter wants more permits than there are, or has stopped
// waiting and is about to serve the others. Under strict priorities it may not run again for long,
// so whoever makes it ready does that for it.
#include "heddle/primitives.h"
#include "sched/seeded.h"
#include "sync/request_queue.h"

namespace heddle::sync {
namespace {

using sched::Thread;
using sched::ThreadList;

// A request is a number of permits.
class Semaphore : public RequestQueue<size_t> {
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
    held.release();
    const hd_status status = wait_with(
        wanted, self, {"a semaphore", this, sched::WaitReason::Kind::kSemaphore}, deadline);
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

  void serve_those_behind(sched::Waiter& leaver, ThreadList& woken) {
    const std::lock_guard held(guard_);
    if (leaver.list != nullptr) waiters_.remove(leaver);
    serve_waiters(woken);
  }

  hd_semaphore_state state() {
    const std::lock_guard held(guard_);
    return {permits_, waiters_.size(), closed_};
  }

 private:
  void serve_waiters(ThreadList& woken) {
    while (sched::Waiter* waiter = waiters_.front()) {
      Thread& thread = *waiter->thread;
      const size_t wanted = request_of(*waiter);
      if (wanted > permits_ && is_waiting(thread)) return;
      waiters_.remove(*waiter);
      if (end_wait(thread, HD_OK, woken)) permits_ -= wanted;
    }
  }

  size_t permits_;
};

static_assert(sizeof(Semaphore) <= sizeof(hd_semaphore));

}  // namespace
}  // namespace heddle::sync

using heddle::sched::PauseExclusion;
using heddle::sync::Semaphore;

void heddle::sched::give_up_place_in_semaphore(Thread& waiter, ThreadList& woken) {
  // A deadlock ends a wait with any lock held, but also lets its thread run.
  const hd_status status = WaitState{waiter.wait_state.load()}.status();
  if (status == HD_OK || status == HD_CLOSED || status == HD_DEADLOCK) return;
  static_cast<Semaphore*>(const_cast<void*>(waiter.reason.object))
      ->serve_those_behind(waiter.waiter, woken);
}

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
