// Kernel#pp. An object is first turned into a list of tokens: text, places where a line may break,
// and the ends of groups. A group goes on one line if it fits; otherwise all of its own breaks are
// taken.
#include <algorithm>
#include <cstdlib>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/program.h"
#include "corelib/kernel/record.h"
#include "corelib/object/global.h"
#include "corelib/string/escape.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

constexpr int64_t kDefaultColumns = 80;

struct Token {
  enum class Kind : uint8_t { kText, kBreak, kOpen, kClose };

  Kind kind;
  const String* text;  // Of a break: what stands for it on one line.
  int64_t width;
  int64_t indent;  // Of a break: where the next line starts.
  Token* next;
};

// PP: what a class's own `pretty_print` is given.
struct Printer : HeapObject {
  Token* first;
  Token* last;
  int64_t indent;

  void add(Token::Kind kind, std::string_view bytes = {}) {
    const String* string = string_new(bytes);
    auto* token = allocate_record<Token>();
    const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
    *token = {kind, string, std::ranges::count_if(bytes, starts_character), indent, nullptr};
    Token* previous = load(last);
    if (previous == nullptr) {
      store(this, first, token);
    } else {
      store(previous, previous->next, token);
    }
    store(this, last, token);
  }
  void text(std::string_view bytes) { add(Token::Kind::kText, bytes); }
  void breakable(std::string_view separator = " ") { add(Token::Kind::kBreak, separator); }
  void comma_breakable() {
    text(",");
    breakable();
  }
  void nest(int64_t extra, FunctionRef<void()> body) {
    indent += extra;
    body();
    indent -= extra;
  }
  void group(int64_t extra, std::string_view open, std::string_view close,
             FunctionRef<void()> body) {
    text(open);
    add(Token::Kind::kOpen);
    nest(extra, body);
    add(Token::Kind::kClose);
    text(close);
  }
  void print(Value value);
};

Class* cPrinter;

void print_list(Printer* out, std::string_view open, Array* elements) {
  out->group(1, open, "]", [&] {
    bool is_first = true;
    array_each(elements, [&](Value element) {
      if (!std::exchange(is_first, false)) out->comma_breakable();
      out->print(element);
    });
  });
}

// The value goes on a line of its own if it does not fit after what precedes it.
void print_hanging(Printer* out, std::string_view separator, Value value) {
  out->group(1, "", "", [&] {
    out->breakable(separator);
    out->print(value);
  });
}

void print_pair(Printer* out, HashPair pair) {
  if (!pair.key.is_symbol()) {
    out->print(pair.key);
    out->text(" =>");
  } else {
    const std::string_view name = symbol_name(pair.key);
    out->text(is_plain_symbol_key(name) ? name : string_inspect(string_new(name))->view());
    out->text(":");
  }
  print_hanging(out, " ", pair.value);
}

void print_hash(Printer* out, Hash* hash) {
  out->group(1, "{", "}", [&] {
    bool is_first = true;
    for (const HashPair pair : HashEntries(hash)) {
      if (!std::exchange(is_first, false)) out->comma_breakable();
      out->group(0, "", "", [&] { print_pair(out, pair); });
    }
  });
}

void print_fields(Printer* out, std::string_view open, Value object, Args names) {
  out->group(1, open, ">", [&] {
    for (const Value name : names) {
      if (name != names[0]) out->text(",");
      out->breakable();
      out->text(symbol_name(name));
      out->text("=");
      print_hanging(out, "", ivar_get(object, name));
    }
  });
}

void print_record(Printer* out, Value value) {
  const Class* klass = real_class_of(value);
  const bool is_data = is_a(value, cData);
  TextBuffer open;
  open << (is_data ? "#<data" : "#<struct") << (is_data && klass->name.is_nil() ? "" : " ")
       << (klass->name.is_nil() ? "" : module_name(klass));
  const RecordLayout& layout = record_layout_of(klass);
  print_fields(out, open.view(), value, Args(layout.members->begin(), layout.size()));
}

std::string_view object_opening(Value value) {
  const std::string_view bare = default_to_s(value)->view();
  return bare.substr(0, bare.size() - 1);
}

void print_plain_object(Printer* out, Value value) {
  ValueBuffer names;
  inspected_ivar_names(value, names);
  const Array* sorted = cast<Array>(send(names.to_array(), "sort"_sym));
  print_fields(out, object_opening(value), value, sorted->elements());
}

void print_string(Printer* out, const String* string) {
  Array* lines = cast<Array>(send(string, "lines"_sym));
  if (lines->size() <= 1) return out->text(inspect(string)->view());
  out->group(0, "", "", [&] {
    for (size_t i = 0; i < lines->size(); ++i) {
      if (i > 0) {
        out->text(" +");
        out->breakable();
      }
      out->text(inspect(array_at(lines, static_cast<int64_t>(i)))->view());
    }
  });
}

bool is_set(Value value) {
  const Class* set = try_as<Class>(const_find(cObject, "Set"_sym));
  return set != nullptr && real_class_of(value) == set;
}

