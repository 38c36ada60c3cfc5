// The text that describes an exception: its place, message, class, backtrace and causes.
#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/kernel.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

constexpr std::string_view kBold = "\033[1m";
constexpr std::string_view kBoldUnderline = "\033[1;4m";
constexpr std::string_view kReset = "\033[m";

// The backtrace of a stack overflow is cut down to its two ends.
constexpr size_t kKeptInnermost = 9;
constexpr size_t kKeptOutermost = 4;
constexpr size_t kLongestUncut = 18;

// A report must come out even if the exception's own methods fail.
Value call_or_nil(Value receiver, Value name, Args args = {}) {
  const Outcome outcome = protect([&] { return send_args(receiver, name, args); });
  return outcome.unwound ? kNil : outcome.value;
}

void append_bold_lines(TextBuffer& out, std::string_view text) {
  for (;;) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!line.empty()) out << kBold << line << kReset;
    if (line.size() == text.size()) return;
    out << '\n';
    text.remove_prefix(line.size() + 1);
  }
}

void append_headline(TextBuffer& out, Value exception, Args backtrace, bool highlight) {
  out << to_s(backtrace.empty() ? find_global("$0"_sym)->get() : backtrace[0])->view() << ": ";
  const Value option[] = {"highlight"_sym, boolean(highlight)};
  const Value options = hash_from(option, std::size(option));
  const String* message =
      try_as<String>(call_or_nil(exception, "detailed_message"_sym, Args(&options, 1, true)));
  out << (message != nullptr && message->size() > 0 ? message->view() : class_name_of(exception));
}

void end_line(TextBuffer& out) {
  if (!out.view().ends_with('\n')) out << '\n';
}

void append_callers(TextBuffer& out, Value exception, Args backtrace) {
  const bool is_cut = is_a(exception, eSystemStackError) && backtrace.size() > kLongestUncut;
  for (size_t i = 1; i < backtrace.size(); ++i) {
    if (is_cut && i == kKeptInnermost) {
      out.printf("\t ... %zu levels...\n", backtrace.size() - kKeptInnermost - kKeptOutermost);
      i = backtrace.size() - kKeptOutermost;
    }
    out << "\tfrom " << to_s(backtrace[i])->view() << '\n';
  }
}

void append_callers_outermost_first(TextBuffer& out, Args backtrace) {
  int width = 0;
  for (size_t rest = backtrace.size(); rest > 0; rest /= 10) ++width;
  for (size_t i = backtrace.size(); i-- > 1;) {
    out.printf("\t%*zu: from ", width, i);
    out << to_s(backtrace[i])->view() << '\n';
  }
}

}  // namespace

Value detailed_message(Value exception, bool highlight) {
  const String* string = try_as<String>(send(exception, "message"_sym));
  const std::string_view message = string != nullptr ? string->view() : "";
  const Class* klass = real_class_of(exception);
  const std::string_view name = module_name(klass);
  const auto style = [&](std::string_view code) { return highlight ? code : ""; };
  TextBuffer out;
  if (message.empty()) {
    out << style(kBoldUnderline) << (klass == eRuntimeError ? "unhandled exception" : name)
        << style(kReset);
    return out.to_string();
  }
  const std::string_view first_line = message.substr(0, message.find('\n'));
  out << style(kBold) << first_line;
  if (!name.starts_with('#')) {
    out << " (" << style(kBoldUnderline) << name << style(kReset) << style(kBold) << ')';
  }
  out << style(kReset);
  const std::string_view rest = message.substr(first_line.size());
  if (highlight) {
    append_bold_lines(out, rest);
  } else if (rest != "\n") {
    out << rest;
  }
  return out.to_string();
}

Value full_message(Value exception, bool highlight, bool innermost_last) {
  ValueBuffer chain;
  for (Value link = exception; is_exception(link) && !chain.contains(link);
       link = ivar_get(link, "cause"_sym)) {
    chain.push(link);
  }
  TextBuffer out;
  if (innermost_last) {
    out << (highlight ? kBold : "") << "Traceback" << (highlight ? kReset : "")
        << " (most recent call last):\n";
  }
  for (size_t i = 0; i < chain.size(); ++i) {
    const Value link = chain[innermost_last ? chain.size() - 1 - i : i];
    Array* lines = try_as<Array>(call_or_nil(link, "backtrace"_sym));
    const Args backtrace = lines != nullptr ? array_dup(lines)->elements() : Args();
    if (innermost_last) append_callers_outermost_first(out, backtrace);
    append_headline(out, link, backtrace, highlight);
    end_line(out);
    if (!innermost_last) append_callers(out, link, backtrace);
  }
  return out.to_string();
}

Value error_report(Value exception) { return full_message(exception, false, false); }

}  // namespace rb
