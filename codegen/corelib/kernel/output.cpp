// Kernel's printing methods. Each call makes one `write`, so threads do not interleave in it.
#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/kernel.h"
#include "corelib/kernel/program.h"
#include "corelib/object/backtrace.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Class* mWarning;

void append_line(TextBuffer& text, const String* line) {
  const std::string_view bytes = line->view();
  text << bytes;
  if (!bytes.ends_with('\n')) text << '\n';
}

void append_lines(TextBuffer& text, Value value) {
  Array* array = is<String>(value) || !value.is_heap() ? nullptr : try_to_ary(value);
  if (array == nullptr) return append_line(text, to_s(value));
  const Value outcome = guard_recursion("puts"_sym, array, kNil, [&] {
    array_each(array, [&](Value element) { append_lines(text, element); });
    return kNil;
  });
  if (outcome.is_undef()) text << "[...]\n";
}

void write_to(Value output, const TextBuffer& text) { send(output, "write"_sym, text.to_string()); }

void kernel_puts(Value self, Args args) {
  // An output with a `puts` of its own gets the call.
  const Value output = stdout_global->get();
  const Method* own = find_method(class_of(output), "puts"_sym);
  if (output != self && own != nullptr && own->kind != MethodKind::kNative &&
      own->owner != cObject && own->owner != mKernel) {
    call_method(own, output, args);
  } else {
    puts_to(output, args);
  }
}

Value kernel_p(Value, Args args) {
  if (args.empty()) return kNil;
  TextBuffer text;
  for (const Value value : args) text << inspect(value)->view() << '\n';
  write_to(stdout_global->get(), text);
  return args.size() == 1 ? args[0] : array_from(args);
}

// The hidden variable of Warning that says whether a category is on.
Value category_switch(Value category) {
  if (!category.is_symbol()) raise_wrong_type(category, "Symbol");
  if (ivar_lookup(mWarning, category).is_undef() || symbol_name(category).starts_with('@')) {
    raise(eArgumentError, "unknown category: %s", symbol_cstr(category));
  }
  return category;
}

void kernel_warn(Value, Args messages, Keywords options) {
  options.permit({"uplevel"_sym, "category"_sym});
  if (find_global("$VERBOSE"_sym)->get().is_nil()) return;
  const Value category = options.get("category"_sym);
  if (!category.is_nil() && !ivar_get(mWarning, category_switch(category)).truthy()) return;

  TextBuffer text;
  if (const Value uplevel = options.get("uplevel"_sym); !uplevel.is_nil()) {
    const int64_t level = to_int64(uplevel);
    if (level < 0) raise(eArgumentError, "negative level for uplevel option");
    const SourceFrame frame = calling_frame(level);
    if (frame.file != nullptr) text.printf("%s:%u: ", frame.file, frame.line);
    text << "warning: ";
  }
  const size_t prefix_size = text.size();
  for (const Value message : messages) append_lines(text, message);
  if (text.size() == prefix_size) return;

  const Method* hook = find_method(class_of(mWarning), "warn"_sym);
  const Value option[] = {"category"_sym, category};
  const Value arguments[] = {text.to_string(), hash_from(option, std::size(option))};
  const bool takes_category = hook != nullptr && method_arity(hook) != 1;
  send_args(mWarning, "warn"_sym, takes_category ? Args(arguments, 2, true) : Args(arguments, 1));
}

void set_output(Global* global, Value output) {
  if (!responds_to(output, "write"_sym)) {
    raise(eTypeError, "%s must have write method, %s given", symbol_cstr(global->name),
          class_name_of(output));
  }
  store(global, global->value, output);
}

void init_warning() {
  mWarning = define_module("Warning");
  include_module(singleton_class_of(mWarning), mWarning);
  for (const Value category : {"deprecated"_sym, "performance"_sym, "strict_unused_block"_sym}) {
    ivar_set(mWarning, category, kFalse);
  }
  ivar_set(mWarning, "experimental"_sym, kTrue);
  def(mWarning, "warn", [](Value, String* message, Keywords) { write_error(message->view()); });
  def_singleton(mWarning, "[]", [](Value, Value category) {
    return ivar_get(mWarning, category_switch(category));
  });
  def_singleton(mWarning, "[]=", [](Value, Value category, Value is_on) {
    ivar_set(mWarning, category_switch(category), boolean(is_on.truthy()));
  });
  def_module_function(mKernel, "warn", kernel_warn);
  define_global("$VERBOSE", kFalse);
}

}  // namespace

void puts_to(Value output, Args args) {
  TextBuffer text;
  for (const Value value : args) append_lines(text, value);
  if (args.empty()) text << '\n';
  write_to(output, text);
}

void print_to(Value output, Args args) {
  TextBuffer text;
  if (args.empty()) text << to_s(fiber_state()->last_line)->view();
  for (const Value value : args) text << to_s(value)->view();
  write_to(output, text);
}

Value putc_to(Value output, Value character) {
  TextBuffer text;
  if (is<String>(character)) {
    text << to_s(send(character, "chr"_sym))->view();
  } else {
    text << static_cast<char>(to_int64(character));
  }
  write_to(output, text);
  return character;
}

void init_output() {
  stdout_global = define_global("$stdout", kNil, nullptr, set_output);
  stderr_global = define_global("$stderr", kNil, nullptr, set_output);
  alias_global("$>"_sym, "$stdout"_sym);

  def_module_function(mKernel, "puts", kernel_puts);
  def_module_function(mKernel, "print",
                      [](Value, Args args) { print_to(stdout_global->get(), args); });
  def_module_function(mKernel, "p", kernel_p);
  def_module_function(mKernel, "putc", [](Value, Value character) {
    return putc_to(stdout_global->get(), character);
  });
  def(mKernel, "display", [](Value self, Optional output) {
    send(output.value_or(stdout_global->get()), "write"_sym, self);
  });
  init_warning();
}

}  // namespace rb
