// Time#strftime's directives, with Ruby's flags and widths.
#include <algorithm>
#include <cstdlib>

#include "corelib/numeric/floor_division.h"
#include "corelib/object/error.h"
#include "corelib/string/builder.h"
#include "corelib/string/utf8.h"
#include "corelib/time/calendar.h"

namespace rb {
namespace {

constexpr std::string_view kDayNames[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                          "Thursday", "Friday", "Saturday"};
constexpr int kMaxWidth = 1 << 20;

// What stands between a percent sign and its conversion letter.
struct Modifiers {
  char padding = '\0';  // '0' or ' ', if a flag chose one.
  bool unpadded = false;
  bool upper_case = false;
  bool swap_case = false;
  int width = 0;
  int colons = 0;
};

struct IsoWeek {
  int64_t year;
  int64_t week;
};

// A week belongs to the year of its Thursday.
IsoWeek iso_week(const CivilTime& time) {
  const int days_to_thursday = 3 - (time.weekday + 6) % 7;
  const CivilTime thursday(time.epoch_seconds + days_to_thursday * kSecondsPerDay, 0, time.zone);
  return {thursday.year, (thursday.year_day - 1) / 7 + 1};
}

std::string_view expansion_of(char conversion) {
  switch (conversion) {
    case 'c': return "%a %b %e %H:%M:%S %Y";
    case 'D':
    case 'x': return "%m/%d/%y";
    case 'F': return "%Y-%m-%d";
    case 'T':
    case 'X': return "%H:%M:%S";
    case 'R': return "%H:%M";
    case 'r': return "%I:%M:%S %p";
    case 'v': return "%e-%^b-%Y";
    default: return {};
  }
}

class DirectiveWriter {
 public:
  DirectiveWriter(StringBuilder& out, const CivilTime& time, const Modifiers& modifiers)
      : out_(out), time_(time), modifiers_(modifiers) {}

  // False if there is no such conversion.
  bool write(char conversion) {
    if (conversion == 'z' && modifiers_.colons <= 3) {
      offset();
      return true;
    }
    if (modifiers_.colons > 0) return false;
    return write_date(conversion) || write_clock(conversion) || write_text(conversion);
  }

 private:
  bool write_date(char conversion) {
    const int days_before = time_.year_day - 1;
    switch (conversion) {
      case 'Y': year(time_.year); break;
      case 'C': number(floor_divide(time_.year, 100), 2); break;
      case 'y': number(floor_modulo(time_.year, 100), 2); break;
      case 'm': number(time_.month, 2); break;
      case 'd': number(time_.day, 2); break;
      case 'e': number(time_.day, 2, ' '); break;
      case 'j': number(time_.year_day, 3); break;
      case 'u': number(time_.weekday == 0 ? 7 : time_.weekday, 1); break;
      case 'w': number(time_.weekday, 1); break;
      case 'G': year(iso_week(time_).year); break;
      case 'g': number(floor_modulo(iso_week(time_).year, 100), 2); break;
      case 'V': number(iso_week(time_).week, 2); break;
      case 'U': number((days_before + 7 - time_.weekday) / 7, 2); break;
      case 'W': number((days_before + 7 - (time_.weekday + 6) % 7) / 7, 2); break;
      default: return false;
    }
    return true;
  }

  bool write_clock(char conversion) {
    const int hour_of_twelve = (time_.hour + 11) % 12 + 1;
    switch (conversion) {
      case 'H': number(time_.hour, 2); break;
      case 'k': number(time_.hour, 2, ' '); break;
      case 'I': number(hour_of_twelve, 2); break;
      case 'l': number(hour_of_twelve, 2, ' '); break;
      case 'M': number(time_.minute, 2); break;
      case 'S': number(time_.second, 2); break;
      case 's': number(time_.epoch_seconds, 1); break;
      case 'L': fraction(3); break;
      case 'N': fraction(9); break;
      default: return false;
    }
    return true;
  }

  bool write_text(char conversion) {
    switch (conversion) {
      case 'A': name(kDayNames[time_.weekday]); break;
      case 'a': name(kDayNames[time_.weekday].substr(0, 3)); break;
      case 'B': name(month_name(time_.month)); break;
      case 'b':
      case 'h': name(month_name(time_.month).substr(0, 3)); break;
      case 'P': name(time_.hour < 12 ? "am" : "pm"); break;
      case 'p': capitals(time_.hour < 12 ? "AM" : "PM"); break;
      case 'Z': capitals(time_.zone.abbreviation); break;
      case 'n': text("\n", false); break;
      case 't': text("\t", false); break;
      case '%': text("%", false); break;
      default: return combination(expansion_of(conversion));
    }
    return true;
  }

