// Exception, `$!` and `$@`.
//
// An exception's hidden variables are "message", "cause", "trace" (the Trace from where it was
// raised), and "backtrace" and "locations", which are made from the trace on demand.
#include "corelib/array/array.h"
#include "corelib/kernel/kernel.h"
#include "corelib/object/backtrace.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Value from_trace(Value exception, Value variable, bool as_locations) {
  Value lines = ivar_lookup(exception, variable);
  if (!lines.is_undef()) return lines;
  const Value trace = ivar_get(exception, "trace"_sym);
  if (trace.is_nil()) return kNil;
  lines =
      backtrace_from_frames(as<Trace>(trace)->begin(), as<Trace>(trace)->size, {}, as_locations);
  ivar_set_even_if_frozen(exception, variable, lines);
  return lines;
}

template <class T>
bool is_array_of(Value value) {
  const Array* array = try_as<Array>(value);
  if (array == nullptr) return false;
  for (const Value& element : array->elements()) {
    if (!is<T>(load(element))) return false;
  }
  return true;
}

Value set_backtrace(Value self, Value backtrace) {
  Value lines = is<String>(backtrace) ? array_of(backtrace) : backtrace;
  if (!lines.is_nil() && !is_array_of<String>(lines)) {
    if (!is_array_of<Location>(lines)) {
      raise(eTypeError,
            "backtrace must be an Array of String or an Array of Thread::Backtrace::Location");
    }
    ivar_set(self, "locations"_sym, lines);
    ValueBuffer described;
    array_each(as<Array>(lines),
               [&](Value each) { described.push(describe_frame(cast<Location>(each)->frame)); });
    lines = described.to_array();
  }
  ivar_set(self, "backtrace"_sym, lines);
  if (lines.is_nil()) ivar_set(self, "trace"_sym, kNil);
  return lines;
}

Value exception_backtrace(Value self) {
  // set_backtrace(nil) leaves nil here, which a later raise must be able to replace.
  if (ivar_lookup(self, "backtrace"_sym).is_nil()) {
    ivar_set_even_if_frozen(self, "backtrace"_sym, kUndef);
  }
  return from_trace(self, "backtrace"_sym, false);
}

Value exception_to_s(Value self) {
  const Value message = ivar_get(self, "message"_sym);
  return message.is_nil() ? string_new(class_name_of(self)) : to_s(message);
}

Value exception_inspect(Value self) {
  const String* message = to_s(self);
  if (message->size() == 0) return string_new(class_name_of(self));
  const bool is_multiline = message->view().find('\n') != std::string_view::npos;
  TextBuffer text;
  text << "#<" << class_name_of(self) << (is_multiline ? ":" : ": ")
       << (is_multiline ? string_inspect(message) : message)->view() << '>';
  return text.to_string();
}

Value exception_with_message(Value self, Optional message) {
  if (!message.given() || *message == self) return self;
  const Value copy = send(self, "clone"_sym);
  ivar_set_even_if_frozen(copy, "message"_sym, *message);
  return copy;
}

bool exception_equal(Value self, Value other) {
  if (self == other) return true;
  return real_class_of(self) == real_class_of(other) &&
         equal(ivar_get(self, "message"_sym), ivar_get(other, "message"_sym)) &&
         equal(send(self, "backtrace"_sym), send(other, "backtrace"_sym));
}

bool highlight_option(Keywords options) {
  const Value highlight = options.get("highlight"_sym);
  if (highlight.truthy() && highlight != kTrue) {
    raise(eArgumentError, "expected true or false as highlight: %s", inspect_cstr(highlight));
  }
  return highlight.truthy();
}

Value exception_full_message(Value self, Keywords options) {
  const Value order = options.get("order"_sym);
  if (!order.is_nil() && order != "top"_sym && order != "bottom"_sym) {
    raise(eArgumentError, "expected :top or :bottom as order: %s", inspect_cstr(order));
  }
  return full_message(self, highlight_option(options), order == "bottom"_sym);
}

void init_error_globals() {
  define_global("$!", kNil, [](Global*) { return fiber_state()->error; }, read_only_global);
  define_global(
      "$@", kNil,
      [](Global*) {
        const Value error = fiber_state()->error;
        return error.is_nil() ? kNil : send(error, "backtrace"_sym);
      },
      [](Global*, Value backtrace) {
        const Value error = fiber_state()->error;
        if (error.is_nil()) raise(eArgumentError, "$! not set");
        send(error, "set_backtrace"_sym, backtrace);
      });
}

}  // namespace

void init_exception() {
  def_singleton(eException, "exception", [](Class* self, Args args, Block block) {
    return new_instance(self, args, block);
  });
  def_singleton(eException, "to_tty?", [](Value) { return false; });
  def(eException, "initialize",
      [](Value self, Args args) { ivar_set(self, "message"_sym, args.empty() ? kNil : args[0]); });
  def(eException, "exception", exception_with_message);
  def(eException, "to_s", exception_to_s);
  def(eException, "message", [](Value self) { return to_s(send(self, "to_s"_sym)); });
  def(eException, "inspect", exception_inspect);
  def(eException, "==", exception_equal);
  def(eException, "cause", [](Value self) { return ivar_get(self, "cause"_sym); });
  def(eException, "backtrace", exception_backtrace);
  def(eException, "backtrace_locations",
      [](Value self) { return from_trace(self, "locations"_sym, true); });
  def(eException, "set_backtrace", set_backtrace);
  def(eException, "detailed_message", [](Value self, Keywords options) {
    return detailed_message(self, highlight_option(options));
  });
  def(eException, "full_message", exception_full_message);
  init_error_globals();
}

}  // namespace rb
