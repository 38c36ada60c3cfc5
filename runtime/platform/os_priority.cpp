#include "platform/os_priority.h"

#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "platform/saved_errno.h"
#include "platform/small_file.h"

namespace heddle::platform {
namespace {

int set_scheduler(int policy, int priority) {
  const sched_param parameters{priority};
  return sched_setscheduler(0, policy, &parameters) == 0 ? 0 : errno;
}

}  // namespace

int OsPriority::set(int priority) {
  if (priority == current_) return 0;
  const SavedErrno saved;
  if (current_ == 0) {
    sched_param parameters{};
    sched_getparam(0, &parameters);
    original_policy_ = sched_getscheduler(0);
    original_priority_ = parameters.sched_priority;
  }
  int error = priority != 0 ? set_scheduler(SCHED_FIFO | SCHED_RESET_ON_FORK, priority)
                            : set_scheduler(original_policy_, original_priority_);
  // It takes more privilege to clear the flag than it took to set it.
  if (error != 0 && priority == 0) {
    error = set_scheduler(original_policy_ | SCHED_RESET_ON_FORK, original_priority_);
  }
  if (error != 0) return error;
  current_ = priority;
  has_real_time_threads.store(true, std::memory_order_relaxed);
  return 0;
}

int os_thread_id() { return gettid(); }

bool os_thread_sleeps(int id) {
  char path[40];
  std::snprintf(path, sizeof path, "/proc/self/task/%d/stat", id);
  char text[64];  // "ID (NAME) STATE ...", in which NAME has at most 15 bytes.
  read_small_file(path, text);
  const char* name_end = std::strrchr(text, ')');
  return name_end == nullptr || std::strncmp(name_end, ") S", 3) == 0;
}

}  // namespace heddle::platform
