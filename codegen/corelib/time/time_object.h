// The layout of Time, for the files that define its methods.
#pragma once

#include "corelib/object/define.h"
#include "corelib/time/calendar.h"

namespace rb {

// A moment since the epoch, or a duration. A tick is far less than a nanosecond, so that a Float
// that is added to a Time comes back whole when the two Times are subtracted.
using Ticks = __int128_t;
inline constexpr Ticks kTicksPerNanosecond = Ticks{1} << 40;
inline constexpr Ticks kTicksPerSecond = kTicksPerNanosecond * kNanosecondsPerSecond;

// Which clock a Time is read on. One word, because `localtime` and `utc` change it in place.
struct alignas(8) Clock {
  enum Kind : int32_t { kLocal, kUtc, kFixed };

  Kind kind;
  int32_t utc_offset;  // For kFixed.
};

struct Time : HeapObject {
  uint64_t clock_bits;
  Ticks ticks;

  Clock clock() const { return __builtin_bit_cast(Clock, load(clock_bits)); }
  void set_clock(Clock clock) {
    __atomic_store_n(&clock_bits, __builtin_bit_cast(uint64_t, clock), __ATOMIC_RELAXED);
  }
  CivilTime civil() const;
};

extern Class* cTime;

// Raises RangeError for a moment more than a billion years away.
Time* time_from_ticks(Class* klass, Ticks ticks, Clock clock);
// From a number of `unit`s.
Ticks to_ticks(Value number, Ticks unit = kTicksPerSecond);
// From a number of seconds, "+09:00", "UTC" or "Z"; nil is local time.
Clock to_clock(Value zone);

void define_time_construction();

}  // namespace rb