void print_structure(Printer* out, Value value) {
  if (responds_to(value, "pretty_print"_sym)) {
    send(value, "pretty_print"_sym, out);
  } else if (is<Array>(value)) {
    print_list(out, "[", as<Array>(value));
  } else if (is<Hash>(value)) {
    print_hash(out, as<Hash>(value));
  } else if (is<String>(value)) {
    print_string(out, as<String>(value));
  } else if (class_of(value)->record_layout != nullptr) {
    print_record(out, value);
  } else if (is_set(value)) {
    print_list(out, "Set[", cast<Array>(send(value, "to_a"_sym)));
  } else if (find_method(class_of(value), "inspect"_sym) == find_method(mKernel, "inspect"_sym)) {
    print_plain_object(out, value);
  } else {
    out->text(inspect(value)->view());
  }
}

void print_cycle(Printer* out, Value value) {
  if (is<Array>(value)) return out->text("[...]");
  if (is<Hash>(value)) return out->text("{...}");
  if (is_set(value)) return out->text("Set[...]");
  TextBuffer text;
  if (class_of(value)->record_layout != nullptr) {
    text << (is_a(value, cData) ? "#<data " : "#<struct ") << class_name_of(value) << ":...>";
  } else {
    text << object_opening(value) << " ...>";
  }
  out->text(text.view());
}

void Printer::print(Value value) {
  group(0, "", "", [&] {
    const Value outcome = guard_recursion("pp"_sym, value, this, [&] {
      print_structure(this, value);
      return kNil;
    });
    if (outcome.is_undef()) print_cycle(this, value);
  });
}

// Whether the group that `open` starts, and the text up to the next break after it, fit in `room`.
bool fits(const Token* open, int64_t room) {
  int64_t depth = 0;
  bool has_ended = false;
  for (const Token* token = open; token != nullptr && room >= 0; token = token->next) {
    if (token->kind == Token::Kind::kOpen) ++depth;
    if (token->kind == Token::Kind::kClose && --depth == 0) has_ended = true;
    if (token->kind == Token::Kind::kBreak && has_ended) break;
    room -= token->width;
  }
  return room >= 0;
}

void lay_out(Value value, int64_t width, TextBuffer& text) {
  auto* printer = allocate<Printer>(cPrinter);
  printer->print(value);
  int64_t column = 0;
  int64_t flat_depth = 0;  // How many of the open groups are on one line.
  for (const Token* token = printer->first; token != nullptr; token = token->next) {
    poll();
    if (token->kind == Token::Kind::kOpen) {
      if (flat_depth > 0 || fits(token, width - column)) ++flat_depth;
    } else if (token->kind == Token::Kind::kClose) {
      if (flat_depth > 0) --flat_depth;
    } else if (token->kind == Token::Kind::kBreak && flat_depth == 0) {
      text.printf("\n%*s", static_cast<int>(token->indent), "");
      column = token->indent;
    } else {
      text << token->text->view();
      column += token->width;
    }
  }
  text << '\n';
}

int64_t default_width() {
  const Value columns = send(const_get(cObject, "ENV"_sym), "[]"_sym, string_new("COLUMNS"));
  const int64_t given = columns.is_nil() ? 0 : to_int64(send(columns, "to_i"_sym));
  return (given != 0 ? given : kDefaultColumns) - 1;
}

Value kernel_pp(Value, Args args) {
  if (args.empty()) return kNil;
  TextBuffer text;
  for (const Value value : args) lay_out(value, default_width(), text);
  send(stdout_global->get(), "write"_sym, text.to_string());
  return args.size() == 1 ? args[0] : array_from(args);
}

Value pretty_string(Value value, int64_t width) {
  TextBuffer text;
  lay_out(value, width, text);
  return text.to_string();
}

std::string_view text_or(Optional text, std::string_view fallback) {
  return text.given() ? to_s(*text)->view() : fallback;
}

void print_separated(Printer* self, Value list, Optional separator, Optional iterator,
                     Block block) {
  bool is_first = true;
  send_with_block(list, to_symbol(iterator.value_or("each"_sym)), {}, [&](Args values) {
    if (!std::exchange(is_first, false)) {
      separator.present() ? static_cast<void>(send(*separator, "call"_sym))
                          : self->comma_breakable();
    }
    return block.call(values);
  });
}

}  // namespace

void init_pretty_print() {
  def_module_function(mKernel, "pp", kernel_pp);
  def(mKernel, "pretty_inspect", [](Value self) { return pretty_string(self, default_width()); });
  define_feature("pp");

  cPrinter = define_class<Printer>("PP", cObject, nullptr, nullptr);
  def_singleton(cPrinter, "pp", [](Value, Value value, Optional given_output, Optional width) {
    const Value output = given_output.value_or(stdout_global->get());
    send(output, "<<"_sym,
         pretty_string(value, width.given() ? to_int64(*width) : default_width()));
    return output;
  });
  def(cPrinter, "pp", [](Printer* self, Value value) { self->print(value); });
  def(cPrinter, "text", [](Printer* self, Value text) { self->text(to_s(text)->view()); });
  def(cPrinter, "breakable",
      [](Printer* self, Optional separator) { self->breakable(text_or(separator, " ")); });
  def(cPrinter, "comma_breakable", [](Printer* self) { self->comma_breakable(); });
  def(cPrinter, "nest",
      [](Printer* self, int64_t indent, Block block) { self->nest(indent, [&] { block(); }); });
  def(cPrinter, "group",
      [](Printer* self, Optional indent, Optional open, Optional close, Block block) {
        self->group(to_int64(indent.value_or(fixnum(0))), text_or(open, ""), text_or(close, ""),
                    [&] { block(); });
      });
  def(cPrinter, "seplist", print_separated);
}

}  // namespace rb
