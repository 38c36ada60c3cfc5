#include "platform/contention.h"

#include <atomic>
#include <cstdint>

#include "platform/clock.h"

namespace heddle::platform {
namespace {

constexpr unsigned kShortDelay = 4;
constexpr unsigned kLongDelay = 256;
constexpr hd_time kRecently = 30 * kMicrosecond;

// Indexed by a hash of the lock's address. Two locks that share an entry only mislead the guess.
constexpr unsigned kHashBits = 8;
constinit std::atomic<hd_time> last_contended[1 << kHashBits] = {};

}  // namespace

unsigned first_contention_delay(const void* lock) {
  const uint64_t hash = reinterpret_cast<uintptr_t>(lock) * 0x9E3779B97F4A7C15 >> (64 - kHashBits);
  const hd_time time = now();
  const hd_time last = last_contended[hash].exchange(time, std::memory_order_relaxed);
  return time - last < kRecently ? kLongDelay : kShortDelay;
}

}  // namespace heddle::platform
