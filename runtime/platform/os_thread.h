// OS threads, and how many of them the machine lets run at once.
#pragma once

#include <pthread.h>

#include <csignal>
#include <string_view>

namespace heddle::platform {

class OsThread {
 public:
  // False if the OS refuses. Without a `signal_mask` every asynchronous signal is blocked, so that
  // the host's signals go to the threads that run the host's code.
  bool start(const char* name, void (*body)(void*), void* argument,
             const sigset_t* signal_mask = nullptr);
  void join();
  void detach();

 private:
  static void* trampoline(void* self);

  pthread_t handle_{};
  const char* name_ = nullptr;
  void (*body_)(void*) = nullptr;
  void* argument_ = nullptr;
};

// Makes this OS thread's timed sleeps end on time, not up to 50 us late.
void use_precise_timers();

// The smaller of the CPU affinity and the cgroup quota, at least 1.
unsigned usable_cpus();

// The tightest CPU quota, in whole CPUs rounded up, on the cgroups listed in `membership` (the text
// of /proc/self/cgroup) and their ancestors under the mount point `root`. 0 if there is none.
unsigned cgroup_cpu_limit(std::string_view root, std::string_view membership);

}  // namespace heddle::platform
