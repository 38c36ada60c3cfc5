// The monotonic clock. Every reading of time in the runtime passes through here.
//
// Under a seed `now` is a virtual clock. An OS thread that sleeps until a deadline on it sleeps for
// as long, in real time, as the deadline is away.
#pragma once

#include <atomic>
#include <ctime>

#include "heddle/base.h"

namespace heddle::platform {

constexpr hd_time kMicrosecond = 1'000;
constexpr hd_time kMillisecond = 1'000'000;
constexpr hd_time kSecond = 1'000'000'000;

inline hd_time real_now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

inline constinit std::atomic<hd_time> virtual_time{0};  // 0 while time is real.

inline hd_time now() {
  const hd_time time = virtual_time.load(std::memory_order_relaxed);
  return time == 0 ? real_now() : time;
}

inline void set_virtual_time(hd_time time) { virtual_time.store(time, std::memory_order_relaxed); }
inline void use_real_time() { set_virtual_time(0); }

// What real_now will read at a deadline on the clock of `now`.
inline hd_time to_real_time(hd_time deadline) {
  const hd_time time = virtual_time.load(std::memory_order_relaxed);
  if (time == 0) return deadline;
  hd_time real = 0;
  return __builtin_add_overflow(real_now(), deadline > time ? deadline - time : 0, &real)
             ? HD_FOREVER
             : real;
}

inline timespec to_timespec(hd_time time) { return {time / kSecond, time % kSecond}; }

}  // namespace heddle::platform
