// Kernel#format, Kernel#printf and String#%.
#include <algorithm>
#include <climits>
#include <cmath>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/numeric/number_text.h"
#include "corelib/object/global.h"
#include "corelib/string/internal.h"

namespace rb {
namespace {

// Everything between a percent sign and its conversion letter.
struct Directive {
  bool left_justify = false;
  bool zero_pad = false;
  bool alternate = false;
  char positive_sign = '\0';
  bool has_width = false;
  int width = 0;
  int precision = -1;
  Value value = kUndef;  // If it names or numbers its argument.
};

struct Radix {
  int base;
  int bits_per_digit;
  std::string_view prefix;
};

Radix radix_of(char conversion) {
  switch (conversion) {
    case 'b': return {2, 1, "0b"};
    case 'B': return {2, 1, "0B"};
    case 'o': return {8, 3, "0"};
    case 'x': return {16, 4, "0x"};
    case 'X': return {16, 4, "0X"};
    default: return {10, 0, ""};
  }
}

// Hands out the arguments in order, by number or by name, and refuses a mixture.
class Arguments {
 public:
  explicit Arguments(Args values) : values_(values) {}

  Value next() {
    if (style_ != Style::kInOrder) {
      raise(eArgumentError, "unnumbered(%zu) mixed with %s", used_ + 1,
            style_ == Style::kNumbered ? "numbered" : "named");
    }
    return at(used_++);
  }

  Value numbered(int number) {
    if (used_ > 0) raise(eArgumentError, "numbered(%d) after unnumbered(%zu)", number, used_);
    if (style_ == Style::kNamed) raise(eArgumentError, "numbered(%d) after named", number);
    if (number < 1) raise(eArgumentError, "invalid index - %d$", number);
    style_ = Style::kNumbered;
    return at(number - 1);
  }

  // `reference` includes its brackets.
  Value named(std::string_view reference) {
    const auto shown = [&] { return string_cstr(string_new(reference)); };
    if (used_ > 0) raise(eArgumentError, "named%s after unnumbered(%zu)", shown(), used_);
    if (style_ == Style::kNumbered) raise(eArgumentError, "named%s after numbered", shown());
    style_ = Style::kNamed;
    Hash* hash = values_.size() == 1 ? try_to_hash(values_[0]) : nullptr;
    if (hash == nullptr) raise(eArgumentError, "one hash required");
    const Value key = intern(reference.substr(1, reference.size() - 2));
    const Value value = hash_get(hash, key);
    if (!value.is_nil() || hash_has(hash, key)) return value;
    const Value error = format_error(eKeyError, "key%s not found", shown());
    ivar_set(error, "receiver"_sym, hash);
    ivar_set(error, "key"_sym, key);
    raise(error);
  }

 private:
  enum class Style { kInOrder, kNumbered, kNamed };

  Value at(size_t index) const {
    if (index >= values_.size()) raise(eArgumentError, "too few arguments");
    return load(values_.values[index]);
  }

  Args values_;
  size_t used_ = 0;
  Style style_ = Style::kInOrder;
};

class Formatter {
 public:
  Formatter(const Text& format, Args arguments)
      : rest_(format.bytes), arguments_(arguments), out_(format.encoding) {}

  String* run() {
    while (true) {
      const size_t percent = rest_.find('%');
      out_.append(rest_.substr(0, percent));
      if (percent == std::string_view::npos) return out_.finish();
      rest_.remove_prefix(percent + 1);
      if (rest_.empty()) {
        raise(eArgumentError, "incomplete format specifier; use %%%% (double %%) instead");
      }
      directive_ = {};
      if (take_if('%')) {
        out_.append('%');
      } else {
        convert(take_directive());
      }
    }
  }

