#include "corelib/thread/wait.h"

#include <algorithm>
#include <cmath>

#include "corelib/array/array.h"
#include "corelib/heddle/deadlock.h"
#include "corelib/heddle/scheduling.h"
#include "corelib/numeric/float.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/object/module.h"
#include "corelib/string/string.h"
#include "corelib/thread/interrupts.h"

namespace rb {
namespace {

constexpr double kNanosecondsPerSecond = 1e9;
constexpr double kInt64Limit = 0x1p63;

double float_interval(double seconds) {
  if (std::isnan(seconds)) raise(eRangeError, "NaN out of Time range");
  if (seconds >= kInt64Limit) {
    if (std::isinf(seconds)) raise(eRangeError, "Inf out of Time range");
    raise(eRangeError, "%f out of Time range", seconds);
  }
  return seconds;
}

double interval_seconds(Value interval) {
  if (is_float(interval)) return float_interval(float_value(interval));
  if (is_integer(interval)) return static_cast<double>(to_int64(interval));
  const Value one = fixnum(1);
  const Value parts = try_send(interval, "divmod"_sym, {&one, 1});
  if (!is<Array>(parts)) {
    raise(eTypeError, "can't convert %s into time interval", class_name_of(interval));
  }
  return to_double(array_at(as<Array>(parts), 0)) + to_double(array_at(as<Array>(parts), 1));
}

}  // namespace

hd_time deadline_after(double seconds) {
  if (seconds <= 0) return HD_NO_WAIT;
  const double nanoseconds = std::ceil(seconds * kNanosecondsPerSecond);
  if (nanoseconds >= kInt64Limit || std::isnan(nanoseconds)) return kFarFuture;
  return std::min(hd_after(static_cast<int64_t>(nanoseconds)), kFarFuture);
}

hd_time deadline_from_interval(Value interval) {
  if (interval.is_nil()) return HD_FOREVER;
  const double seconds = interval_seconds(interval);
  if (seconds < 0) raise(eArgumentError, "time interval must not be negative");
  return deadline_after(seconds);
}

hd_time deadline_from_timeout(Value timeout) {
  if (timeout.is_nil()) return HD_FOREVER;
  if (is<String>(timeout)) raise(eTypeError, "no implicit conversion to float from string");
  if (timeout == kTrue || timeout == kFalse) {
    raise(eTypeError, "no implicit conversion to float from %s", inspect_cstr(timeout));
  }
  return deadline_after(to_double(timeout));
}

bool should_wait_again(hd_status status) {
  switch (status) {
    case HD_INTERRUPTED: handle_interrupts(Occasion::kBlocking); return true;
    case HD_DEADLOCK: raise_deadlock();
    case HD_NO_MEMORY: raise_no_memory();
    case HD_RELEASED: raise_released();
    default: return false;
  }
}

void lock_uninterruptibly(hd_mutex* mutex) {
  if (hd_mutex_lock(mutex, HD_NO_WAIT) == HD_OK) return;
  const hd_interrupts outer_mask = hd_interrupt_mask(HD_INTERRUPT_ALL);
  const hd_status status = hd_mutex_lock(mutex, HD_FOREVER);
  hd_interrupt_mask(outer_mask);
  if (status == HD_INVALID) raise(eThreadError, "deadlock; recursive locking");
  if (status != HD_OK) raise_deadlock();
}

}  // namespace rb
