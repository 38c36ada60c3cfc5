// The monotonic clock. Every reading of time in the runtime passes through here.
#pragma once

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

inline hd_time now() { return real_now(); }

inline timespec to_timespec(hd_time time) { return {time / kSecond, time % kSecond}; }

}  // namespace heddle::platform
