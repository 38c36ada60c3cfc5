// ObjectSpace::WeakMap, by identity and weak on both sides, and ObjectSpace::WeakKeyMap, by `eql?`
// and with values that live as long as their keys.
#include "corelib/array/array.h"
#include "corelib/memory/classes.h"
#include "corelib/memory/weak_table.h"
#include "corelib/object/define.h"
#include "corelib/thread/inspection.h"

namespace rb {
namespace {

struct WeakMap : Object {
  WeakTable table;
};

struct WeakKeyMap : Object {
  WeakTable table;
};

Value weak_map_get(WeakMap* self, Value key) {
  const WeakEntry* entry = self->table.find_identical(key);
  return entry != nullptr ? entry->value.get() : kNil;
}

Value weak_map_set(WeakMap* self, Value key, Value value) {
  self->table.insert(WeakTable::identity_hash(key), WeakValue::to(key), WeakValue::to(value));
  return value;
}

Value weak_map_delete(WeakMap* self, Value key, Block block) {
  const WeakEntry* entry = self->table.find_identical(key);
  if (entry == nullptr) return block ? block(key) : kNil;
  self->table.remove(entry);
  return entry->value.get();
}

template <class Visit>
WeakMap* each_pair(WeakMap* map, const Visit& visit) {
  map->table.for_each([&](Value key, const WeakEntry& entry) { visit(key, entry.value.get()); });
  return map;
}

// Only what is not in the heap is inspected; the rest shows its address.
String* weak_map_inspect(WeakMap* self) {
  StringBuilder out;
  append_identity(out, self);
  const auto show = [&](Value value) {
    out.append(value.is_heap() ? default_to_s(value) : inspect(value));
  };
  const char* separator = ": ";
  each_pair(self, [&](Value key, Value value) {
    out.append(std::exchange(separator, ", "));
    show(key);
    out.append(" => ");
    show(value);
  });
  out.append('>');
  return out.finish();
}

void define_weak_map(Class* klass) {
  include_module(klass, mEnumerable);
  def(klass, "[]", weak_map_get);
  def(klass, "[]=", weak_map_set);
  def(klass, "delete", weak_map_delete);
  def(klass, {"key?", "include?", "member?"},
      [](WeakMap* self, Value key) { return self->table.find_identical(key) != nullptr; });
  def(klass, {"size", "length"}, [](WeakMap* self) { return self->table.size(); });
  def(klass, "inspect", weak_map_inspect);
  def(klass, {"each", "each_pair"},
      [](WeakMap* self, Block block) { return each_pair(self, block); });
  def(klass, "each_key", [](WeakMap* self, Block block) {
    return each_pair(self, [&](Value key, Value) { block(key); });
  });
  def(klass, "each_value", [](WeakMap* self, Block block) {
    return each_pair(self, [&](Value, Value value) { block(value); });
  });
  def(klass, "keys", [](WeakMap* self) {
    Array* keys = new_array();
    each_pair(self, [&](Value key, Value) { array_push(keys, key); });
    return keys;
  });
  def(klass, "values", [](WeakMap* self) {
    Array* values = new_array();
    each_pair(self, [&](Value, Value value) { array_push(values, value); });
    return values;
  });
}

// An entry, with its key and value held for as long as this is.
struct Found {
  const WeakEntry* entry = nullptr;
  Value key;
  Value value;
};

Found find_equal(WeakKeyMap* map, Value key) {
  Found found;
  found.entry = map->table.find(hash_of(key), [&](Value candidate) {
    found.key = candidate;
    return eql(key, candidate);
  });
  if (found.entry == nullptr) return {};
  found.value = static_cast<HeapObject*>(found.entry->key.attached());
  return found;
}

Value weak_key_map_set(WeakKeyMap* self, Value key, Value value) {
  if (!key.is_heap()) raise(eArgumentError, "WeakKeyMap keys must be garbage collectable");
  const WeakValue weak_key = WeakValue::to(key, value.as_heap());
  const Found old = find_equal(self, key);
  self->table.insert(hash_of(key), weak_key, {});
  if (old.entry != nullptr) self->table.remove(old.entry);
  return value;
}

Value weak_key_map_delete(WeakKeyMap* self, Value key, Block block) {
  const Found found = find_equal(self, key);
  if (found.entry == nullptr) return block ? block(key) : kNil;
  self->table.remove(found.entry);
  return found.value;
}

String* weak_key_map_inspect(WeakKeyMap* self) {
  StringBuilder out;
  append_identity(out, self);
  out.append(" size=");
  out.append_integer(static_cast<int64_t>(self->table.size()));
  out.append('>');
  return out.finish();
}

void define_weak_key_map(Class* klass) {
  def(klass, "[]", [](WeakKeyMap* self, Value key) { return find_equal(self, key).value; });
  def(klass, "[]=", weak_key_map_set);
  def(klass, "getkey", [](WeakKeyMap* self, Value key) { return find_equal(self, key).key; });
  def(klass, "key?",
      [](WeakKeyMap* self, Value key) { return find_equal(self, key).entry != nullptr; });
  def(klass, "delete", weak_key_map_delete);
  def(klass, "inspect", weak_key_map_inspect);
  def(klass, "clear", [](WeakKeyMap* self) {
    self->table.clear();
    return self;
  });
}

}  // namespace

void define_weak_maps(Class* object_space) {
  define_weak_map(define_class<WeakMap>("WeakMap", cObject, object_space));
  define_weak_key_map(define_class<WeakKeyMap>("WeakKeyMap", cObject, object_space));
}

}  // namespace rb
