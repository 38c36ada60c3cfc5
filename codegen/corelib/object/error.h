// The standard exception classes, and raising them. control.h has rescue and ensure.
#pragma once

#include "corelib/object/object.h"

namespace rb {

extern Class *eException, *eNoMemoryError, *eScriptError, *eLoadError, *eNotImplementedError,
    *eSyntaxError, *eSecurityError, *eSignalException, *eInterrupt, *eSystemExit,
    *eSystemStackError, *eFatal, *eStandardError, *eArgumentError, *eUncaughtThrowError,
    *eEncodingError, *eFiberError, *eIOError, *eEOFError, *eIndexError, *eKeyError, *eStopIteration,
    *eClosedQueueError, *eLocalJumpError, *eNameError, *eNoMethodError, *eRangeError,
    *eFloatDomainError, *eRegexpError, *eRuntimeError, *eFrozenError, *eSystemCallError,
    *eThreadError, *eTypeError, *eZeroDivisionError, *eNoMatchingPatternError,
    *eNoMatchingPatternKeyError, *mErrno;

// Exceptions are plain objects. Their details are hidden variables named after the readers, so
// `ivar_set(error, "result"_sym, value)` sets StopIteration#result; likewise "key", "receiver",
// "name", "status", "signo" and "errno".

// An exception with this message. `initialize` is not called.
Value new_error(Class* klass, Value message);
[[gnu::format(printf, 2, 3)]] Value format_error(Class* klass, const char* format, ...);

struct Args;
// The exception that `raise(*args)` would raise, `cause:` included.
Value exception_from_args(Args args);

// Gives the exception its backtrace and cause, unless it has them, sets `$!`, and unwinds.
[[noreturn]] void raise(Value exception);
// For "%s" there are inspect_cstr, class_name_of, module_name and symbol_cstr.
[[noreturn, gnu::format(printf, 2, 3)]] void raise(Class* klass, const char* format, ...);

// Errno::ENOENT for ENOENT, and so on; SystemCallError for an unknown number.
Class* errno_class(int number);
// The message is "No such file or directory - detail". A detail that starts with "@" follows
// without the dash, as in "No such file or directory @ rb_sysopen - path".
Value new_errno_error(int number, const char* detail = nullptr);
[[noreturn]] void raise_errno(int number, const char* detail = nullptr);

[[noreturn]] void raise_key_error(Value receiver, Value key);  // "key not found: :key"
[[noreturn]] void raise_zero_division();
[[noreturn, gnu::format(printf, 3, 4)]] void raise_name_error(Value receiver, Value name,
                                                              const char* format, ...);
// "no implicit conversion of X into `target`"
[[noreturn]] void raise_no_conversion(Value value, const char* target);
// "comparison of X with Y failed"
[[noreturn]] void raise_comparison_failed(Value left, Value right);

// "missing keyword: :a" or "unknown keywords: :a, :b", where `problem` is the first word.
[[noreturn]] void raise_keyword_error(const char* problem, Args names);

inline constexpr int kUnlimited = -1;
[[noreturn]] void raise_arity(size_t given, int least, int most);
inline void check_arity(size_t given, int least, int most) {
  if (given < static_cast<size_t>(least) || given > static_cast<size_t>(most)) [[unlikely]] {
    raise_arity(given, least, most);
  }
}

// Writes "file:line: warning: ..." to $stderr, unless $VERBOSE is nil.
[[gnu::format(printf, 1, 2)]] void warn(const char* format, ...);

// The String that ruby prints for an uncaught exception; it ends with a newline.
Value error_report(Value exception);
// Writes to $stderr.
void write_error(std::string_view text);

}  // namespace rb
