// What semaphores and event flags share: threads that wait in order of arrival, each with a request
// that its waker carries out for it. Open and empty when zeroed.
#pragma once

#include <mutex>

#include "sched/dispatch.h"
#include "sched/wait.h"

namespace heddle::sync {

template <typename Request>
class RequestQueue {
 public:
  void close() {
    sched::ThreadList woken;
    {
      const std::lock_guard held(guard_);
      closed_ = true;
      wake_all(waiters_, HD_CLOSED, woken);
    }
    make_ready(woken);
  }

 protected:
  // Takes `guard_` held, and releases it.
  hd_status wait_with(Request& request, sched::Thread& self, const sched::WaitReason& reason,
                      hd_time deadline) {
    self.roots.message = &request;
    const hd_status status = wait_in(waiters_, guard_, self, reason, deadline);
    self.roots.message = nullptr;
    return status;
  }

  static Request& request_of(const sched::Waiter& listed) {
    return *static_cast<Request*>(listed.thread->roots.message);
  }

  platform::SpinLock guard_;
  bool closed_;
  sched::WaitList waiters_;
};

}  // namespace heddle::sync
