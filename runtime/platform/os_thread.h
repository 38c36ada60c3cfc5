// The runtime's own OS threads.
#pragma once

#include <pthread.h>

#include <csignal>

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

}  // namespace heddle::platform