  bool combination(std::string_view format) {
    if (format.empty()) return false;
    StringBuilder expanded;
    append_strftime(expanded, format, time_);
    text(expanded.view(), modifiers_.upper_case);
    return true;
  }

  void pad(char padding, int width, size_t used) {
    if (width > static_cast<int>(used)) out_.append_repeated(padding, width - used);
  }

  void signed_number(std::string_view sign, int64_t magnitude, int width, char padding) {
    StringBuilder digits;
    digits.append_integer(magnitude);
    const size_t used = sign.size() + digits.size();
    if (padding == ' ') pad(' ', width, used);
    out_.append(sign);
    if (padding == '0') pad('0', width, used);
    out_.append(digits.view());
  }

  void number(int64_t value, int default_width, char default_padding = '0') {
    const int width = modifiers_.width > 0 ? modifiers_.width : default_width;
    signed_number(value < 0 ? "-" : "", std::abs(value), modifiers_.unpadded ? 0 : width,
                  modifiers_.padding != '\0' ? modifiers_.padding : default_padding);
  }

  void year(int64_t value) { number(value, value < 0 ? 5 : 4); }

  void fraction(int default_digits) {
    const int digits = modifiers_.width > 0 ? modifiers_.width : default_digits;
    int64_t rest = time_.nanosecond;
    for (int i = 0; i < digits; ++i) {
      rest *= 10;
      out_.append(static_cast<char>('0' + rest / kNanosecondsPerSecond));
      rest %= kNanosecondsPerSecond;
    }
  }

  void offset() {
    const int seconds = std::abs(time_.zone.utc_offset);
    int colons = modifiers_.colons;
    const bool hours_only = colons == 3 && seconds % 3600 == 0;
    if (colons == 3) colons = seconds % 60 == 0 ? 1 : 2;
    const int tail_width = hours_only ? 0 : colons == 0 ? 2 : 3 * colons;
    const bool minus = time_.zone.utc_offset < 0 || (modifiers_.unpadded && time_.zone.is_utc);
    signed_number(minus ? "-" : "+", seconds / 3600, std::max(modifiers_.width - tail_width, 3),
                  modifiers_.padding == ' ' ? ' ' : '0');
    if (hours_only) return;
    signed_number(colons > 0 ? ":" : "", seconds / 60 % 60, colons > 0 ? 3 : 2, '0');
    if (colons == 2) signed_number(":", seconds % 60, 3, '0');
  }

  void text(std::string_view value, bool upper_case, bool lower_case = false) {
    if (!modifiers_.unpadded && !value.empty()) {
      pad(modifiers_.padding == '0' ? '0' : ' ', modifiers_.width, value.size());
    }
    for (const char c : value) {
      out_.append(lower_case ? ascii::to_lower(c) : upper_case ? ascii::to_upper(c) : c);
    }
  }

  void name(std::string_view value) { text(value, modifiers_.upper_case || modifiers_.swap_case); }
  void capitals(std::string_view value) { text(value, false, modifiers_.swap_case); }

  StringBuilder& out_;
  const CivilTime& time_;
  const Modifiers& modifiers_;
};

// Advances `position` to the conversion letter, or to the end.
Modifiers scan_modifiers(std::string_view format, size_t& position) {
  Modifiers modifiers;
  for (; position < format.size(); ++position) {
    const char c = format[position];
    if (c == '-') {
      modifiers.unpadded = true;
    } else if (c == '^') {
      modifiers.upper_case = true;
    } else if (c == '#') {
      modifiers.swap_case = true;
    } else if (c == '_') {
      modifiers.padding = ' ';
    } else if (c == '0' && modifiers.width == 0) {
      modifiers.padding = '0';
    } else if (ascii::is_digit(c)) {
      modifiers.width = std::min(modifiers.width * 10 + (c - '0'), kMaxWidth);
    } else if (c == ':') {
      ++modifiers.colons;
    } else if ((c != 'E' && c != 'O') || position + 1 == format.size()) {
      break;
    }
  }
  return modifiers;
}

}  // namespace

void append_strftime(StringBuilder& out, std::string_view format, const CivilTime& time) {
  for (size_t position = 0; position < format.size(); ++position) {
    if (format[position] != '%') {
      out.append(format[position]);
      continue;
    }
    const size_t start = position++;
    const Modifiers modifiers = scan_modifiers(format, position);
    if (position == format.size()) {
      raise(eArgumentError, "invalid format: %.*s", static_cast<int>(format.size()), format.data());
    }
    if (!DirectiveWriter(out, time, modifiers).write(format[position])) {
      out.append(format.substr(start, position + 1 - start));
    }
  }
}

}  // namespace rb
