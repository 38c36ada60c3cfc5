// Digit generation and decimal reading are std::to_chars and std::from_chars: exact, and
// independent of the locale.
#include "corelib/numeric/number_text.h"

#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "corelib/object/library_call.h"
#include "corelib/string/builder.h"
#include "corelib/string/utf8.h"

namespace rb {
namespace {

// A cursor over the text of a number.
class NumberScanner {
 public:
  explicit NumberScanner(std::string_view text) : rest_(text) { skip_spaces(); }

  char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  bool digit_at(size_t ahead, int base) const { return ascii::digit_value(peek(ahead)) < base; }
  void skip(size_t count) { rest_.remove_prefix(count); }

  bool only_spaces_left() {
    skip_spaces();
    return rest_.empty();
  }

  // True for a minus sign.
  bool take_sign() {
    const char sign = peek();
    if (sign == '+' || sign == '-') skip(1);
    return sign == '-';
  }

  // Digits, with single underscores between them.
  std::string_view take_digits(int base) {
    size_t length = 0;
    while (digit_at(length, base) ||
           (length > 0 && peek(length) == '_' && digit_at(length + 1, base))) {
      ++length;
    }
    const std::string_view digits = rest_.substr(0, length);
    skip(length);
    return digits;
  }

  // The base that a prefix such as 0b names here, or 0.
  int prefix_base() const {
    if (peek() != '0') return 0;
    switch (ascii::to_lower(peek(1))) {
      case 'b': return 2;
      case 'o': return 8;
      case 'd': return 10;
      case 'x': return 16;
      default: return 0;
    }
  }

  bool exponent_at(size_t ahead, char letter) const {
    if (ascii::to_lower(peek(ahead)) != letter) return false;
    const bool has_sign = peek(ahead + 1) == '+' || peek(ahead + 1) == '-';
    return digit_at(ahead + (has_sign ? 2 : 1), 10);
  }

 private:
  void skip_spaces() {
    while (ascii::is_space(peek())) skip(1);
  }

  std::string_view rest_;
};

void append_digits(StringBuilder& out, std::string_view digits) {
  for (const char digit : digits) {
    if (digit != '_') out.append(digit);
  }
}

// Whether a number that is out of range is too large rather than too small.
bool overflows(std::string_view text, char exponent_letter) {
  const size_t exponent = text.find(exponent_letter);
  if (exponent != std::string_view::npos) return text[exponent + 1] != '-';
  return text.find_first_not_of('0') < text.find('.');
}

// Ruby prints up to 14 digits with floating-point arithmetic. Where that cannot tell which way to
// round, it rounds to even although the exact value is no tie: "%.2f" % 2.675 is "2.68". This moves
// such a number off the near tie, to the side that Ruby takes.
double settle_near_tie(double number, int exponent, int digits) {
  constexpr int kQuickDigits = 14;
  if (number == 0 || digits < 1 || digits > kQuickDigits || std::abs(exponent) > 2 * kQuickDigits) {
    return number;
  }
  const double scale = std::pow(10.0, std::abs(exponent));
  double rest = exponent > 0 ? number / scale : number * scale;
  double tolerance = (2 * rest + 7) * 0x1p-52;
  auto kept = static_cast<int64_t>(rest);
  rest -= static_cast<double>(kept);
  for (int i = 1; i < digits; ++i) {
    tolerance *= 10;
    rest *= 10;
    const auto digit = static_cast<int>(rest);
    kept = kept * 10 + digit;
    rest -= digit;
  }
  if (rest > 0.5 + tolerance || rest < 0.5 - tolerance) return number;
  return static_cast<double>(kept + kept % 2) * std::pow(10.0, exponent - digits + 1);
}

// The shortest digits of a positive number, and the power of ten of the first.
struct ShortestDigits {
  explicit ShortestDigits(double number) {
    char* end = std::to_chars(text, std::end(text), number, std::chars_format::scientific).ptr;
    const size_t mark = std::string_view(text, end - text).find('e');
    std::from_chars(text + mark + (text[mark + 1] == '+' ? 2 : 1), end, exponent);
    text[1] = text[0];  // Over the decimal point.
    digits = {text + 1, mark == 1 ? 1 : mark - 1};
  }

