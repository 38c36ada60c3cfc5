// Making a Time: `now`, `at`, `new`, `utc` and `local`.
#include <cmath>
#include <ctime>
#include <optional>

#include "corelib/numeric/arithmetic.h"
#include "corelib/process/clock.h"
#include "corelib/regexp/regexp.h"
#include "corelib/string/internal.h"
#include "corelib/time/time_object.h"

namespace rb {
namespace {

constexpr int64_t kMaxYear = 1'000'000'000;
constexpr int64_t kMaxSeconds = kMaxYear * 366 * kSecondsPerDay;

[[noreturn]] void raise_out_of_range() { raise(eRangeError, "out of Time range"); }

Ticks now() {
  timespec moment{};
  read_program_clock(CLOCK_REALTIME, &moment);
  return moment.tv_sec * kTicksPerSecond + moment.tv_nsec * kTicksPerNanosecond;
}

Clock clock_from(Keywords options) {
  options.permit({"in"_sym});
  return to_clock(options.get("in"_sym));
}

Ticks subsecond_unit(Value name) {
  if (name == "millisecond"_sym) return kTicksPerSecond / 1000;
  if (name == "usec"_sym || name == "microsecond"_sym) return kTicksPerNanosecond * 1000;
  if (name == "nsec"_sym || name == "nanosecond"_sym) return kTicksPerNanosecond;
  raise(eArgumentError, "unexpected unit: %s", to_s_cstr(name));
}

Time* time_at(Value klass, Value moment, Optional subseconds, Optional unit, Keywords options) {
  const Time* other = subseconds.given() ? nullptr : try_as<Time>(moment);
  Ticks ticks = other != nullptr ? other->ticks : to_ticks(moment);
  if (subseconds.given()) ticks += to_ticks(*subseconds, subsecond_unit(unit.value_or("usec"_sym)));
  const bool keeps_clock = other != nullptr && options.hash.is_nil();
  return time_from_ticks(as<Class>(klass), ticks,
                         keeps_clock ? other->clock() : clock_from(options));
}

int64_t to_whole_number(Value value) {
  return to_int64(is<String>(value) ? send(main_object, "Integer"_sym, value, fixnum(10)) : value);
}

int to_field(Value value, int least, int most, const char* name) {
  const int64_t number = value.is_nil() ? least : to_whole_number(value);
  if (number < least || number > most)
    raise(eArgumentError, "%s out of range", number < 0 ? "argument" : name);
  return static_cast<int>(number);
}

int to_month(Value value) {
  for (int month = 1; month <= 12 && is<String>(value); ++month) {
    if (ascii::equal_ignoring_case(as<String>(value)->view(), month_name(month).substr(0, 3)))
      return month;
  }
  return to_field(value, 1, 12, "mon");
}

// From the year, month, day, hour, minute and second, of which all but the first may be missing.
Ticks ticks_from_fields(Args fields, Clock clock) {
  const auto field = [&](size_t index) { return index < fields.size() ? fields[index] : kNil; };
  const int64_t year = to_whole_number(field(0));
  if (std::abs(year) > kMaxYear) raise_out_of_range();
  const int month = to_month(field(1));
  const int day = to_field(field(2), 1, 31, field(2) == fixnum(0) ? "mday" : "argument");
  const int hour = to_field(field(3), 0, 24, "hour");
  const int minute = to_field(field(4), 0, hour == 24 ? 0 : 59, "min");
  const int second = to_field(field(5), 0, hour == 24 ? 0 : 60, "sec");
  const Ticks fraction = is_float(field(5)) ? to_ticks(field(5)) % kTicksPerSecond : 0;
  const int64_t wall =
      days_from_civil(year, month, day) * kSecondsPerDay + hour * 3600 + minute * 60 + second;
  return (clock.kind == Clock::kLocal ? local_to_epoch(wall) : wall - clock.utc_offset) *
             kTicksPerSecond +
         fraction;
}

template <Clock::Kind kKind>
Time* time_from_fields(Value klass, Args fields) {
  check_arity(fields.size(), 1, 8);
  Ticks ticks = ticks_from_fields(fields, {kKind});
  if (fields.size() == 7 && !fields[6].is_nil())
    ticks += to_ticks(fields[6], subsecond_unit("usec"_sym));
  return time_from_ticks(as<Class>(klass), ticks, {kKind});
}

// "2024-01-15 10:30:00.5 +09:00", with or without the fraction and the zone. False for a lone year.
bool initialize_from_text(Time* self, const String* text, Clock clock) {
  const std::string_view bytes = text->view();
  if (bytes.find_first_not_of("0123456789") == std::string_view::npos) return false;
  static constexpr std::string_view kSyntax =
      R"(\A(-?\d{4,})-(\d\d)-(\d\d)[ T](\d\d):(\d\d):(\d\d)(?:\.(\d{1,9})\d*)?\s*(\S+)?\z)";
  const Value match = send(regexp_literal(kSyntax, 0), "match"_sym, text);
  if (match.is_nil()) raise(eArgumentError, "can't parse: %s", inspect_cstr(text));
  Value fields[6];
  for (size_t i = 0; i < std::size(fields); ++i)
    fields[i] = match_group(match, static_cast<int64_t>(i) + 1);
  if (const Value zone = match_group(match, 8); !zone.is_nil()) clock = to_clock(zone);
  self->ticks = ticks_from_fields({fields, std::size(fields)}, clock);
  if (const Value fraction = match_group(match, 7); !fraction.is_nil()) {
    Ticks unit = kTicksPerSecond;
    for (const char digit : as<String>(fraction)->view())
      self->ticks += (unit /= 10) * (digit - '0');
  }
  self->set_clock(clock);
  return true;
}

void initialize(Time* self, Args fields, Keywords options) {
  check_frozen(self);
  check_arity(fields.size(), 0, 7);
  const Clock clock = fields.size() == 7 ? to_clock(fields[6]) : clock_from(options);
  if (fields.size() == 1 && is<String>(fields[0]) &&
      initialize_from_text(self, as<String>(fields[0]), clock))
    return;
  self->ticks = fields.empty() ? now() : ticks_from_fields(fields, clock);
  self->set_clock(clock);
}

// "+09", "+0900", "+09:00" or "+09:00:00".
std::optional<int64_t> parse_offset(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  const int sign = text[0] == '-' ? -1 : 1;
  text.remove_prefix(1);
  int64_t seconds = 0;
  for (const int unit : {3600, 60, 1}) {
    if (unit != 3600 && text.starts_with(':')) text.remove_prefix(1);
    if (text.size() < 2 || !ascii::is_digit(text[0]) || !ascii::is_digit(text[1])) break;
    seconds += ((text[0] - '0') * 10 + (text[1] - '0')) * unit;
    text.remove_prefix(2);
    if (text.empty()) return sign * seconds;
  }
  return std::nullopt;
}

}  // namespace

Clock to_clock(Value zone) {
  if (zone.is_nil()) return {Clock::kLocal};
  std::optional<int64_t> offset;
  if (const String* name = try_as<String>(zone)) {
    if (name->view() == "UTC" || name->view() == "Z" || name->view() == "-00:00")
      return {Clock::kUtc};
    offset = parse_offset(name->view());
  } else {
    offset = to_int64(zone);
  }
  if (!offset) {
    raise(eArgumentError,
          R"("+HH:MM", "-HH:MM", "UTC" or "A".."I","K".."Z" expected for utc_offset: %s)",
          to_s_cstr(zone));
  }
  if (std::abs(*offset) >= kSecondsPerDay) raise(eArgumentError, "utc_offset out of range");
  return {Clock::kFixed, static_cast<int32_t>(*offset)};
}

Ticks to_ticks(Value number, Ticks unit) {
  if (!is_number(number)) {
    if (number.is_nil() || is<String>(number) || !responds_to(number, "to_int"_sym)) {
      raise(eTypeError, "can't convert %s into an exact number", class_name_of(number));
    }
    number = to_int(number);
  }
  const Value whole =
      is_float(number) ? integer_from_double(std::floor(float_value(number))) : number;
  if (!whole.is_fixnum() || std::abs(whole.as_fixnum()) > kMaxSeconds * (kTicksPerSecond / unit))
    raise_out_of_range();
  if (!is_float(number)) return whole.as_fixnum() * unit;
  // A long double holds the fraction's product with a power of ten more exactly than a tick.
  const long double fraction = static_cast<long double>(float_value(number)) - whole.as_fixnum();
  return whole.as_fixnum() * unit + static_cast<Ticks>(fraction * static_cast<long double>(unit));
}

Time* time_from_ticks(Class* klass, Ticks ticks, Clock clock) {
  if (ticks > kMaxSeconds * kTicksPerSecond || ticks < -kMaxSeconds * kTicksPerSecond)
    raise_out_of_range();
  Time* time = allocate<Time>(klass);
  time->ticks = ticks;
  time->set_clock(clock);
  return time;
}

void define_time_construction() {
  def_singleton(cTime, "now", [](Value klass, Keywords options) {
    return time_from_ticks(as<Class>(klass), now(), clock_from(options));
  });
  def_singleton(cTime, "at", time_at);
  def_singleton(cTime, {"utc", "gm"}, time_from_fields<Clock::kUtc>);
  def_singleton(cTime, {"local", "mktime"}, time_from_fields<Clock::kLocal>);
  def(cTime, "initialize", initialize);
  def(cTime, "initialize_copy", [](Time* self, Time* original) {
    check_frozen(self);
    self->ticks = original->ticks;
    self->set_clock(original->clock());
  });
}

}  // namespace rb
