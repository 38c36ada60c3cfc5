// Data.
#include "corelib/hash/hash.h"
#include "corelib/kernel/record.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

// The keys that name no member go to `unknown`.
void assign_members(const Record& record, Hash* keywords, ValueBuffer& unknown) {
  for (const auto [key, value] : HashEntries(keywords)) {
    const int64_t index = record.layout().index_of(key);
    if (index >= 0) {
      record.set(index, value);
    } else {
      unknown.push(key);
    }
  }
}

void data_initialize(Value self, Args args) {
  const Record record(self);
  if (args.size() > 1 || (args.size() == 1 && !is<Hash>(args[0]))) raise_arity(args.size(), 0, 0);
  Hash* keywords = args.empty() ? new_hash() : as<Hash>(args[0]);
  if (hash_size(keywords) < record.size()) {
    ValueBuffer missing;
    for (const Value member : *record.layout().members) {
      if (!hash_has(keywords, member)) missing.push(member);
    }
    raise_keyword_error("missing", args_of(missing));
  }
  ValueBuffer unknown;
  assign_members(record, keywords, unknown);
  freeze(self);
  if (!unknown.empty()) raise_keyword_error("unknown", args_of(unknown));
}

// `initialize` always gets keywords.
Value data_new(Class* klass, Args args, Block block) {
  if (args.has_keywords != 0) {
    if (args.size() > 1) raise_arity(args.size(), 0, 0);
    return new_instance(klass, args, block);
  }
  const RecordLayout& layout = record_layout_of(klass);
  const int size = static_cast<int>(layout.size());
  if (args.size() > layout.size()) raise_arity(args.size(), 0, size);
  if (args.size() == layout.size() && is_builtin(klass, "initialize"_sym)) {
    const Value self = allocate_instance(klass);
    // The object is fresh, so these stores need no barrier.
    Value* slot = as<Object>(self)->slots() + layout.first_slot;
    for (const Value value : args) *slot++ = value;
    self.as_heap()->header |= HeapObject::kFrozenBit;
    return self;
  }
  Hash* keywords = new_hash(args.size());
  for (size_t i = 0; i < args.size(); ++i) hash_set(keywords, layout.member(i), args[i]);
  const Value argument = keywords;
  return new_instance(klass, args.empty() ? Args() : Args(&argument, 1, true), block);
}

Value data_with(Value self, Args args) {
  const Keywords changes = take_keywords(args);
  check_arity(args.size(), 0, 0);
  if (changes.hash.is_nil()) return self;
  Hash* keywords = Record(self).to_hash();
  hash_update(keywords, as<Hash>(changes.hash));
  const Value argument = keywords;
  return new_instance(real_class_of(self), Args(&argument, 1, true));
}

// Data.define
Value define_data(Class* parent, Args names, Block block) {
  for (const Value name : names) {
    const Value member = to_symbol(name);
    if (symbol_name(member).ends_with('=')) {
      raise(eArgumentError, "invalid data member: %s", symbol_cstr(member));
    }
  }
  Class* klass = new_record_class(parent, names, kNil);
  def_singleton(klass, {"new", "[]"}, data_new);
  undef_method(singleton_class_of(klass), "define"_sym);
  send(parent, "inherited"_sym, klass);
  const Value argument = klass;
  if (block) run_in_module(klass, Args(&argument, 1), block);
  return klass;
}

}  // namespace

void init_data() {
  define_record_methods(cData);
  undef_method(singleton_class_of(cData), "new"_sym);
  def_singleton(cData, "define", define_data);
  def(cData, "initialize", data_initialize);
  def(cData, "initialize_copy", [](Value self, Value) { return freeze(self); });
  def(cData, "with", data_with);
}

}  // namespace rb
