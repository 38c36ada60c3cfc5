// Runs lambdas as green threads.
//
// Catch2's assertions are not thread-safe: only a test's main thread asserts, with CHECK rather
// than REQUIRE, since no exception may leave a green thread.
#pragma once

#include <atomic>
#include <functional>
#include <utility>
#include <vector>

#include "heddle/heddle.h"
#include "support/catch.h"

namespace heddle::test {

using Body = std::function<void()>;

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kHour = 3'600'000 * kMillisecond;
// An interrupt that means nothing in particular.
constexpr hd_interrupts kPoke = 1;

// A slice that no test outlasts.
constexpr uint64_t kNoPreemption = kHour / 1000;

// Repeats the test with one worker, with two, and with more than a small machine has cores.
inline uint64_t any_worker_count() { return GENERATE(1, 2, 8); }

// An hd_entry for a Body.
inline void* call_body(void* body) {
  (*static_cast<Body*>(body))();
  return nullptr;
}

// Whatever the environment says. Unless a test sets a grace, shutdown drops no thread for being
// slow to unwind.
inline hd_options for_test(hd_options options) {
  options.size = sizeof options;
  options.flags |= HD_IGNORE_ENVIRONMENT;
  if (options.shutdown_grace_us == 0) options.shutdown_grace_us = kHour / 1000;
  return options;
}

// Runs `body` as the main thread of a fresh runtime.
inline void run(hd_options options, Body body) {
  options = for_test(options);
  REQUIRE(hd_run(&options, call_body, &body, nullptr) == HD_OK);
}

// The body is kept in malloc memory, so what it captures by value keeps no heap object alive.
inline hd_thread spawn(Body body, hd_thread_options options = {}) {
  options.size = sizeof options;
  const hd_entry entry = [](void* erased) -> void* {
    auto* owned = static_cast<Body*>(erased);
    (*owned)();
    delete owned;
    return nullptr;
  };
  hd_thread thread = 0;
  if (hd_spawn(&options, entry, new Body(std::move(body)), &thread) != HD_OK) std::abort();
  return thread;
}

inline std::vector<hd_thread> spawn_many(size_t count, const Body& body) {
  std::vector<hd_thread> threads(count);
  for (hd_thread& thread : threads) thread = spawn(body);
  return threads;
}

inline void join(hd_thread thread) {
  if (hd_join(thread, HD_FOREVER, nullptr) != HD_OK) std::abort();
}

// Yields until `condition` holds.
inline void until(const std::function<bool()>& condition) {
  while (!condition()) hd_yield();
}

// Polls, and never yields, until `flag` is set.
inline void spin_until(const std::atomic<bool>& flag, hd_poll_handler handler = nullptr) {
  while (!flag) hd_poll(handler);
}

// Any wait will do, such as one for a contended mutex on the way to the intended one. The thread
// may not have left its worker yet, nor a condition's waiter have released the mutex.
inline void until_waiting(hd_thread thread) {
  until([thread] { return hd_thread_get_state(thread) == HD_THREAD_WAITING; });
}

inline hd_thread spawn_waiting(Body body) {
  const hd_thread thread = spawn(std::move(body));
  until_waiting(thread);
  return thread;
}

// Starts `count` threads one by one, each once the one before it is waiting.
inline std::vector<hd_thread> line_up(size_t count, const std::function<void(size_t)>& body) {
  std::vector<hd_thread> threads(count);
  for (size_t i = 0; i < count; ++i) threads[i] = spawn_waiting([=] { body(i); });
  return threads;
}

// For the main thread. Returns once nothing else can run, service threads and sparks included.
inline void until_all_idle() { CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK); }

// Holds threads back until it is opened.
class Gate {
 public:
  hd_status wait() {
    void* unused = nullptr;
    const hd_status status = hd_channel_receive(&channel_, &unused, HD_FOREVER);
    return status == HD_CLOSED ? HD_OK : status;
  }
  void open() { hd_channel_close(&channel_); }

 private:
  hd_channel channel_{};
};

inline void* word(uintptr_t value) { return reinterpret_cast<void*>(value); }
inline uintptr_t number(void* value) { return reinterpret_cast<uintptr_t>(value); }

}  // namespace heddle::test
