// Blocking as Ruby does it: deadlines from Ruby values, and waits that interrupts can end.
#pragma once

#include "corelib/thread/thread.h"
#include "heddle/sync.h"

namespace rb {

// A deadline that is never reached. Unlike HD_FOREVER, a wait for it is not part of a deadlock.
inline constexpr hd_time kFarFuture = HD_FOREVER - 1;

// `seconds` from now, rounded up and at most kFarFuture. Zero or less is HD_NO_WAIT.
hd_time deadline_after(double seconds);
// For `sleep` and IO.select: a number, not negative ("time interval"). Nil is HD_FOREVER.
hd_time deadline_from_interval(Value interval);
// For Thread#join and `timeout:`: anything that converts to a Float. Nil is HD_FOREVER.
hd_time deadline_from_timeout(Value timeout);

// Deals with a wait that did not succeed, and says whether to make it again. For HD_INTERRUPTED it
// runs trap handlers and delivers interrupts, which may raise. HD_DEADLOCK raises `fatal` and
// HD_NO_MEMORY raises NoMemoryError. Other statuses are left to the caller.
bool should_wait_again(hd_status status);

// Makes a blocking call, during which the calling `thread` shows as asleep.
template <class Attempt>
hd_status wait_once(Thread* thread, const Attempt& attempt, bool may_deadlock) {
  Waiting waiting = may_deadlock ? Waiting::kMayDeadlock : Waiting::kYes;
  __atomic_store(&thread->waiting, &waiting, __ATOMIC_RELEASE);
  const hd_status status = attempt();
  waiting = Waiting::kNo;
  __atomic_store(&thread->waiting, &waiting, __ATOMIC_RELEASE);
  return status;
}

// Repeats `attempt`, a blocking call of the runtime with a fixed deadline, until it returns a
// status that should_wait_again leaves alone. `may_deadlock` only shows in Thread#inspect.
//
//   blocking_wait([&] { return hd_await(handle, deadline); })
template <class Attempt>
hd_status blocking_wait(const Attempt& attempt, bool may_deadlock = false) {
  Thread* thread = current_thread();
  // An interrupt that was put off until the thread blocks must end this call only if it does wait.
  if (load(thread->pending) != nullptr) [[unlikely]]
    hd_interrupt(hd_self(), kInterruptQueued);
  for (;;) {
    const hd_status status = wait_once(thread, attempt, may_deadlock);
    if (status == HD_OK || !should_wait_again(status)) return status;
  }
}

// Takes a mutex of the library's own, which Ruby code never sees, with interrupts left pending.
void lock_uninterruptibly(hd_mutex* mutex);

}  // namespace rb
