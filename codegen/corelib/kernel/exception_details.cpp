// The subclasses of Exception that carry more than a message.
#include <csignal>
#include <cstring>

#include "corelib/array/array.h"
#include "corelib/kernel/kernel.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

void define_readers(Class* klass, std::initializer_list<Value> names) {
  for (const Value name : names) {
    Method reader = reader_method(name);
    reader.owner = klass;
    reader.name = name;
    install_method(klass, name, reader);
  }
}

Value required_detail(Value self, Value name) {
  const Value detail = ivar_lookup(self, name);
  if (detail.is_undef()) raise(eArgumentError, "no %s is available", symbol_cstr(name));
  return detail;
}

Value error_receiver(Value self) { return required_detail(self, "receiver"_sym); }

Value error_key(Value self) { return required_detail(self, "key"_sym); }

// Sets the message, and a detail for each keyword.
void initialize_details(Value self, Optional message, Keywords details,
                        std::initializer_list<Value> names) {
  details.permit(names);
  ivar_set(self, "message"_sym, message.value_or(kNil));
  for (const Value name : names) ivar_set(self, name, details.get(name, kUndef));
}

void initialize_name_error(Value self, Optional message, Optional name, Keywords details) {
  initialize_details(self, message, details, {"receiver"_sym});
  ivar_set(self, "name"_sym, name.value_or(kNil));
}

void initialize_system_exit(Value self, Args args) {
  Value status = fixnum(EXIT_SUCCESS);
  if (!args.empty() && (args[0].is_fixnum() || args[0] == kTrue || args[0] == kFalse)) {
    status = args[0].is_fixnum() ? args[0] : fixnum(args[0] == kTrue ? EXIT_SUCCESS : EXIT_FAILURE);
    args = args.drop(1);
  }
  ivar_set(self, "status"_sym, status);
  ivar_set(self, "message"_sym, args.empty() ? kNil : args[0]);
}

int signal_number(std::string_view name) {
  if (name.starts_with("SIG")) name.remove_prefix(3);
  for (int number = 1; number < NSIG; ++number) {
    const char* known = sigabbrev_np(number);
    if (known != nullptr && name == known) return number;
  }
  raise(eArgumentError, "unsupported signal 'SIG%.*s'", static_cast<int>(name.size()), name.data());
}

void initialize_signal_exception(Value self, Value signal, Optional message) {
  const int64_t number =
      signal.is_fixnum() ? signal.as_fixnum() : signal_number(symbol_name(to_symbol(signal)));
  if (number < 0 || number > NSIG) raise(eArgumentError, "invalid signal number (%ld)", number);
  TextBuffer name;
  if (const char* known = sigabbrev_np(static_cast<int>(number))) {
    name << "SIG" << known;
  } else {
    name.printf("SIG%ld", number);
  }
  ivar_set(self, "signo"_sym, fixnum(number));
  ivar_set(self, "message"_sym, message.value_or(name.to_string()));
}

// The Errno constant of a subclass of SystemCallError, or nil.
Value errno_of(Class* klass) {
  const Value number = const_find(klass, "Errno"_sym);
  return number.is_fixnum() ? number : kNil;
}

// SystemCallError takes (message, errno, function); its subclasses, (message, function).
void initialize_system_call_error(Value self, Args args) {
  const bool is_generic = real_class_of(self) == eSystemCallError;
  check_arity(args.size(), is_generic ? 1 : 0, is_generic ? 3 : 2);
  const auto argument = [&](size_t index) { return index < args.size() ? args[index] : kNil; };
  Value detail = argument(0);
  Value number = is_generic ? argument(1) : errno_of(real_class_of(self));
  const Value function = argument(is_generic ? 2 : 1);
  if (is_generic && args.size() == 1 && detail.is_fixnum()) std::swap(detail, number);

  TextBuffer message;
  if (number.is_nil()) {
    message << "unknown error";
  } else {
    const Value bare = new_errno_error(to_int32(number));
    message << to_s(bare)->view();
    // The object becomes an instance of the Errno class, which has the same slots or more.
    Class* specific = class_of(bare);
    if (class_of(self) == eSystemCallError &&
        specific->slot_count == eSystemCallError->slot_count) {
      check_frozen(self);
      store(self.as_heap(), reinterpret_cast<Class*&>(self.as_heap()->header), specific);
    }
  }
  if (!detail.is_nil()) {
    if (!function.is_nil()) message << " @ " << to_s(function)->view();
    message << " - " << to_str(detail)->view();
  }
  ivar_set(self, "message"_sym, message.to_string());
  ivar_set(self, "errno"_sym, number);
}

bool matches_system_call_error(Class* self, Value exception) {
  if (is_a(exception, self)) return true;
  return is_a(exception, eSystemCallError) && !errno_of(self).is_nil() &&
         ivar_get(exception, "errno"_sym) == errno_of(self);
}

}  // namespace

void init_exception_details() {
  def(eNameError, "initialize", initialize_name_error);
  def(eNameError, "receiver", error_receiver);
  define_readers(eNameError, {"name"_sym});
  def(eNoMethodError, "initialize",
      [](Value self, Optional message, Optional name, Optional args, Optional, Keywords details) {
        initialize_name_error(self, message, name, details);
        ivar_set(self, "args"_sym, args.value_or(kNil));
      });
  define_readers(eNoMethodError, {"args"_sym});

  def(eKeyError, "initialize", [](Value self, Optional message, Keywords details) {
    initialize_details(self, message, details, {"receiver"_sym, "key"_sym});
  });
  def(eKeyError, "receiver", error_receiver);
  def(eKeyError, "key", error_key);
  def(eFrozenError, "initialize", [](Value self, Optional message, Keywords details) {
    initialize_details(self, message, details, {"receiver"_sym});
  });
  def(eFrozenError, "receiver", error_receiver);
  def(eNoMatchingPatternKeyError, "initialize", [](Value self, Optional message, Keywords details) {
    initialize_details(self, message, details, {"matchee"_sym, "key"_sym});
  });
  def(eNoMatchingPatternKeyError, "key", error_key);
  def(eNoMatchingPatternKeyError, "matchee",
      [](Value self) { return required_detail(self, "matchee"_sym); });

  define_readers(eStopIteration, {"result"_sym});
  define_readers(eLocalJumpError, {"reason"_sym, "exit_value"_sym});
  define_readers(eUncaughtThrowError, {"tag"_sym, "value"_sym});
  define_readers(eLoadError, {"path"_sym});

  def(eSystemExit, "initialize", initialize_system_exit);
  define_readers(eSystemExit, {"status"_sym});
  def(eSystemExit, "success?",
      [](Value self) { return ivar_get(self, "status"_sym) == fixnum(EXIT_SUCCESS); });

  def(eSignalException, "initialize", initialize_signal_exception);
  define_readers(eSignalException, {"signo"_sym});
  def(eSignalException, "signm", [](Value self) { return send(self, "message"_sym); });
  def(eInterrupt, "initialize", [](Value self, Optional message) {
    initialize_signal_exception(self, fixnum(SIGINT), {message.value_or(string_new("Interrupt"))});
  });

  def(eSystemCallError, "initialize", initialize_system_call_error);
  define_readers(eSystemCallError, {"errno"_sym});
  def_singleton(eSystemCallError, "===", matches_system_call_error);
}

}  // namespace rb
