// What the OS's scheduler makes of an OS thread.
#pragma once

#include <atomic>

namespace heddle::platform {

constexpr int kHighestRealTimePriority = 99;

// Whether an OsPriority has ever been granted.
inline constinit std::atomic<bool> has_real_time_threads{false};

// The calling OS thread's priority, on loan. Threads and processes that it starts do not inherit
// it.
class OsPriority {
 public:
  // From 1 up, a real-time priority; with 0, the one that it had. Returns an errno, or 0.
  int set(int priority);

 private:
  int current_ = 0;
  int original_policy_ = 0;
  int original_priority_ = 0;
};

int os_thread_id();
// Whether that thread of this process is waiting for something other than a core or a disk. It is
// also the answer if the OS does not tell.
bool os_thread_sleeps(int id);

}  // namespace heddle::platform
