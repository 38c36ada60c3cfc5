// Hash's methods that work on single keys, on its defaults and on its settings.
#include "corelib/array/methods.h"
#include "corelib/enumerable/order.h"
#include "corelib/hash/methods.h"
#include "corelib/kernel/boot.h"

namespace rb {
namespace {

void set_default(Hash* self, Value value, Proc* proc) {
  check_frozen(self);
  if (proc != nullptr && proc->is_lambda) {
    const int arity = proc_arity(proc);
    if (arity != 2 && (arity >= 0 || arity < -3)) {
      raise(eTypeError, "default_proc takes two arguments (2 for %d)",
            arity < 0 ? -arity - 1 : arity);
    }
  }
  store(self, self->default_value, value);
  store(self, self->default_proc, proc);
}

Hash* initialize(Hash* self, Optional default_value, Keywords keywords, Block block) {
  keywords.permit({"capacity"_sym});
  if (block && default_value.given()) raise_arity(1, 0, 0);
  set_default(self, default_value.value_or(kNil), block.proc);
  return self;
}

Value set_default_proc(Hash* self, Value callable) {
  const Value proc = callable.is_nil() ? kNil : try_convert(callable, cProc, "to_proc"_sym);
  if (proc.is_nil() && !callable.is_nil()) {
    raise(eTypeError, "wrong default_proc type %s (expected Proc)", class_name_of(callable));
  }
  set_default(self, kNil, as<Proc>(proc));
  return callable;
}

Hash* replace(Hash* self, Value other) {
  check_frozen(self);
  Hash* source = to_hash(other);
  if (source == self) return self;
  if (hash_is_iterated(self)) raise(eRuntimeError, "can't replace hash during iteration");
  hash_copy_entries(self, source);
  set_default(self, load(source->default_value), load(source->default_proc));
  return self;
}

Value fetch(Hash* self, Value key, Optional fallback, Block block) {
  if (block && fallback.given()) warn("block supersedes default value argument");
  const Value value = hash_lookup(self, key);
  if (!value.is_undef()) return value;
  if (block) return block(key);
  if (!fallback.given()) raise_key_error(self, key);
  return *fallback;
}

// The first entry with this value. Its value is kUndef if there is none.
HashPair find_value(Hash* self, Value wanted) {
  for (const HashPair pair : HashEntries(self)) {
    if (same_value(pair.value, wanted)) return pair;
  }
  return {kNil, kUndef};
}

Value pair_or_nil(HashPair pair) {
  return pair.value.is_undef() ? nullptr : array_of(pair.key, pair.value);
}

Value assoc(Hash* self, Value key) {
  const Value value = hash_lookup(self, key);
  if (!value.is_undef() || self->by_identity) return pair_or_nil({key, value});
  for (const HashPair pair : HashEntries(self)) {
    if (same_value(key, pair.key)) return pair_or_nil(pair);
  }
  return kNil;
}

Hash* slice(Hash* self, Args keys) {
  Hash* part = new_hash_like(self, keys.size());
  for (const Value key : keys) {
    const Value value = hash_lookup(self, key);
    if (!value.is_undef()) hash_set(part, key, value);
  }
  return part;
}

Hash* compare_by_identity(Hash* self) {
  if (self->by_identity) return self;
  check_frozen(self);
  if (hash_is_iterated(self)) raise(eRuntimeError, "compare_by_identity during iteration");
  hash_rebuild(self, true);
  return self;
}

Hash* rehash(Hash* self) {
  if (hash_is_iterated(self)) raise(eRuntimeError, "rehash during iteration");
  check_frozen(self);
  hash_rebuild(self, self->by_identity);
  return self;
}

}  // namespace

void define_hash_access() {
  def(cHash, "initialize", initialize);
  def(cHash, {"replace", "initialize_copy"}, replace);
  def(cHash, {"size", "length"}, hash_size);
  def(cHash, "empty?", [](Hash* self) { return hash_size(self) == 0; });
  def(cHash, "keys", hash_keys);
  def(cHash, "values", hash_values);

  def(cHash, "[]", hash_get);
  def(cHash, "fetch", fetch);
  def(cHash, {"key?", "has_key?", "include?", "member?"}, hash_has);
  def(cHash, "dig",
      [](Hash* self, Value key, Args keys) { return dig_further(hash_get(self, key), keys); });
  def(cHash, "values_at", [](Hash* self, Args keys) {
    Array* values = new_array(keys.size());
    for (const Value key : keys) array_append(values, hash_get(self, key));
    return values;
  });
  def(cHash, "fetch_values", [](Hash* self, Args keys, Block block) {
    Array* values = new_array(keys.size());
    for (const Value key : keys) array_append(values, fetch(self, key, {}, block));
    return values;
  });
  def(cHash, "slice", slice);
  def(cHash, "except", [](Hash* self, Args keys) {
    Hash* rest = hash_dup(self);
    for (const Value key : keys) hash_delete(rest, key);
    return rest;
  });
  def(cHash, {"value?", "has_value?"},
      [](Hash* self, Value value) { return !find_value(self, value).value.is_undef(); });
  def(cHash, "key", [](Hash* self, Value value) { return find_value(self, value).key; });
  def(cHash, "assoc", assoc);
  def(cHash, "rassoc",
      [](Hash* self, Value value) { return pair_or_nil(find_value(self, value)); });

  def(cHash, {"[]=", "store"}, [](Hash* self, Value key, Value value) {
    hash_set(self, key, value);
    return value;
  });
  def(cHash, "delete", [](Hash* self, Value key, Block block) {
    const Value removed = hash_delete(self, key);
    if (!removed.is_undef()) return removed;
    return block ? block(key) : kNil;
  });
  def(cHash, "shift", [](Hash* self) { return pair_or_nil(hash_shift(self)); });
  def(cHash, "clear", [](Hash* self) {
    hash_clear(self);
    return self;
  });

  def(cHash, "default", [](Hash* self, Optional key) {
    return key.given() ? hash_default(self, *key) : load(self->default_value);
  });
  watch_hash_default();
  def(cHash, "default=", [](Hash* self, Value value) {
    set_default(self, value, nullptr);
    return value;
  });
  def(cHash, "default_proc", [](Hash* self) { return load(self->default_proc); });
  def(cHash, "default_proc=", set_default_proc);
  def(cHash, "compare_by_identity", compare_by_identity);
  def(cHash, "compare_by_identity?", [](Hash* self) { return self->by_identity; });
  def(cHash, "rehash", rehash);
}

void init_hash() {
  set_instance_type<Hash>(cHash);
  include_module(cHash, mEnumerable);
  define_hash_access();
  define_hash_iterators();
  define_hash_conversions();
}

}  // namespace rb
