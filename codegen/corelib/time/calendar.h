// The proleptic Gregorian calendar, the local time zone, and Time#strftime.
#pragma once

#include <cstdint>
#include <string_view>

namespace rb {

class StringBuilder;

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;
constexpr int64_t kSecondsPerDay = 86'400;

struct Zone {
  int32_t utc_offset;  // Seconds east of Greenwich.
  bool is_utc;
  bool is_dst;
  char abbreviation[10];  // Empty for a plain offset.
};

constexpr Zone kUtcZone = {0, true, false, "UTC"};
constexpr Zone fixed_zone(int32_t utc_offset) { return {utc_offset, false, false, ""}; }

// The zone that the process's local time has at a moment.
Zone local_zone_at(int64_t epoch_seconds);

// The moment at which local clocks show `wall_seconds`. Of a repeated hour it takes the first.
int64_t local_to_epoch(int64_t wall_seconds);

// Days from 1970-01-01. `day` may run past the end of the month.
int64_t days_from_civil(int64_t year, int month, int day);

// A moment as clocks and calendars in one zone show it.
struct CivilTime {
  CivilTime(int64_t epoch_seconds, int32_t nanosecond, const Zone& zone);

  int64_t epoch_seconds;
  int32_t nanosecond;
  Zone zone;
  int64_t year;
  int month;     // From 1.
  int day;       // From 1.
  int year_day;  // From 1.
  int weekday;   // 0 is Sunday.
  int hour;
  int minute;
  int second;
};

// `month` counts from 1.
std::string_view month_name(int month);

void append_strftime(StringBuilder& out, std::string_view format, const CivilTime& time);

}  // namespace rb
