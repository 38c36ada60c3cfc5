// Helpers for tests under strict priorities.
#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "support/green.h"

namespace heddle::test {

constexpr uint32_t kLow = 10;
constexpr uint32_t kMiddle = 20;
constexpr uint32_t kHigh = 30;

// The main thread is at HD_LEVEL_DEFAULT, above those three.
inline void run_by_priority(uint64_t workers, Body body) {
  run({.workers = workers, .policy = HD_POLICY_PRIORITY}, std::move(body));
}

inline hd_thread spawn_at(uint32_t level, Body body) {
  return spawn(std::move(body), {.priority = level});
}

// With one worker it returns once every other thread waits or has ended. A join would not do: it
// lends its target the caller's level.
inline void let_others_run() {
  uint32_t own = 0;
  hd_priority_get(hd_self(), &own, nullptr);
  hd_priority_set(hd_self(), HD_LEVEL_LOWEST);
  hd_yield();
  hd_priority_set(hd_self(), own);
}

inline uint32_t effective_level(hd_thread thread) {
  uint32_t level = 0;
  hd_priority_get(thread, nullptr, &level);
  return level;
}

// Never blocks and never yields.
inline void spin_until(const std::function<bool()>& condition) {
  while (!condition()) hd_poll(nullptr);
}

inline void host_waits_until(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::yield();
}

// A host thread that counts as able to wake a green one. Its creator, a green thread, joins it
// without keeping a worker.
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
  ~HostThread() {
    const hd_entry join = [](void* thread) -> void* {
      static_cast<std::thread*>(thread)->join();
      return nullptr;
    };
    hd_foreign_call(join, &thread_, HD_FOREIGN_BLOCKS);
  }

 private:
  std::thread thread_;
};

inline hd_status borrow(Body body, hd_time deadline = HD_FOREVER) {
  const hd_entry entry = [](void* erased) -> void* {
    (*static_cast<Body*>(erased))();
    return nullptr;
  };
  return hd_borrow_executor(entry, &body, deadline, nullptr);
}

}  // namespace heddle::test
