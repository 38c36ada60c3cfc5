/// Alarms: callbacks that run at a deadline, once or periodically.
#ifndef HEDDLE_ALARM_H
#define HEDDLE_ALARM_H

#include "heddle/base.h"
#include "heddle/thread.h"

/// Zeroed, it is not set. The runtime touches it only during a call on it, so it may be freed
/// whenever there is none; an alarm that is still set then goes on. While it is set and its
/// callback is not running, it holds a wake token and no stack until its first call. Shutdown
/// cancels every alarm, and a forked child has none.
typedef struct hd_alarm {
  uintptr_t opaque[3];
} hd_alarm;

/// Runs as ordinary code on a green thread of its own: it may allocate, block, and set or cancel
/// its alarm. The calls of one alarm never overlap. `expirations` is 1, plus the periods that have
/// gone by without a call. An unmasked interrupt that it leaves pending cancels the alarm.
typedef void (*hd_alarm_callback)(void* data, uint64_t expirations);

/// Calls `callback` at `deadline` and, unless `period` is 0, at each multiple of `period`
/// nanoseconds after it, however long the calls take. This replaces any earlier setting. `data`
/// keeps a heap object alive meanwhile. `options`, which may be null, describe the callback's
/// thread; if a callback is running, its thread serves again and they are ignored.
///
/// Thread: any. Safepoint: no.
/// Failure: those of hd_spawn; HD_INVALID for a null callback, a negative period or
///          HD_THREAD_BOUND. The earlier setting then stands.
HD_API hd_status hd_alarm_set(hd_alarm* alarm, const hd_thread_options* options, hd_time deadline,
                              int64_t period, hd_alarm_callback callback, void* data);

/// The state of an alarm, as a set of these bits. 0 means idle.
typedef uint32_t hd_alarm_state;
enum {
  HD_ALARM_SET = 1 << 0,     ///< A call is still to come.
  HD_ALARM_FIRING = 1 << 1,  ///< A call has begun and may not have returned.
};

/// Makes sure that no further call begins, and returns the state that it found. Without
/// HD_ALARM_FIRING the callback is not running either, so its `data` may be freed at once.
///
/// Thread: any. Safepoint: no.
HD_API hd_alarm_state hd_alarm_cancel(hd_alarm* alarm);

/// The state a moment ago.
///
/// Thread: any. Safepoint: no.
HD_API hd_alarm_state hd_alarm_get_state(hd_alarm* alarm);

/// Waits until the alarm is idle: after hd_alarm_cancel, for a running callback to return.
///
/// Thread: any. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK (also in the alarm's own callback).
HD_API hd_status hd_alarm_wait(hd_alarm* alarm, hd_time deadline);

#endif
