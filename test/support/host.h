// The host's side of a test: starting the runtime, crossing into and out of it, and OS threads.
#pragma once

#include <semaphore.h>

#include <thread>

#include "support/green.h"

namespace heddle::test {

inline void start(hd_options options = {}) {
  options = for_test(options);
  REQUIRE(hd_start(&options) == HD_OK);
}

inline hd_status enter(Body body) { return hd_enter(nullptr, call_body, &body, nullptr); }
inline void foreign(Body body, uint32_t flags = 0) { hd_foreign_call(call_body, &body, flags); }

inline void host_waits_until(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::yield();
}

inline void host_waits_until_waiting(hd_thread thread) {
  host_waits_until([thread] { return hd_thread_get_state(thread) == HD_THREAD_WAITING; });
}

// For a green thread, which so keeps no worker meanwhile.
inline void join_host(std::thread& thread) {
  foreign([&] { thread.join(); }, HD_FOREIGN_BLOCKS);
}

// A host thread that counts as able to wake a green one. Its creator is a green thread.
class HostThread {
 public:
  explicit HostThread(Body body) {
    hd_wake_token_acquire();
    thread_ = std::thread([body = std::move(body)] {
      body();
      hd_wake_token_release();
    });
  }
  HostThread(const HostThread&) = delete;
  ~HostThread() { join_host(thread_); }

 private:
  std::thread thread_;
};

// Blocks an OS thread, behind the runtime's back.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  Semaphore(const Semaphore&) = delete;

  void post() { sem_post(&semaphore_); }
  void wait() {
    while (sem_wait(&semaphore_) != 0) continue;
  }

 private:
  sem_t semaphore_;
};

}  // namespace heddle::test
