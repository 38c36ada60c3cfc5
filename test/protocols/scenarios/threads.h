// Starts the runtime, green threads and OS threads on the simulated machine. A body is a lambda
// that outlives its thread.
#pragma once

#include "checker/scenario.h"
#include "heddle/runtime.h"
#include "platform/futex.h"
#include "platform/os_thread.h"

namespace heddle::checker {

template <typename Body>
void* call(void* body) {
  (*static_cast<Body*>(body))();
  return nullptr;
}

// No slice ends, so preemption rescues no thread that the protocol has forgotten.
inline hd_options for_checking(hd_options options) {
  options.size = sizeof options;
  options.flags |= HD_IGNORE_ENVIRONMENT | HD_NO_FAULT_HANDLER;
  options.slice_us = 3'600'000'000;
  options.on_fatal_error = [](const char* message) { fail("fatal error: %s", message); };
  return options;
}

template <typename Body>
void run(hd_options options, Body body) {
  options = for_checking(options);
  hd_run(&options, call<Body>, &body, nullptr);
  fail("the runtime did not start: %s", hd_start_error());
}

template <typename Body>
hd_thread spawn(Body& body) {
  hd_thread thread = 0;
  require(hd_spawn(nullptr, call<Body>, &body, &thread) == HD_OK, "a spawn failed");
  return thread;
}

inline void join(hd_thread thread) {
  require(hd_join(thread, HD_FOREVER, nullptr) == HD_OK, "a wake-up was lost: the join failed");
}

// Starts a thread on another worker, where it is about to run `body` when this returns.
class Rival {
 public:
  template <typename Body>
  explicit Rival(Body& body) : body_(&body), entry_(call<Body>), thread_(spawn(*this)) {
    arrived_.wait();  // Keeps the caller's worker, so another has to take the thread.
    released_.notify();
  }

  void operator()() {
    arrived_.notify();
    released_.wait();
    entry_(body_);
  }

  hd_thread thread() const { return thread_; }

 private:
  platform::Event arrived_;
  platform::Event released_;
  void* body_;
  hd_entry entry_;
  hd_thread thread_;
};

// An OS thread that the runtime did not start.
class HostThread : public platform::OsThread {
 public:
  template <typename Body>
  explicit HostThread(Body& body) {
    start("host", [](void* erased) { call<Body>(erased); }, &body);
  }
};

}  // namespace heddle::checker
