#include "platform/futex.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "platform/clock.h"
#include "platform/contention.h"
#include "platform/os_priority.h"

namespace heddle::platform {
namespace {

// Returns the call's error number, or 0.
int futex(std::atomic<uint32_t>& word, int operation, uint32_t value, const timespec* deadline) {
  const int saved_errno = errno;
  const long result = syscall(SYS_futex, &word, operation | FUTEX_PRIVATE_FLAG, value, deadline,
                              nullptr, FUTEX_BITSET_MATCH_ANY);
  const int error = result < 0 ? errno : 0;
  errno = saved_errno;
  return error;
}

}  // namespace

bool futex_wait(std::atomic<uint32_t>& word, uint32_t expected, hd_time deadline) {
  if (deadline <= 0) return false;
  const timespec absolute = to_timespec(to_real_time(deadline));
  return futex(word, FUTEX_WAIT_BITSET, expected, deadline == HD_FOREVER ? nullptr : &absolute) !=
         ETIMEDOUT;
}

void futex_wake_one(std::atomic<uint32_t>& word) { futex(word, FUTEX_WAKE, 1, nullptr); }
void futex_wake_all(std::atomic<uint32_t>& word) { futex(word, FUTEX_WAKE, INT_MAX, nullptr); }

void yield_cpu() {
  if (!has_real_time_threads.load(std::memory_order_relaxed)) {
    sched_yield();
    return;
  }
  // A real-time thread's yield gives nothing to a lesser one, which may be the one that it waits
  // for.
  constexpr hd_time kNap = 20 * kMicrosecond;
  Event().wait(now() + kNap);
}

bool Event::wait(hd_time deadline) {
  uint32_t empty = kEmpty;
  if (state_.compare_exchange_strong(empty, kSleeping, std::memory_order_relaxed)) {
    while (futex_wait(state_, kSleeping, deadline) &&
           state_.load(std::memory_order_relaxed) == kSleeping) {
    }
  }
  return state_.exchange(kEmpty, std::memory_order_acquire) == kNotified;
}

void SpinLock::lock_contended() {
  constexpr unsigned kLongestDelay = 256;
  for (unsigned delay = first_contention_delay(this);;) {
    if (delay <= kLongestDelay) {
      for (unsigned i = 0; i < delay; ++i) cpu_relax();
      delay *= 2;
    } else {
      yield_cpu();
    }
    if (!held_.load(std::memory_order_relaxed) &&
        !held_.exchange(true, std::memory_order_acquire)) {
      return;
    }
  }
}

void Lock::lock_contended() {
  constexpr unsigned kSpins = 100;
  for (unsigned i = 0; i < kSpins; ++i) {
    cpu_relax();
    uint32_t free = kFree;
    if (state_.load(std::memory_order_relaxed) == kFree &&
        state_.compare_exchange_weak(free, kHeld, std::memory_order_acquire)) {
      return;
    }
  }
  while (state_.exchange(kContended, std::memory_order_acquire) != kFree) {
    futex_wait(state_, kContended);
  }
}

}  // namespace heddle::platform
