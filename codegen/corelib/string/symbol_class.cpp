// The class Symbol. Most of its methods are String's, applied to the name.
#include "corelib/array/array.h"
#include "corelib/kernel/boot.h"
#include "corelib/string/escape.h"
#include "corelib/string/internal.h"

namespace rb {
namespace {

// Returns what String's built-in method of the same name, in `method->data`, returns.
Value call_on_name(Value self, Args args, Proc* block, const Method* method) {
  return call_method(as<Method>(method->data), symbol_to_string(self), args, block);
}

Value call_on_name_and_intern(Value self, Args args, Proc* block, const Method* method) {
  return string_to_symbol(as<String>(call_on_name(self, args, block, method)));
}

Value compare_names(Value self, Args args, Proc* block, const Method* method) {
  check_arity(args.size(), 1, 1);
  if (!args[0].is_symbol()) return kNil;
  const Value other = symbol_to_string(args[0]);
  return call_on_name(self, {&other, 1}, block, method);
}

void borrow_from_string(std::initializer_list<const char*> names, MethodEntry entry) {
  for (const char* name : names) {
    const Method* original = find_method(cString, intern(name));
    Method method = *original;
    method.entry = entry;
    method.data = Value::from_bits(reinterpret_cast<uintptr_t>(original));
    add_method(cSymbol, intern(name), method);
  }
}

Value compare_symbols(Value self, Value other) {
  if (!other.is_symbol()) return kNil;
  const int order = symbol_name(self).compare(symbol_name(other));
  return fixnum(int{order > 0} - int{order < 0});
}

Array* all_symbols(Value) {
  Array* symbols = new_array(symbol_count());
  for (uint32_t id = 0; id < symbol_count(); ++id) array_push(symbols, symbol_from_id(id));
  return symbols;
}

}  // namespace

String* symbol_inspect(Value symbol) {
  const Text name = symbol_to_string(symbol)->text();
  const bool is_plain = is_plain_symbol(name.bytes);
  StringBuilder out(is_plain ? name.encoding : Encoding::kUtf8);
  out.append(':');
  if (is_plain) {
    out.append(name.bytes);
  } else {
    append_inspected_text(out, name);
  }
  return out.finish();
}

void init_symbol() {
  include_module(cSymbol, mComparable);
  def_singleton(cSymbol, "all_symbols", all_symbols);
  def(cSymbol, {"to_s", "id2name"}, symbol_to_string);
  def(cSymbol, "name", [](Value self) { return string_deduplicate(symbol_to_string(self)); });
  def(cSymbol, {"to_sym", "intern"}, [](Value self) { return self; });
  def(cSymbol, "to_proc", symbol_to_proc);
  def(cSymbol, "inspect", symbol_inspect);
  def(cSymbol, {"==", "==="}, [](Value self, Value other) { return self == other; });
  def(cSymbol, "<=>", compare_symbols);
  borrow_from_string({"[]", "slice", "=~", "match", "match?", "length", "size", "empty?",
                      "start_with?", "end_with?", "encoding"},
                     call_on_name);
  borrow_from_string({"upcase", "downcase", "capitalize", "swapcase", "succ", "next"},
                     call_on_name_and_intern);
  borrow_from_string({"casecmp", "casecmp?"}, compare_names);
}

}  // namespace rb