  char text[32];
  std::string_view digits;
  int exponent = 0;
};

}  // namespace

std::optional<IntegerText> scan_integer(std::string_view text, int base, Parse mode) {
  NumberScanner scanner(text);
  const bool negative = scanner.take_sign();
  const int prefix_base = scanner.prefix_base();
  if (prefix_base != 0 && (base <= 0 || base == prefix_base)) {
    base = prefix_base;
    scanner.skip(2);
  } else if (base <= 0) {
    const bool octal = scanner.peek() == '0' && scanner.peek(1) != '\0';
    base = octal ? 8 : base < -1 ? -base : 10;
  }
  const std::string_view digits = scanner.take_digits(base);
  if (mode == Parse::kWhole && (digits.empty() || !scanner.only_spaces_left())) return std::nullopt;
  return IntegerText{negative, base, digits};
}

std::optional<double> scan_float(std::string_view text, Parse mode) {
  NumberScanner scanner(text);
  const bool negative = scanner.take_sign();
  const bool hexadecimal = mode == Parse::kWhole && scanner.prefix_base() == 16;
  if (hexadecimal) scanner.skip(2);
  const int base = hexadecimal ? 16 : 10;
  const char exponent_letter = hexadecimal ? 'p' : 'e';

  StringBuilder plain;
  append_digits(plain, scanner.take_digits(base));
  if (scanner.peek() == '.' && (plain.size() > 0 || scanner.digit_at(1, base))) {
    scanner.skip(1);
    plain.append('.');
    append_digits(plain, scanner.take_digits(base));
  }
  if (plain.size() == 0) return mode == Parse::kWhole ? std::nullopt : std::optional(0.0);
  if (scanner.exponent_at(0, exponent_letter)) {
    scanner.skip(1);
    plain.append(exponent_letter);
    if (scanner.take_sign()) plain.append('-');
    append_digits(plain, scanner.take_digits(10));
  }
  if (mode == Parse::kWhole && !scanner.only_spaces_left()) return std::nullopt;

  const std::string_view digits = plain.view();
  double number = 0;
  const auto format = hexadecimal ? std::chars_format::hex : std::chars_format::general;
  if (std::from_chars(digits.begin(), digits.end(), number, format).ec != std::errc()) {
    number = overflows(digits, exponent_letter) ? HUGE_VAL : 0.0;
  }
  return negative ? -number : number;
}

void append_float(StringBuilder& out, double number) {
  if (std::isnan(number)) return out.append("NaN");
  if (std::signbit(number)) out.append('-');
  if (std::isinf(number)) return out.append("Infinity");
  const ShortestDigits shortest(std::fabs(number));
  const std::string_view digits = shortest.digits;
  const int exponent = shortest.exponent;
  const bool is_whole = static_cast<int>(digits.size()) <= exponent + 1;
  if (exponent < -4 || (exponent >= DBL_DIG && is_whole)) {
    out.append(digits[0]);
    out.append('.');
    out.append(digits.size() > 1 ? digits.substr(1) : "0");
    out.append(exponent < 0 ? "e-" : "e+");
    if (std::abs(exponent) < 10) out.append('0');
    out.append_integer(std::abs(exponent));
  } else if (exponent < 0) {
    out.append("0.");
    out.append_repeated('0', -exponent - 1);
    out.append(digits);
  } else if (const size_t whole = exponent + 1; digits.size() > whole) {
    out.append(digits.substr(0, whole));
    out.append('.');
    out.append(digits.substr(whole));
  } else {
    out.append(digits);
    out.append_repeated('0', whole - digits.size());
    out.append(".0");
  }
}

void append_float_conversion(StringBuilder& out, double number, char conversion, int precision,
                             bool alternate) {
  constexpr int kDefaultPrecision = 6;
  constexpr size_t kLongestWholePart = 320;
  const char kind = ascii::to_lower(conversion);
  if (kind != 'a') {
    if (precision < 0) precision = kDefaultPrecision;
    const int exponent = number == 0 ? 0 : static_cast<int>(std::floor(std::log10(number)));
    const int64_t digits = kind == 'g' ? std::max(precision, 1)
                                       : int64_t{precision} + 1 + (kind == 'f' ? exponent : 0);
    number = settle_near_tie(number, exponent, static_cast<int>(std::min<int64_t>(digits, 100)));
  }
  const size_t start = out.size();
  const size_t room = (number < 1e20 ? 32 : kLongestWholePart) + std::max(precision, 0);
  char* text = out.extend(room);
  size_t length = 0;
  if (conversion == 'f' && !alternate) {
    length =
        std::to_chars(text, text + room, number, std::chars_format::fixed, precision).ptr - text;
  } else {
    const char plain_format[] = {'%', '.', '*', conversion, '\0'};
    const char alternate_format[] = {'%', '#', '.', '*', conversion, '\0'};
    // The C library keeps up to three buffers of four bytes a digit on the stack, while they are
    // under 64 KB.
    call_with_stack(std::min<size_t>(12 * room, 256 << 10), [&] {
      length =
          std::snprintf(text, room, alternate ? alternate_format : plain_format, precision, number);
    });
    if (length >= room) raise_no_memory();
  }
  out.truncate(start + length);
}

}  // namespace rb
