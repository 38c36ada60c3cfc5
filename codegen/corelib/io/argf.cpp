// ARGF: the files that ARGV names, one after another, or else $stdin. Kernel#gets reads from it.
//
// Its state is in hidden variables: "file" (nil between two), "started" and "lineno".
#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/io/stream.h"
#include "corelib/object/global.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Value argf;  // A root.

Value standard_input() { return find_global("$stdin"_sym)->get(); }

// Nil once every file has been read.
Value current_file() {
  const Value open = ivar_get(argf, "file"_sym);
  if (!open.is_nil()) return open;
  Array* names = cast<Array>(const_get(cObject, "ARGV"_sym));
  // $stdin is looked up each time, since a program may replace it.
  if (names->empty()) return ivar_get(argf, "started"_sym).truthy() ? kNil : standard_input();
  const Value name = array_shift(names);
  ivar_set(argf, "started"_sym, kTrue);
  ivar_set(argf, "filename"_sym, name);
  const Value file = to_str(name)->view() == "-" ? standard_input() : open_for_reading(name);
  ivar_set(argf, "file"_sym, file);
  return file;
}

// Returns whether there may be another file.
bool finish_file() {
  const Value file = ivar_get(argf, "file"_sym);
  if (file.is_nil()) return false;
  ivar_set(argf, "file"_sym, kNil);
  if (file != standard_input()) send(file, "close"_sym);
  return true;
}

// The first result other than nil that `method` gives on this file or a later one.
Value read_item(Value method, Args args) {
  for (Value file; !(file = current_file()).is_nil();) {
    const Value item = send_args(file, method, args);
    if (!item.is_nil()) return item;
    if (!finish_file()) break;
  }
  return kNil;
}

Value argf_gets(Value, Args args) {
  const Value line = read_item("gets"_sym, args);
  store(fiber_state(), fiber_state()->last_line, line);
  if (line.is_nil()) return line;
  const Value number = fixnum(ivar_get(argf, "lineno"_sym).as_fixnum() + 1);
  ivar_set(argf, "lineno"_sym, number);
  find_global("$."_sym)->set(number);
  return line;
}

Value argf_readline(Value self, Args args) {
  const Value line = argf_gets(self, args);
  if (line.is_nil()) raise(eEOFError, "end of file reached");
  return line;
}

Value argf_each_line(Value self, Args args, Block block) {
  for (Value line; !(line = argf_gets(self, args)).is_nil();) block(line);
  return self;
}

Array* argf_readlines(Value self, Args args) {
  Array* lines = new_array();
  for (Value line; !(line = argf_gets(self, args)).is_nil();) array_push(lines, line);
  return lines;
}

Value argf_read(Value, Optional length) {
  String* whole = nullptr;
  for (Value file; !(file = current_file()).is_nil();) {
    const auto taken = static_cast<int64_t>(whole != nullptr ? whole->size() : 0);
    const Value part =
        send(file, "read"_sym, length.present() ? fixnum(to_int64(*length) - taken) : kNil);
    if (whole == nullptr) {
      whole = try_as<String>(part);
    } else if (!part.is_nil()) {
      string_append_bytes(whole, to_str(part)->view());
    }
    const bool is_enough = length.present() && whole != nullptr &&
                           static_cast<int64_t>(whole->size()) == to_int64(*length);
    if (is_enough || !finish_file()) break;
  }
  return whole;
}

}  // namespace

void define_argf() {
  Class* klass = new_class(cObject);
  klass->name = intern("ARGF.class");
  include_module(klass, mEnumerable);
  add_root(argf);
  argf = allocate_plain(klass);
  ivar_set(argf, "lineno"_sym, fixnum(0));
  ivar_set(argf, "filename"_sym, string_new("-"));
  define_const(cObject, "ARGF", argf);
  define_global("$<", argf, nullptr, read_only_global);

  def(klass, "gets", argf_gets);
  def(klass, "readline", argf_readline);
  def(klass, {"readlines", "to_a"}, argf_readlines);
  def_iterator(klass, {"each_line", "each"}, argf_each_line);
  def(klass, "read", argf_read);
  def(klass, "getc", [](Value) { return read_item("getc"_sym, {}); });
  def(klass, "file", [](Value) { return current_file(); });
  def(klass, "lineno", [](Value) { return ivar_get(argf, "lineno"_sym); });
  def(klass, {"filename", "path"}, [](Value) {
    current_file();
    return ivar_get(argf, "filename"_sym);
  });
  def(klass, {"eof?", "eof"}, [](Value) {
    const Value file = current_file();
    if (file.is_nil()) raise(eIOError, "closed stream");
    return send(file, "eof?"_sym);
  });
  def(klass, {"to_s", "inspect"}, [](Value) { return string_new("ARGF"); });

  def_module_function(mKernel, "gets", argf_gets);
  def_module_function(mKernel, "readline", argf_readline);
  def_module_function(mKernel, "readlines", argf_readlines);
}

}  // namespace rb
