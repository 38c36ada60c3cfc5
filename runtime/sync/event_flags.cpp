// Event flags.
//
// Whoever sets flags tests each waiter's condition and does its clearing for it, so a flag that is
// set and cleared again at once is still seen, and one that is to be cleared wakes one thread.
//
// Invariant, under the lock: the flags satisfy no thread that is still waiting.
#include "heddle/primitives.h"
#include "sched/seeded.h"
#include "sync/request_queue.h"

namespace heddle::sync {
namespace {

using sched::Thread;
using sched::ThreadList;

constexpr uint32_t kKnownModes = HD_FLAGS_ALL | HD_FLAGS_CLEAR | HD_FLAGS_CLEAR_ALL;

struct FlagsRequest {
  uint64_t wanted;
  uint32_t mode;
  uint64_t seen = 0;

  bool is_satisfied_by(uint64_t bits) const {
    return (mode & HD_FLAGS_ALL) != 0 ? (bits & wanted) == wanted : (bits & wanted) != 0;
  }
  uint64_t cleared() const {
    if ((mode & HD_FLAGS_CLEAR_ALL) != 0) return seen;
    return (mode & HD_FLAGS_CLEAR) != 0 ? seen & wanted : 0;
  }
};

class EventFlags : public RequestQueue<FlagsRequest> {
 public:
  static EventFlags& from(hd_event_flags* flags) { return *reinterpret_cast<EventFlags*>(flags); }

  hd_status wait(FlagsRequest& request, hd_time deadline) {
    Thread& self = sched::calling_thread();
    std::unique_lock held(guard_);
    if (closed_) return HD_CLOSED;
    if (request.is_satisfied_by(bits_)) {
      serve(request);
      return HD_OK;
    }
    held.release();
    const hd_status status = wait_with(request, self, {"event flags", this}, deadline);
    if (status != HD_OK || request.cleared() == 0 || self.unmasked_interrupts() == 0) return status;
    set(request.cleared());
    return HD_INTERRUPTED;
  }

  uint64_t set(uint64_t bits) {
    ThreadList woken;
    guard_.lock();
    const uint64_t before = std::exchange(bits_, bits_ | bits);
    if (bits_ != before) serve_waiters(woken);
    guard_.unlock();
    make_ready(woken);
    return before;
  }

  uint64_t clear(uint64_t bits) {
    const std::lock_guard held(guard_);
    return std::exchange(bits_, bits_ & ~bits);
  }

  hd_event_flags_state state() {
    const std::lock_guard held(guard_);
    return {bits_, waiters_.size(), closed_};
  }

 private:
  void serve(FlagsRequest& request) {
    request.seen = bits_;
    bits_ &= ~request.cleared();
  }

  void serve_waiters(ThreadList& woken) {
    sched::Waiter* next = waiters_.front();
    for (size_t left = waiters_.size(); left > 0 && bits_ != 0; --left) {
      sched::Waiter& waiter = *std::exchange(next, next->next);
      FlagsRequest& request = request_of(waiter);
      if (!request.is_satisfied_by(bits_)) continue;
      waiters_.remove(waiter);
      if (end_wait(*waiter.thread, HD_OK, woken)) serve(request);
    }
  }

  uint64_t bits_;
};

static_assert(sizeof(EventFlags) <= sizeof(hd_event_flags));

}  // namespace
}  // namespace heddle::sync

using namespace heddle::sync;
using heddle::sched::PauseExclusion;

hd_status hd_event_flags_wait(hd_event_flags* flags, uint64_t wanted, uint32_t mode,
                              hd_time deadline, uint64_t* seen) {
  heddle::sched::switch_point();
  if (wanted == 0 || (mode & ~kKnownModes) != 0) return HD_INVALID;
  const PauseExclusion exclusion;
  FlagsRequest request{wanted, mode};
  const hd_status status = EventFlags::from(flags).wait(request, deadline);
  if (status == HD_OK && seen != nullptr) *seen = request.seen;
  return status;
}

uint64_t hd_event_flags_set(hd_event_flags* flags, uint64_t bits) {
  const PauseExclusion exclusion;
  return EventFlags::from(flags).set(bits);
}

uint64_t hd_event_flags_clear(hd_event_flags* flags, uint64_t bits) {
  const PauseExclusion exclusion;
  return EventFlags::from(flags).clear(bits);
}

void hd_event_flags_close(hd_event_flags* flags) {
  const PauseExclusion exclusion;
  EventFlags::from(flags).close();
}

hd_event_flags_state hd_event_flags_get_state(hd_event_flags* flags) {
  const PauseExclusion exclusion;
  return EventFlags::from(flags).state();
}
