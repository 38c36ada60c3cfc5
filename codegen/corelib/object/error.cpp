// The exception classes, and raising. kernel/exception.cpp has their methods.
#include "corelib/object/error.h"

#include <cerrno>
#include <cstring>

#include "corelib/hash/hash.h"
#include "corelib/numeric/float.h"
#include "corelib/object/backtrace.h"
#include "corelib/object/cause.h"
#include "corelib/object/define.h"
#include "corelib/object/global.h"
#include "corelib/object/model.h"
#include "corelib/string/string.h"
#include "corelib/unwind/throw.h"

namespace rb {

Class *eException, *eNoMemoryError, *eScriptError, *eLoadError, *eNotImplementedError,
    *eSyntaxError, *eSecurityError, *eSignalException, *eInterrupt, *eSystemExit,
    *eSystemStackError, *eFatal, *eStandardError, *eArgumentError, *eUncaughtThrowError,
    *eEncodingError, *eFiberError, *eIOError, *eEOFError, *eIndexError, *eKeyError, *eStopIteration,
    *eClosedQueueError, *eLocalJumpError, *eNameError, *eNoMethodError, *eRangeError,
    *eFloatDomainError, *eRegexpError, *eRuntimeError, *eFrozenError, *eSystemCallError,
    *eThreadError, *eTypeError, *eZeroDivisionError, *eNoMatchingPatternError,
    *eNoMatchingPatternKeyError, *mErrno;

namespace {

constexpr int kErrnoLimit = 160;
Class* errno_classes[kErrnoLimit];

Value out_of_memory_error;  // Made in advance.

Value vformat(const char* format, va_list arguments) {
  TextBuffer text;
  text.vprintf(format, arguments);
  return text.to_string();
}

// How messages about conversion name a value.
const char* special_or_class_name(Value value) {
  const bool is_special = value.is_nil() || value == kTrue || value == kFalse;
  return is_special ? inspect_cstr(value) : class_name_of(value);
}

void define_errno_classes() {
  mErrno = define_module("Errno");
  for (int number = 0; number < kErrnoLimit; ++number) {
    const char* name = number == 0 ? "NOERROR" : strerrorname_np(number);
    if (name == nullptr) continue;
    errno_classes[number] = define_class(name, eSystemCallError, mErrno);
    install_constant(errno_classes[number], "Errno"_sym, fixnum(number));
  }
  define_const(mErrno, "EWOULDBLOCK", errno_classes[EWOULDBLOCK]);
  define_const(mErrno, "EDEADLOCK", errno_classes[EDEADLOCK]);
  define_const(mErrno, "ENOTSUP", errno_classes[ENOTSUP]);
}

void set_cause(Value exception, Value cause) {
  if (cause == exception || is_frozen(exception)) return;
  ivar_set(exception, "cause"_sym, cause);
  // Otherwise raising the cause again could close a circle.
  if (!is_frozen(cause) && ivar_lookup(cause, "cause"_sym).is_undef()) {
    ivar_set(cause, "cause"_sym, kNil);
  }
}

void set_explicit_cause(Value exception, Value cause) {
  if (!cause.is_nil() && !is_exception(cause)) raise(eTypeError, "exception object expected");
  if (cause == exception) return;
  if (leads_to(cause, exception)) raise(eArgumentError, "circular causes");
  set_cause(exception, cause);
}

Value make_exception(Args args) {
  if (args.empty()) {
    const Value current = fiber_state()->error;
    return current.is_nil() ? new_error(eRuntimeError, string_new()) : current;
  }
  check_arity(args.size(), 0, 3);
  if (args.size() == 1 && is<String>(args[0])) return new_instance(eRuntimeError, args);
  const Args message = Args(args.values + 1, args.size() > 1 ? 1 : 0);
  const Value exception = try_send(args[0], "exception"_sym, message);
  if (exception.is_undef()) raise(eTypeError, "exception class/object expected");
  if (!is_exception(exception)) raise(eTypeError, "exception object expected");
  if (args.size() == 3) send(exception, "set_backtrace"_sym, args[2]);
  return exception;
}

}  // namespace

void init_errors() {
  eException = define_class("Exception", cObject);
  const Value slots[] = {"message"_sym, "backtrace"_sym, "trace"_sym, "cause"_sym};
  declare_slots(eException, slots, std::size(slots));

  eNoMemoryError = define_class("NoMemoryError", eException);
  eScriptError = define_class("ScriptError", eException);
  eLoadError = define_class("LoadError", eScriptError);
  eNotImplementedError = define_class("NotImplementedError", eScriptError);
  eSyntaxError = define_class("SyntaxError", eScriptError);
  eSecurityError = define_class("SecurityError", eException);
  eSignalException = define_class("SignalException", eException);
  eInterrupt = define_class("Interrupt", eSignalException);
  eSystemExit = define_class("SystemExit", eException);
  eSystemStackError = define_class("SystemStackError", eException);
  eFatal = define_class("fatal", eException);
  eStandardError = define_class("StandardError", eException);
  eArgumentError = define_class("ArgumentError", eStandardError);
  eUncaughtThrowError = define_class("UncaughtThrowError", eArgumentError);
  eEncodingError = define_class("EncodingError", eStandardError);
  eFiberError = define_class("FiberError", eStandardError);
  eIOError = define_class("IOError", eStandardError);
  eEOFError = define_class("EOFError", eIOError);
  eIndexError = define_class("IndexError", eStandardError);
  eKeyError = define_class("KeyError", eIndexError);
  eStopIteration = define_class("StopIteration", eIndexError);
  eClosedQueueError = define_class("ClosedQueueError", eStopIteration);
  eLocalJumpError = define_class("LocalJumpError", eStandardError);
  eNameError = define_class("NameError", eStandardError);
  eNoMethodError = define_class("NoMethodError", eNameError);
  eRangeError = define_class("RangeError", eStandardError);
  eFloatDomainError = define_class("FloatDomainError", eRangeError);
  eRegexpError = define_class("RegexpError", eStandardError);
  eRuntimeError = define_class("RuntimeError", eStandardError);
  eFrozenError = define_class("FrozenError", eRuntimeError);
  eSystemCallError = define_class("SystemCallError", eStandardError);
  eThreadError = define_class("ThreadError", eStandardError);
  eTypeError = define_class("TypeError", eStandardError);
  eZeroDivisionError = define_class("ZeroDivisionError", eStandardError);
  eNoMatchingPatternError = define_class("NoMatchingPatternError", eStandardError);
  eNoMatchingPatternKeyError = define_class("NoMatchingPatternKeyError", eNoMatchingPatternError);
  define_errno_classes();

  add_root(out_of_memory_error);
  out_of_memory_error = format_error(eNoMemoryError, "failed to allocate memory");
}

Value new_error(Class* klass, Value message) {
  const Value error = allocate_instance(klass);
  ivar_set(error, "message"_sym, message);
  return error;
}

Value format_error(Class* klass, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const Value message = vformat(format, arguments);
  va_end(arguments);
  return new_error(klass, message);
}

Value exception_from_args(Args args) {
  Args positional = args;
  const Keywords keywords = take_keywords(positional);
  const Value cause = keywords.get("cause"_sym, kUndef);
  if (cause.is_undef()) return make_exception(args);

  // The other keywords stand where the message would.
  Hash* others = hash_dup(as<Hash>(keywords.hash));
  hash_delete(others, "cause"_sym);
  const bool has_others = hash_size(others) > 0;
  ValueBuffer rest;
  rest.append(positional.values, positional.size());
  if (has_others) rest.push(others);
  if (rest.empty()) raise(eArgumentError, "only cause is given with no arguments");
  const Value exception = make_exception(Args(rest.data(), rest.size()));
  set_explicit_cause(exception, cause);
  return exception;
}

void prepare_raise(Value exception) {
  // It is shared, so a backtrace or a cause would stay on it for every later failure.
  if (exception == out_of_memory_error) raise_no_memory();
  if (!is_frozen(exception) && ivar_get(exception, "backtrace"_sym).is_nil() &&
      ivar_get(exception, "trace"_sym).is_nil()) {
    const Trace* trace = capture_trace();
    ivar_set(exception, "trace"_sym, Value::from_bits(reinterpret_cast<uintptr_t>(trace)));
  }
  const Value current = fiber_state()->error;
  if (!current.is_nil() && ivar_lookup(exception, "cause"_sym).is_undef()) {
    set_cause(exception, current);
  }
  set_current_error(exception);
}

void raise(Value exception) {
  prepare_raise(exception);
  throw_payload(exception);
}

void raise(Class* klass, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const Value message = vformat(format, arguments);
  va_end(arguments);
  raise(new_error(klass, message));
}

void raise_no_memory() {
  set_current_error(out_of_memory_error);
  throw_payload(out_of_memory_error);
}

Class* errno_class(int number) {
  const bool is_known = number >= 0 && number < kErrnoLimit && errno_classes[number] != nullptr;
  return is_known ? errno_classes[number] : eSystemCallError;
}

Value new_errno_error(int number, const char* detail) {
  TextBuffer message;
  if (const char* description = strerrordesc_np(number)) {
    message << description;
  } else {
    message.printf("Unknown error %d", number);
  }
  if (detail != nullptr) message << (detail[0] == '@' ? " " : " - ") << detail;
  const Value error = new_error(errno_class(number), message.to_string());
  ivar_set(error, "errno"_sym, fixnum(number));
  return error;
}

void raise_errno(int number, const char* detail) { raise(new_errno_error(number, detail)); }

void raise_key_error(Value receiver, Value key) {
  const Value error = format_error(eKeyError, "key not found: %s", inspect_cstr(key));
  ivar_set(error, "receiver"_sym, receiver);
  ivar_set(error, "key"_sym, key);
  raise(error);
}

void raise_zero_division() { raise(eZeroDivisionError, "divided by 0"); }

void raise_name_error(Value receiver, Value name, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const Value message = vformat(format, arguments);
  va_end(arguments);
  const Value error = new_error(eNameError, message);
  ivar_set(error, "receiver"_sym, receiver);
  ivar_set(error, "name"_sym, name);
  raise(error);
}

void raise_no_conversion(Value value, const char* target) {
  raise(eTypeError, "no implicit conversion of %s into %s", special_or_class_name(value), target);
}

void raise_wrong_type(Value value, const char* expected) {
  raise(eTypeError, "wrong argument type %s (expected %s)", special_or_class_name(value), expected);
}

void raise_comparison_failed(Value left, Value right) {
  const bool shows_value = !right.is_heap() || is_float(right);
  raise(eArgumentError, "comparison of %s with %s failed", class_name_of(left),
        shows_value ? inspect_cstr(right) : class_name_of(right));
}

void raise_frozen(Value value) {
  // An `inspect` that itself changes the object must not recurse for ever.
  const Value shown = guard_recursion("frozen"_sym, value, kNil, [&] { return inspect(value); });
  const Value error = format_error(eFrozenError, "can't modify frozen %s: %s", class_name_of(value),
                                   shown.is_undef() ? " ..." : to_s_cstr(shown));
  ivar_set(error, "receiver"_sym, value);
  raise(error);
}

void raise_keyword_error(const char* problem, Args names) {
  TextBuffer list;
  for (const Value name : names) list << (list.empty() ? "" : ", ") << inspect(name)->view();
  raise(eArgumentError, "%s keyword%s: %s", problem, names.size() == 1 ? "" : "s", list.c_str());
}

void raise_arity(size_t given, int least, int most) {
  TextBuffer expected;
  expected.printf("%d", least);
  if (most == kUnlimited) expected << '+';
  if (most > least) expected.printf("..%d", most);
  raise(eArgumentError, "wrong number of arguments (given %zu, expected %s)", given,
        expected.c_str());
}

void warn(const char* format, ...) {
  if (find_global("$VERBOSE"_sym)->get().is_nil()) return;
  TextBuffer text;
  const SourceFrame frame = calling_frame();
  if (frame.file != nullptr) text.printf("%s:%u: ", frame.file, frame.line);
  text << "warning: ";
  va_list arguments;
  va_start(arguments, format);
  text.vprintf(format, arguments);
  va_end(arguments);
  text << '\n';
  send(const_get(cObject, "Warning"_sym), "warn"_sym, text.to_string());
}

void write_error(std::string_view text) {
  send(stderr_global->get(), "write"_sym, string_new(text));
}

}  // namespace rb
