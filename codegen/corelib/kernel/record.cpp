#include "corelib/kernel/record.h"

#include <algorithm>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/hash/methods.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

Array* members_of(Class* klass) {
  const RecordLayout& layout = record_layout_of(klass);
  return array_from(layout.members->begin(), layout.size());
}

// Whether no member can lead back to the record.
bool is_flat(const Record& record) {
  for (size_t i = 0; i < record.size(); ++i) {
    const Value value = record.get(i);
    if (value.is_heap() && !is<String>(value)) return false;
  }
  return true;
}

template <bool (*kSame)(Value, Value)>
bool records_match(Value self, Value other) {
  if (self == other) return true;
  if (real_class_of(self) != real_class_of(other)) return false;
  const Record left(self);
  const Record right(other);
  const auto compare_members = [&] {
    for (size_t i = 0; i < left.size(); ++i) {
      if (!kSame(left.get(i), right.get(i))) return kFalse;
    }
    return kTrue;
  };
  if (is_flat(left)) return compare_members() == kTrue;
  return guard_recursion(kSame == eql ? "eql?"_sym : "=="_sym, self, other, compare_members) !=
         kFalse;
}

Value record_hash(Value self) {
  const Record record(self);
  uint64_t hash = Value(real_class_of(self)).bits;
  const auto add_members = [&] {
    for (size_t i = 0; i < record.size(); ++i) hash = hash_combine(hash, hash_of(record.get(i)));
    return kNil;
  };
  if (is_flat(record)) {
    add_members();
  } else {
    guard_recursion("hash"_sym, self, kNil, add_members);
  }
  return hash_result(hash);
}

Value record_inspect(Value self) {
  const Record record(self);
  const std::string_view name = class_name_of(self);
  const bool is_named = !name.starts_with('#');
  TextBuffer text;
  text << (is_a(self, cData) ? "#<data " : "#<struct ");
  const Value outcome = guard_recursion("inspect"_sym, self, kNil, [&] {
    if (is_named) text << name << (record.size() > 0 ? " " : "");
    for (size_t i = 0; i < record.size(); ++i) {
      const Value member = record.layout().member(i);
      text << (i > 0 ? ", " : "")
           << (is_identifier(symbol_name(member)) ? symbol_name(member) : inspect(member)->view())
           << '=' << inspect(record.get(i))->view();
    }
    return kNil;
  });
  if (outcome.is_undef()) text << name << ":...";
  text << '>';
  return text.to_string();
}

Hash* deconstruct_keys(Value self, Value keys) {
  const Record record(self);
  if (keys.is_nil()) return record.to_hash();
  if (!is<Array>(keys)) {
    raise(eTypeError, "wrong argument type %s (expected Array or nil)", class_name_of(keys));
  }
  const Args wanted = as<Array>(keys)->elements();
  Hash* found = new_hash(wanted.size());
  if (wanted.size() > record.size()) return found;
  for (const Value key : wanted) {
    const int64_t index = record.layout().index_of(key);
    if (index < 0) break;
    hash_set(found, key, record.get(index));
  }
  return found;
}

}  // namespace

int64_t RecordLayout::index_of(Value key) const {
  if (key.is_fixnum()) {
    const auto count = static_cast<int64_t>(size());
    const int64_t index = key.as_fixnum() < 0 ? key.as_fixnum() + count : key.as_fixnum();
    return index >= 0 && index < count ? index : -1;
  }
  const Value name = is<String>(key) ? find_symbol(as<String>(key)->view()) : key;
  const Value* found = std::find(members->begin(), members->end(), name);
  return found == members->end() ? -1 : found - members->begin();
}

const RecordLayout& record_layout_of(const Class* klass) {
  if (klass->record_layout == nullptr) raise(eTypeError, "uninitialized struct");
  return *klass->record_layout;
}

Class* new_record_class(Class* parent, Args names, Value keyword_init) {
  ValueBuffer members;
  for (const Value name : names) {
    const Value member = to_symbol(name);
    if (members.contains(member) || slot_index(parent, member) >= 0) {
      raise(eArgumentError, "duplicate member: %s", symbol_cstr(member));
    }
    members.push(member);
  }
  Class* klass = new_class(parent);
  klass->allocator = allocate_plain;
  declare_slots(klass, members.data(), members.size());
  FixedList<Value>* list = new_fixed_list<Value>(members);
  auto* layout = allocate_record<RecordLayout>();
  *layout = {list, parent->slot_count, keyword_init};
  store(klass, klass->record_layout, layout);

  for (const Value member : members) add_method(klass, member, reader_method(member));
  def_singleton(klass, "members", members_of);
  return klass;
}

Array* Record::to_array() const {
  Array* values = new_array(size());
  for (size_t i = 0; i < size(); ++i) array_push(values, get(i));
  return values;
}

Hash* Record::to_hash(Block block) const {
  Hash* hash = new_hash(size());
  for (size_t i = 0; i < size(); ++i) {
    if (block) {
      hash_store_pair(hash, block(layout_.member(i), get(i)));
    } else {
      hash_set(hash, layout_.member(i), get(i));
    }
  }
  return hash;
}

void define_record_methods(Class* klass) {
  klass->allocator = nullptr;
  def(klass, "==", records_match<equal>);
  def(klass, "eql?", records_match<eql>);
  def(klass, "hash", record_hash);
  def(klass, {"inspect", "to_s"}, record_inspect);
  def(klass, "members", [](Value self) { return members_of(class_of(self)); });
  def(klass, "to_h", [](Value self, Block block) { return Record(self).to_hash(block); });
  def(klass, "deconstruct", [](Value self) { return Record(self).to_array(); });
  def(klass, "deconstruct_keys", deconstruct_keys);
}

}  // namespace rb
