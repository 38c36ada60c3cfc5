// The calls that change a thread's standing: its level, its turn and its suspension.
#include "sched/dispatch.h"
#include "sched/monitor.h"
#include "sched/priority/bands.h"
#include "sched/priority/inheritance.h"
#include "sched/wait.h"

namespace heddle::sched::priority {
namespace {

// Calls `change` inside a Decision, with the standing that the handle names.
template <typename Change>
hd_status with_standing(hd_thread handle, const Change& change) {
  if (!in_force()) return HD_INVALID;
  const PauseExclusion exclusion;
  {
    const Decision decision;
    if (Standing* standing = find_standing(handle)) return change(*standing);
  }
  const LockedThread thread(handle);
  return thread && thread->has(Thread::kHost) ? HD_INVALID : HD_STALE;
}

// The thread that has had a seat at this level for longest, or null.
Standing* first_seated(Level level) {
  Standing* first = nullptr;
  for (const Worker& worker : workers_of(band_of(level))) {
    Standing* occupant = seat_of(worker).occupant;
    if (occupant == nullptr || occupant->level != level || occupant->turn_is_over ||
        occupant->runs_callbacks) {
      continue;
    }
    if (first == nullptr || occupant->ticket < first->ticket) first = occupant;
  }
  return first;
}

Standing* first_queued(Level level) {
  Standing* first = nullptr;
  for (const Worker& worker : workers_of(band_of(level))) {
    Standing* candidate = first_for(seat_of(worker), level);
    if (candidate != nullptr && (first == nullptr || candidate->ticket < first->ticket)) {
      first = candidate;
    }
  }
  return first;
}

// True if it is for the caller to yield instead.
bool rotate(Level level, const Thread* self) {
  const Decision decision;
  if (self != nullptr && standing_of(*self).level == level) return true;
  Standing* queued = first_queued(level);
  if (queued == nullptr) return false;
  if (Standing* seated = first_seated(level)) {
    seated->turn_is_over = true;
  } else {
    dequeue(*queued);
    enqueue(*queued, End::kBack);
  }
  return false;
}

void add_suspension(Standing& standing) {
  ++standing.suspensions;
  if (standing.place != Standing::Place::kQueued) return;
  dequeue(standing);
  standing.place = Standing::Place::kHeld;
}

hd_status stay_suspended(Thread& self) {
  hd_yield();
  const Decision decision;
  return std::exchange(standing_of(self).suspended_itself, false) ? HD_OK : HD_DEADLOCK;
}

}  // namespace
}  // namespace heddle::sched::priority

using namespace heddle::sched;
using namespace heddle::sched::priority;

bool hd_priority_in_force() { return in_force(); }

hd_status hd_priority_set(hd_thread thread, uint32_t level) {
  if (!is_level(level)) return HD_INVALID;
  return with_standing(thread, [&](Standing& standing) {
    if (standing.base != kClosingLevel) standing.base = level;
    update_level(standing);
    return HD_OK;
  });
}

hd_status hd_priority_get(hd_thread thread, uint32_t* own, uint32_t* effective) {
  return with_standing(thread, [&](const Standing& standing) {
    if (own != nullptr) *own = std::min<Level>(standing.base, HD_LEVEL_HIGHEST);
    if (effective != nullptr) *effective = std::min<Level>(standing.level, HD_LEVEL_HIGHEST);
    return HD_OK;
  });
}

void hd_priority_poll() {
  green_thread(__func__);
  poll_in_runtime();
}

hd_status hd_priority_rotate(uint32_t level) {
  if (!in_force() || !is_level(level)) return HD_INVALID;
  const PauseExclusion exclusion;
  if (rotate(level, running_thread())) hd_yield();
  return HD_OK;
}

hd_status hd_suspend(hd_thread thread, hd_time deadline) {
  if (!in_force()) return HD_INVALID;
  start_monitor();  // It takes the monitor to unseat a thread that is in a foreign call.
  const PauseExclusion exclusion;
  Thread& self = calling_thread();
  const bool is_self = thread == self.handle();
  bool waits = false;
  const hd_status status = with_standing(thread, [&](Standing& standing) {
    if (kernel.closing.load()) return HD_CLOSED;
    add_suspension(standing);
    if (is_self) standing.suspended_itself = true;
    if (is_self || standing.seat == nullptr) return HD_OK;
    if (deadline <= HD_NO_WAIT) return HD_TIMED_OUT;
    standing.suspenders.push_back(self.waiter);
    arm(self, {.what = "a thread to stop", .interruptible = false});
    waits = true;
    return HD_OK;
  });
  if (status != HD_OK) return status;
  if (is_self) return stay_suspended(self);
  return waits ? park_in_kernel(self, deadline) : HD_OK;
}

hd_status hd_resume(hd_thread thread) {
  return with_standing(thread, [](Standing& standing) {
    if (standing.suspensions == 0) return HD_INVALID;
    if (--standing.suspensions == 0) resume_fully(standing);
    return HD_OK;
  });
}

uint64_t hd_suspend_count(hd_thread thread) {
  uint64_t count = 0;
  with_standing(thread, [&](const Standing& standing) {
    count = standing.suspensions;
    return HD_OK;
  });
  return count;
}