 private:
  bool take_if(char expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  int take_number(const char* what) {
    int64_t number = 0;
    for (; !rest_.empty() && ascii::is_digit(rest_[0]); rest_.remove_prefix(1)) {
      number = number * 10 + (rest_[0] - '0');
      if (number > INT_MAX) raise(eArgumentError, "%s too big", what);
    }
    if (rest_.empty()) raise(eArgumentError, "malformed format string - %%*[0-9]");
    return static_cast<int>(number);
  }

  // What follows a `*`.
  int take_star_argument(const char* what) {
    const std::string_view before = rest_;
    const int number = take_number(what);
    const bool is_numbered = take_if('$');
    if (!is_numbered) rest_ = before;
    const int64_t value = to_int64(is_numbered ? arguments_.numbered(number) : arguments_.next());
    if (value > INT_MAX || value < -INT_MAX) raise(eArgumentError, "%s too big", what);
    return static_cast<int>(value);
  }

  void take_name(char closing) {
    const size_t end = rest_.find(closing);
    if (end == std::string_view::npos)
      raise(eArgumentError, "malformed name - unmatched parenthesis");
    directive_.value = arguments_.named(rest_.substr(0, end + 1));
    rest_.remove_prefix(end + 1);
  }

  bool take_flag() {
    switch (rest_[0]) {
      case '-': directive_.left_justify = true; break;
      case '0': directive_.zero_pad = true; break;
      case '#': directive_.alternate = true; break;
      case '+': directive_.positive_sign = '+'; break;
      case ' ': directive_.positive_sign = directive_.positive_sign == '+' ? '+' : ' '; break;
      default: return false;
    }
    if (directive_.has_width) raise(eArgumentError, "flag after width");
    if (directive_.precision >= 0) raise(eArgumentError, "flag after precision");
    rest_.remove_prefix(1);
    return true;
  }

  void set_width(int width) {
    if (directive_.has_width) raise(eArgumentError, "width given twice");
    if (directive_.precision >= 0) raise(eArgumentError, "width after precision");
    directive_.has_width = true;
    directive_.left_justify |= width < 0;
    directive_.width = std::abs(width);
  }

  // Fills in `directive_`, and returns the conversion letter.
  char take_directive() {
    while (!rest_.empty()) {
      if (take_flag()) continue;
      if (ascii::is_digit(rest_[0])) {
        const int number = take_number("width");
        if (take_if('$')) {
          directive_.value = arguments_.numbered(number);
        } else {
          set_width(number);
        }
      } else if (take_if('*')) {
        set_width(take_star_argument("width"));
      } else if (take_if('.')) {
        if (directive_.precision >= 0) raise(eArgumentError, "precision given twice");
        directive_.precision =
            take_if('*') ? take_star_argument("precision") : take_number("precision");
      } else if (rest_[0] == '<') {
        take_name('>');
      } else if (rest_[0] == '{') {
        take_name('}');
        return 's';
      } else {
        const char conversion = rest_[0];
        rest_.remove_prefix(1);
        return conversion;
      }
    }
    raise(eArgumentError, "malformed format string");
  }

  Value argument() { return directive_.value.is_undef() ? arguments_.next() : directive_.value; }

  void convert(char conversion) {
    if (conversion == 's') return append_text(to_s(argument())->text());
    if (conversion == 'p') return append_text(inspect(argument())->text());
    if (conversion == 'c') return append_character(argument());
    if (std::string_view("diubBoxX").find(conversion) != std::string_view::npos) {
      return append_whole_number(argument(), conversion);
    }
    if (std::string_view("feEgGaA").find(conversion) != std::string_view::npos) {
      return append_real_number(argument(), conversion);
    }
    if (conversion == '%') raise(eArgumentError, "invalid format character - %%");
    if (!ascii::is_print(conversion)) raise(eArgumentError, "malformed format string");
    raise(eArgumentError, "malformed format string - %%%c", conversion);
  }

  size_t missing_width(size_t used) const {
    return std::max<size_t>(directive_.width, used) - used;
  }

  void append_text(Text text) {
    if (directive_.precision >= 0)
      text.bytes = text.bytes.substr(0, text.advance(0, directive_.precision));
    const size_t padding = directive_.width > 0 ? missing_width(text.length()) : 0;
    if (!directive_.left_justify) out_.append_repeated(' ', padding);
    out_.append(text);
    if (directive_.left_justify) out_.append_repeated(' ', padding);
  }

  void append_character(Value value) {
    String* string = as<String>(try_convert(value, cString, "to_str"_sym));
    if (string == nullptr) {
      const int64_t code = to_int64(value);
      if (code < 0 || !utf8::is_scalar(code)) raise(eArgumentError, "invalid character");
      string = string_new(
          {}, out_.encoding() == Encoding::kBinary ? Encoding::kBinary : Encoding::kUtf8);
      send(string, "<<"_sym, fixnum(code));
    }
    directive_.precision = 1;
    append_text(string->text());
  }

  // `filler` goes between the prefix and the digits: `least_fill` times, or to the full width.
  void append_number(bool negative, std::string_view prefix, std::string_view digits, char filler,
                     size_t least_fill) {
    const char sign = negative ? '-' : directive_.positive_sign;
    size_t padding =
        missing_width((sign != '\0' ? 1 : 0) + prefix.size() + least_fill + digits.size());
    if (directive_.zero_pad && !directive_.left_justify) least_fill += std::exchange(padding, 0);
    if (!directive_.left_justify) out_.append_repeated(' ', padding);
    if (sign != '\0') out_.append(sign);
    out_.append(prefix);
    out_.append_repeated(filler, least_fill);
    out_.append(digits);
    if (directive_.left_justify) out_.append_repeated(' ', padding);
  }

  // Without a sign flag, a negative number in base 2, 8 or 16 is in two's complement: "..f01".
  void append_whole_number(Value value, char conversion) {
    const Radix radix = radix_of(conversion);
    Value number = is_integer(value) ? value : convert_to_integer(value);
    const int sign = integer_sign(number);
    const bool complement = sign < 0 && radix.base != 10 && directive_.positive_sign == '\0';
    if (complement) {
      const auto digit_count = static_cast<int64_t>(
          (integer_bit_length(number) + radix.bits_per_digit - 1) / radix.bits_per_digit + 1);
      number = integer_add(number, integer_shift(fixnum(1), digit_count * radix.bits_per_digit));
    } else if (sign < 0) {
      number = integer_negate(number);
    }
    StringBuilder digits;
    if (sign != 0 || directive_.precision != 0 || (directive_.alternate && radix.base == 8)) {
      append_integer(digits, number, radix.base);
    }
    if (conversion == 'X') digits.upcase_ascii();

    const size_t used = digits.size() + (complement ? 2 : 0);
    const size_t fill = std::max<size_t>(std::max(directive_.precision, 0), used) - used;
    StringBuilder prefix;
    if (directive_.alternate && sign != 0 && (radix.base != 8 || (fill == 0 && !complement))) {
      prefix.append(radix.prefix);
    }
    if (complement) prefix.append("..");
    if (directive_.precision >= 0) directive_.zero_pad = false;
    append_number(sign < 0 && !complement, prefix.view(), digits.view(),
                  complement ? digits.view()[0] : '0', fill);
  }

  void append_real_number(Value value, char conversion) {
    StringBuilder digits;
    if (conversion == 'f' && is_integer(value)) {
      const bool negative = integer_sign(value) < 0;
      append_integer(digits, negative ? integer_negate(value) : value);
      const int decimals = directive_.precision < 0 ? 6 : directive_.precision;
      if (decimals > 0) digits.append('.');
      digits.append_repeated('0', decimals);
      return append_number(negative, {}, digits.view(), '0', 0);
    }
    const double number = convert_to_float(value);
    if (!std::isfinite(number)) {
      directive_.zero_pad = false;
      return append_number(number < 0, {}, std::isnan(number) ? "NaN" : "Inf", '0', 0);
    }
    append_float_conversion(digits, std::fabs(number), conversion, directive_.precision,
                            directive_.alternate);
    const size_t prefix_size = ascii::to_lower(conversion) == 'a' ? 2 : 0;
    append_number(std::signbit(number), digits.view().substr(0, prefix_size),
                  digits.view().substr(prefix_size), '0', 0);
  }

  std::string_view rest_;
  Arguments arguments_;
  Directive directive_;
  StringBuilder out_;
};

String* format_arguments(Value, Args args) {
  if (args.empty()) raise(eArgumentError, "too few arguments");
  return Formatter(string_argument(args[0])->text(), args.drop(1)).run();
}

void print_formatted(Value self, Args args) {
  if (args.empty()) return;
  const bool names_stream = !is<String>(args[0]);
  String* text = format_arguments(self, names_stream ? args.drop(1) : args);
  send(names_stream ? args[0] : stdout_global->get(), "write"_sym, text);
}

}  // namespace

String* string_format(const String* format, const Value* arguments, size_t count) {
  return Formatter(format->text(), {arguments, count}).run();
}

void define_format() {
  def_module_function(mKernel, {"format", "sprintf"}, format_arguments);
  def_module_function(mKernel, "printf", print_formatted);
  def(cString, "%", [](String* self, Value operand) {
    const Array* list = operand.is_heap() && !is<String>(operand) ? try_to_ary(operand) : nullptr;
    return Formatter(self->text(), list != nullptr ? list->elements() : Args(&operand, 1)).run();
  });
}

}  // namespace rb
