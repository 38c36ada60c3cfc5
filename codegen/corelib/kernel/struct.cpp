// Struct.
#include <cinttypes>

#include "corelib/array/array.h"
#include "corelib/array/methods.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/record.h"
#include "corelib/range/range.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Value struct_class_inspect(Class* self) {
  TextBuffer text;
  text << module_name(self);
  if (record_layout_of(self).keyword_init.truthy()) text << "(keyword_init: true)";
  return text.to_string();
}

// Struct.new
Value define_struct(Class* parent, Args names, Keywords options, Block block) {
  options.permit({"keyword_init"_sym});
  const Value keyword_init = options.get("keyword_init"_sym);
  Value constant = kNil;
  if (!names.empty() && !names[0].is_symbol()) {
    if (!names[0].is_nil()) constant = to_symbol(to_str(names[0]));
    names = names.drop(1);
  }
  if (!constant.is_nil() && !is_constant_name(symbol_name(constant))) {
    raise_name_error(parent, constant, "identifier %s needs to be constant", symbol_cstr(constant));
  }

  Class* klass = new_record_class(parent, names, keyword_init.truthy() ? kTrue : keyword_init);
  for (const Value member : *klass->record_layout->members) {
    TextBuffer writer;
    writer << symbol_name(member) << '=';
    add_method(klass, intern(writer.view()), writer_method(member));
  }
  // The class gets back the `new` that Struct has replaced.
  const Method* instantiate = table_get<Method>(cClass->methods, "new"_sym);
  install_method(singleton_class_of(klass), "new"_sym, *instantiate);
  install_method(singleton_class_of(klass), "[]"_sym, *instantiate);
  def_singleton(klass, "inspect", struct_class_inspect);
  def_singleton(klass, "keyword_init?",
                [](Class* self) { return record_layout_of(self).keyword_init; });

  if (!constant.is_nil()) const_set(parent, constant, klass);
  send(parent, "inherited"_sym, klass);
  const Value argument = klass;
  if (block) run_in_module(klass, Args(&argument, 1), block);
  return klass;
}

void initialize_from_keywords(const Record& record, Hash* keywords) {
  for (size_t i = 0; i < record.size(); ++i) record.set(i, kNil);
  TextBuffer unknown;
  for (const auto [key, value] : HashEntries(keywords)) {
    const int64_t index = record.layout().index_of(key);
    if (index >= 0) {
      record.set(index, value);
    } else {
      unknown << (unknown.empty() ? "" : ", ") << to_s(key)->view();
    }
  }
  if (!unknown.empty()) raise(eArgumentError, "unknown keywords: %s", unknown.c_str());
}

void struct_initialize(Value self, Args values) {
  const Record record(self);
  const Value keyword_init = record.layout().keyword_init;
  if (keyword_init == kTrue && !values.empty()) {
    if (values.size() != 1 || !is<Hash>(values[0])) raise_arity(values.size(), 0, 0);
    return initialize_from_keywords(record, as<Hash>(values[0]));
  }
  if (keyword_init.is_nil() && values.size() == 1 && values.has_keywords != 0) {
    return initialize_from_keywords(record, as<Hash>(values[0]));
  }
  if (values.size() > record.size()) raise(eArgumentError, "struct size differs");
  for (size_t i = 0; i < record.size(); ++i) record.set(i, i < values.size() ? values[i] : kNil);
}

size_t position_of(const Record& record, Value offset) {
  const int64_t index = to_int64(offset);
  const auto size = static_cast<int64_t>(record.size());
  if (index < -size || index >= size) {
    raise(eIndexError, "offset %" PRId64 " too %s for struct(size:%zu)", index,
          index < 0 ? "small" : "large", record.size());
  }
  return index < 0 ? index + size : index;
}

// `key` is a member's name or its offset.
size_t member_index(Value self, const Record& record, Value key) {
  if (!key.is_symbol() && !is<String>(key)) return position_of(record, key);
  const Value name = to_symbol(key);
  const int64_t index = record.layout().index_of(name);
  if (index < 0) raise_name_error(self, key, "no member '%s' in struct", symbol_cstr(name));
  return index;
}

Value struct_get(Value self, Value key) {
  const Record record(self);
  return record.get(member_index(self, record, key));
}

Value struct_set(Value self, Value key, Value value) {
  const Record record(self);
  record.set(member_index(self, record, key), value);
  return value;
}

Value struct_dig(Value self, Value key, Args rest) {
  const Record record(self);
  const int64_t index =
      record.layout().index_of(key.is_symbol() || is<String>(key) ? key : to_int(key));
  return dig_further(index >= 0 ? record.get(index) : kNil, rest);
}

Value values_at(Value self, Args selectors) {
  const Record record(self);
  for (const Value selector : selectors) {
    if (!is<Range>(selector)) position_of(record, selector);
  }
  return send_args(record.to_array(), "values_at"_sym, selectors);
}

Value struct_each(Value self, Block block) {
  const Record record(self);
  for (size_t i = 0; i < record.size(); ++i) block(record.get(i));
  return self;
}

Value struct_each_pair(Value self, Block block) {
  const Record record(self);
  const bool takes_both = proc_arity(block.proc) > 1;
  for (size_t i = 0; i < record.size(); ++i) {
    if (takes_both) {
      block(record.layout().member(i), record.get(i));
    } else {
      block(array_of(record.layout().member(i), record.get(i)));
    }
  }
  return self;
}

Value member_count(Value self, Args) { return fixnum(static_cast<int64_t>(Record(self).size())); }

}  // namespace

void init_struct() {
  include_module(cStruct, mEnumerable);
  define_record_methods(cStruct);
  def_singleton(cStruct, "new", define_struct);
  def(cStruct, "initialize", struct_initialize);
  def(cStruct, "[]", struct_get);
  def(cStruct, "[]=", struct_set);
  def(cStruct, "dig", struct_dig);
  def(cStruct, "values_at", values_at);
  def(cStruct, {"to_a", "values"}, [](Value self) { return Record(self).to_array(); });
  def(cStruct, {"size", "length"}, [](Value self) { return Record(self).size(); });
  def_iterator<member_count>(cStruct, "each", struct_each);
  def_iterator<member_count>(cStruct, "each_pair", struct_each_pair);
}

}  // namespace rb
