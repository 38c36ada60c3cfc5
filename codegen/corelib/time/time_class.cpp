// The class Time: fields, arithmetic, comparison and text.
#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/boot.h"
#include "corelib/kernel/program.h"
#include "corelib/numeric/internal.h"
#include "corelib/string/internal.h"
#include "corelib/time/time_object.h"

namespace rb {

Class* cTime;

namespace {

// What is left over from a whole number of units, counting down.
Ticks excess_over(Ticks ticks, Ticks unit) { return (ticks % unit + unit) % unit; }

int64_t epoch_seconds(const Time* self) {
  return static_cast<int64_t>((self->ticks - excess_over(self->ticks, kTicksPerSecond)) /
                              kTicksPerSecond);
}

int32_t nanosecond(const Time* self) {
  return static_cast<int32_t>(excess_over(self->ticks, kTicksPerSecond) / kTicksPerNanosecond);
}

// Like ruby, it rounds a whole number of nanoseconds to a Float before it divides.
Value to_seconds(Ticks ticks) {
  if (ticks % kTicksPerNanosecond == 0 && ticks % kTicksPerSecond != 0) {
    const Ticks nanoseconds = ticks / kTicksPerNanosecond;
    return float_new(static_cast<double>(nanoseconds) / kNanosecondsPerSecond);
  }
  return float_new(static_cast<double>(static_cast<long double>(ticks) /
                                       static_cast<long double>(kTicksPerSecond)));
}

Time* with_ticks(const Time* self, Ticks ticks) {
  return time_from_ticks(real_class_of(self), ticks, self->clock());
}
Time* on_clock(const Time* self, Clock clock) {
  return time_from_ticks(real_class_of(self), self->ticks, clock);
}

Time* move_to_clock(Time* self, Clock clock) {
  if (clock.kind != self->clock().kind || clock.kind == Clock::kFixed) check_frozen(self);
  self->set_clock(clock);
  return self;
}

Time* add(Time* self, Value seconds) {
  if (is<Time>(seconds)) raise(eTypeError, "time + time?");
  return with_ticks(self, self->ticks + to_ticks(seconds));
}

Value subtract(Time* self, Value other) {
  if (is<Time>(other)) return to_seconds(self->ticks - as<Time>(other)->ticks);
  return with_ticks(self, self->ticks - to_ticks(other));
}

Value compare_times(Time* self, Value value) {
  const Time* other = try_as<Time>(value);
  return other == nullptr
             ? kNil
             : fixnum(int{self->ticks > other->ticks} - int{self->ticks < other->ticks});
}

// Down to a number of decimal places, after adding `kHalves` half units (less a tick for two).
template <int kHalves>
Time* round_time(Time* self, Optional places) {
  const int64_t digits = places.present() ? to_int64(*places) : 0;
  if (digits < 0) raise(eArgumentError, "negative ndigits given");
  Ticks unit = kTicksPerSecond;
  for (int64_t i = 0; i < digits && unit > kTicksPerNanosecond; ++i) unit /= 10;
  const Ticks raised = self->ticks + std::min(unit * kHalves / 2, unit - 1);
  return with_ticks(self, raised - excess_over(raised, unit));
}

String* format_time(const Time* self, std::string_view format,
                    Encoding encoding = Encoding::kUsAscii) {
  StringBuilder out(encoding);
  append_strftime(out, format, self->civil());
  return out.finish();
}

String* inspect_time(Time* self) {
  const CivilTime civil = self->civil();
  StringBuilder out(Encoding::kUsAscii);
  append_strftime(out, "%F %T.%N", civil);
  const size_t last_digit = out.view().find_last_not_of('0');
  out.truncate(out.view()[last_digit] == '.' ? last_digit : last_digit + 1);
  append_strftime(out, civil.zone.is_utc ? " UTC" : " %z", civil);
  if (const int seconds = std::abs(civil.zone.utc_offset % 60); seconds != 0) {
    if (seconds < 10) out.append('0');
    out.append_integer(seconds);
  }
  return out.finish();
}

String* to_iso8601(Time* self, Optional places) {
  const int64_t digits = places.given() ? to_int64(*places) : 0;
  StringBuilder format;
  format.append("%FT%T");
  if (digits > 0) {
    format.append(".%");
    format.append_integer(digits);
    format.append('N');
  }
  format.append(self->clock().kind == Clock::kUtc ? "Z" : "%:z");
  return format_time(self, format.view());
}

String* zone_name(Time* self) {
  const Zone zone = self->civil().zone;
  return zone.abbreviation[0] == '\0' ? nullptr : string_new(zone.abbreviation, Encoding::kUsAscii);
}

Array* to_array(Time* self) {
  const CivilTime civil = self->civil();
  return array_of(fixnum(civil.second), fixnum(civil.minute), fixnum(civil.hour), fixnum(civil.day),
                  fixnum(civil.month), fixnum(civil.year), fixnum(civil.weekday),
                  fixnum(civil.year_day), boolean(civil.zone.is_dst), zone_name(self));
}

Value subsecond(Time* self) {
  if (excess_over(self->ticks, kTicksPerSecond) != 0) raise_unsupported_number("Rational");
  return fixnum(0);
}

Hash* deconstruct_keys(Time* self, Value keys) {
  if (!keys.is_nil() && !is<Array>(keys)) raise_wrong_type(keys, "Array or nil");
  Hash* fields = new_hash();
  for (const Value key : {"year"_sym, "month"_sym, "day"_sym, "yday"_sym, "wday"_sym, "hour"_sym,
                          "min"_sym, "sec"_sym, "subsec"_sym, "dst"_sym, "zone"_sym, "mon"_sym}) {
    if (keys.is_nil() ? key == "mon"_sym : !array_includes(as<Array>(keys), key)) continue;
    hash_set(fields, key, send(self, key == "dst"_sym ? "dst?"_sym : key));
  }
  return fields;
}

template <auto CivilTime::* kField>
int64_t field(Time* self) {
  return self->civil().*kField;
}

template <int kWeekday>
bool is_weekday(Time* self) {
  return self->civil().weekday == kWeekday;
}

void define_fields() {
  def(cTime, "year", field<&CivilTime::year>);
  def(cTime, {"month", "mon"}, field<&CivilTime::month>);
  def(cTime, {"day", "mday"}, field<&CivilTime::day>);
  def(cTime, "yday", field<&CivilTime::year_day>);
  def(cTime, "wday", field<&CivilTime::weekday>);
  def(cTime, "hour", field<&CivilTime::hour>);
  def(cTime, "min", field<&CivilTime::minute>);
  def(cTime, "sec", field<&CivilTime::second>);
  def(cTime, {"usec", "tv_usec"}, [](Time* self) { return nanosecond(self) / 1000; });
  def(cTime, {"nsec", "tv_nsec"}, nanosecond);
  def(cTime, "subsec", subsecond);
  def(cTime, "sunday?", is_weekday<0>);
  def(cTime, "monday?", is_weekday<1>);
  def(cTime, "tuesday?", is_weekday<2>);
  def(cTime, "wednesday?", is_weekday<3>);
  def(cTime, "thursday?", is_weekday<4>);
  def(cTime, "friday?", is_weekday<5>);
  def(cTime, "saturday?", is_weekday<6>);
  def(cTime, "to_a", to_array);
  def(cTime, "deconstruct_keys", deconstruct_keys);
}

void load_time_library() {
  def_singleton(cTime, {"iso8601", "xmlschema"},
                [](Value klass, String* text) { return send(klass, "new"_sym, text); });
  def(cTime, "httpdate", [](Time* self) {
    return format_time(on_clock(self, {Clock::kUtc}), "%a, %d %b %Y %T GMT", Encoding::kUtf8);
  });
  def(cTime, {"rfc2822", "rfc822"}, [](Time* self) {
    return format_time(
        self, self->clock().kind == Clock::kUtc ? "%a, %d %b %Y %T -0000" : "%a, %d %b %Y %T %z",
        Encoding::kUtf8);
  });
}

void define_zones() {
  def(cTime, "zone", zone_name);
  def(cTime, {"utc_offset", "gmt_offset", "gmtoff"},
      [](Time* self) { return self->civil().zone.utc_offset; });
  def(cTime, {"dst?", "isdst"}, [](Time* self) { return self->civil().zone.is_dst; });
  def(cTime, {"utc?", "gmt?"}, [](Time* self) { return self->clock().kind == Clock::kUtc; });
  def(cTime, {"utc", "gmtime"}, [](Time* self) { return move_to_clock(self, {Clock::kUtc}); });
  def(cTime, {"getutc", "getgm"}, [](Time* self) { return on_clock(self, {Clock::kUtc}); });
  def(cTime, "localtime",
      [](Time* self, Optional zone) { return move_to_clock(self, to_clock(zone.value_or(kNil))); });
  def(cTime, "getlocal",
      [](Time* self, Optional zone) { return on_clock(self, to_clock(zone.value_or(kNil))); });
}

}  // namespace

CivilTime Time::civil() const {
  const Clock current = clock();
  const int64_t seconds = epoch_seconds(this);
  const Zone zone = current.kind == Clock::kLocal ? local_zone_at(seconds)
                    : current.kind == Clock::kUtc ? kUtcZone
                                                  : fixed_zone(current.utc_offset);
  return {seconds, nanosecond(this), zone};
}

void init_time() {
  cTime = define_class<Time>("Time", cObject);
  include_module(cTime, mComparable);
  define_time_construction();
  define_fields();
  define_zones();
  define_feature("time", load_time_library);
  def(cTime, "+", add);
  def(cTime, "-", subtract);
  def(cTime, "<=>", compare_times);
  def(cTime, "eql?",
      [](Time* self, Value other) { return compare_times(self, other) == fixnum(0); });
  def(cTime, "hash",
      [](Time* self) { return hash_result(hash_combine(epoch_seconds(self), nanosecond(self))); });
  def(cTime, "floor", round_time<0>);
  def(cTime, "round", round_time<1>);
  def(cTime, "ceil", round_time<2>);
  def(cTime, {"to_i", "tv_sec"}, epoch_seconds);
  def(cTime, "to_f", [](Time* self) { return to_seconds(self->ticks); });
  def(cTime, "to_s", [](Time* self) {
    return format_time(self, self->clock().kind == Clock::kUtc ? "%F %T UTC" : "%F %T %z");
  });
  def(cTime, "inspect", inspect_time);
  def(cTime, {"ctime", "asctime"}, [](Time* self) { return format_time(self, "%c"); });
  def(cTime, {"iso8601", "xmlschema"}, to_iso8601);
  def(cTime, "strftime", [](Time* self, Value format) {
    const Text text = string_argument(format)->text();
    return format_time(self, text.bytes, text.encoding);
  });
}

}  // namespace rb
