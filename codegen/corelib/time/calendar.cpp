// Dates are computed here for any year; the C library is asked only for the local zone's offset.
#include "corelib/time/calendar.h"

#include <algorithm>
#include <cstring>
#include <ctime>

#include "corelib/numeric/floor_division.h"

namespace rb {
namespace {

constexpr int kDaysBeforeMonth[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
constexpr int64_t kDaysPer400Years = 146'097;
constexpr int kEpochYear = 1970;
constexpr int kEpochWeekday = 4;

bool is_leap(int64_t year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

int64_t leap_days_before(int64_t year) {
  return floor_divide(year - 1, 4) - floor_divide(year - 1, 100) + floor_divide(year - 1, 400);
}

int days_before_month(int64_t year, int month) {
  return kDaysBeforeMonth[month - 1] + (month > 2 && is_leap(year) ? 1 : 0);
}

}  // namespace

int64_t days_from_civil(int64_t year, int month, int day) {
  return (year - kEpochYear) * 365 + leap_days_before(year) - leap_days_before(kEpochYear) +
         days_before_month(year, month) + day - 1;
}

CivilTime::CivilTime(int64_t epoch_seconds, int32_t nanosecond, const Zone& zone)
    : epoch_seconds(epoch_seconds), nanosecond(nanosecond), zone(zone) {
  const int64_t wall_seconds = epoch_seconds + zone.utc_offset;
  const int64_t days = floor_divide(wall_seconds, kSecondsPerDay);
  const auto of_day = static_cast<int>(floor_modulo(wall_seconds, kSecondsPerDay));
  hour = of_day / 3600;
  minute = of_day / 60 % 60;
  second = of_day % 60;
  weekday = static_cast<int>(floor_modulo(days + kEpochWeekday, 7));

  // The mean length of a year gives the right year or a neighbour.
  year = kEpochYear + floor_divide(days * 400, kDaysPer400Years) + 1;
  while (days_from_civil(year, 1, 1) > days) --year;
  year_day = static_cast<int>(days - days_from_civil(year, 1, 1)) + 1;
  month = 12;
  while (days_before_month(year, month) >= year_day) --month;
  day = year_day - days_before_month(year, month);
}

Zone local_zone_at(int64_t epoch_seconds) {
  const time_t moment = epoch_seconds;
  tm fields{};
  if (localtime_r(&moment, &fields) == nullptr) return fixed_zone(0);
  Zone zone = fixed_zone(static_cast<int32_t>(fields.tm_gmtoff));
  zone.is_dst = fields.tm_isdst > 0;
  std::strncpy(zone.abbreviation, fields.tm_zone, sizeof(zone.abbreviation) - 1);
  return zone;
}

int64_t local_to_epoch(int64_t wall_seconds) {
  const int32_t before = local_zone_at(wall_seconds - kSecondsPerDay).utc_offset;
  const int32_t after = local_zone_at(wall_seconds + kSecondsPerDay).utc_offset;
  for (const int32_t offset : {std::max(before, after), std::min(before, after)}) {
    if (local_zone_at(wall_seconds - offset).utc_offset == offset) return wall_seconds - offset;
  }
  return wall_seconds - before;  // The clocks skipped this time.
}

std::string_view month_name(int month) {
  static constexpr std::string_view kNames[] = {"January",   "February", "March",    "April",
                                                "May",       "June",     "July",     "August",
                                                "September", "October",  "November", "December"};
  return kNames[month - 1];
}

}  // namespace rb
