// Process.clock_gettime and its kin.
#include "corelib/process/clock.h"

#include <sys/resource.h>
#include <sys/time.h>

#include <ctime>

#include "corelib/numeric/float.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/buffer.h"
#include "corelib/object/define.h"
#include "corelib/process/classes.h"
#include "heddle/seed.h"

namespace rb {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;

Value in_unit(const timespec& time, Optional unit) {
  const int64_t nanoseconds = time.tv_sec * kNanosecondsPerSecond + time.tv_nsec;
  const auto real = static_cast<double>(nanoseconds);
  if (!unit.present() || *unit == "float_second"_sym) return float_new(real / 1e9);
  if (*unit == "float_millisecond"_sym) return float_new(real / 1e6);
  if (*unit == "float_microsecond"_sym) return float_new(real / 1e3);
  if (*unit == "second"_sym) return integer_new(time.tv_sec);
  if (*unit == "millisecond"_sym) return integer_new(nanoseconds / 1'000'000);
  if (*unit == "microsecond"_sym) return integer_new(nanoseconds / 1'000);
  if (*unit == "nanosecond"_sym) return integer_new(nanoseconds);
  raise(eArgumentError, "unexpected unit: %s", to_s_cstr(*unit));
}

Value read_clock(int (*call)(clockid_t, timespec*), const char* name, Value clock, Optional unit) {
  const clockid_t id = to_int32(clock.is_symbol() ? const_get(mProcess, clock) : clock);
  timespec time{};
  if (call(id, &time) != 0) {
    const int error = HD_ERRNO;
    TextBuffer detail;
    detail.printf("%s(%d)", name, id);
    raise_errno(error, detail.c_str());
  }
  return in_unit(time, unit);
}

Value process_clock_gettime(Value, Value clock, Optional unit) {
  return read_clock(read_program_clock, "clock_gettime", clock, unit);
}

Value process_clock_getres(Value, Value clock, Optional unit) {
  return read_clock(clock_getres, "clock_getres", clock, unit);
}

Value process_times(Value) {
  rusage own{};
  rusage children{};
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &children);
  if (hd_seeded(nullptr)) {
    timespec used{};
    read_program_clock(CLOCK_PROCESS_CPUTIME_ID, &used);
    own = children = {};
    TIMESPEC_TO_TIMEVAL(&own.ru_utime, &used);
  }
  const auto seconds = [](const timeval& time) {
    return float_new(static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6);
  };
  return send(const_get(mProcess, "Tms"_sym), "new"_sym, seconds(own.ru_utime),
              seconds(own.ru_stime), seconds(children.ru_utime), seconds(children.ru_stime));
}

}  // namespace

int read_program_clock(clockid_t clock, timespec* time) {
  constexpr time_t kVirtualEpoch = 1'735'689'600;  // 2025-01-01 00:00:00 UTC
  const int result = clock_gettime(clock, time);
  if (result != 0 || !hd_seeded(nullptr)) return result;
  const hd_time now = hd_now();
  const bool is_calendar = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
  *time = {now / kNanosecondsPerSecond + (is_calendar ? kVirtualEpoch : 0),
           now % kNanosecondsPerSecond};
  return 0;
}

// There is no CLOCK_THREAD_CPUTIME_ID: it would measure an OS thread, which many threads share.
void define_clocks() {
  define_const(mProcess, "CLOCK_REALTIME", fixnum(CLOCK_REALTIME));
  define_const(mProcess, "CLOCK_REALTIME_COARSE", fixnum(CLOCK_REALTIME_COARSE));
  define_const(mProcess, "CLOCK_MONOTONIC", fixnum(CLOCK_MONOTONIC));
  define_const(mProcess, "CLOCK_MONOTONIC_COARSE", fixnum(CLOCK_MONOTONIC_COARSE));
  define_const(mProcess, "CLOCK_MONOTONIC_RAW", fixnum(CLOCK_MONOTONIC_RAW));
  define_const(mProcess, "CLOCK_BOOTTIME", fixnum(CLOCK_BOOTTIME));
  define_const(mProcess, "CLOCK_PROCESS_CPUTIME_ID", fixnum(CLOCK_PROCESS_CPUTIME_ID));
  define_const(mProcess, "Tms",
               send(cStruct, "new"_sym, "utime"_sym, "stime"_sym, "cutime"_sym, "cstime"_sym));
  def_module_function(mProcess, "clock_gettime", process_clock_gettime);
  def_module_function(mProcess, "clock_getres", process_clock_getres);
  def_module_function(mProcess, "times", process_times);
}

}  // namespace rb
