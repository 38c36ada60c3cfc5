// Helpers for tests under strict priorities.
#pragma once

#include <atomic>
#include <string>

#include "support/host.h"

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

}  // namespace heddle::test
