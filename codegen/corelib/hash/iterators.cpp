// Hash's methods that run a block on each entry: iterating, filtering, transforming and merging.
#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/hash/methods.h"

namespace rb {
namespace {

template <class Visit>
Hash* each_entry(Hash* self, const Visit& visit) {
  hash_each(self, [&](Value key, Value value) {
    visit(key, value);
    return true;
  });
  return self;
}

// Whether the block would take `[key, value]` apart, so that the array need not be made.
bool takes_pair_apart(Block block) { return !block.proc->is_lambda && proc_arity(block.proc) > 1; }

Hash* each_pair(Hash* self, Block block) {
  if (takes_pair_apart(block)) return each_entry(self, block);
  return each_entry(self, [&](Value key, Value value) { block(array_of(key, value)); });
}

bool any(Hash* self, Optional pattern, Block block) {
  if (!pattern.given() && !block) return hash_size(self) > 0;
  if (pattern.given() && block) warn("given block not used");
  const bool apart = block && takes_pair_apart(block);
  bool found = false;
  hash_each(self, [&](Value key, Value value) {
    if (pattern.given()) {
      found = case_equal(*pattern, array_of(key, value));
    } else {
      found = (apart ? block(key, value) : block(array_of(key, value))).truthy();
    }
    return !found;
  });
  return found;
}

// Keeps the entries for which the block's truth is `wanted`, and says whether any others went.
bool filter(Hash* self, Block block, bool wanted) {
  return hash_remove_if(
      self, [&](Value key, Value value) { return block(key, value).truthy() != wanted; });
}

template <bool Wanted>
Hash* filtered(Hash* self, Block block) {
  Hash* kept = new_hash_like(self);
  for (const auto [key, value] : HashEntries(self)) {
    if (block(key, value).truthy() == Wanted) hash_set(kept, key, value);
  }
  return kept;
}

bool remove_nils(Hash* self) {
  return hash_remove_if(self, [](Value, Value value) { return value.is_nil(); });
}

// What transform_keys makes of a key. `renames` may be null.
Value transformed_key(Value key, Hash* renames, Block block) {
  const Value renamed = renames != nullptr ? hash_lookup(renames, key) : kUndef;
  if (!renamed.is_undef()) return renamed;
  return block ? block(key) : key;
}

Value transform_keys(Hash* self, Optional mapping, Block block) {
  if (!mapping.given() && !block)
    return enumerator_for(self, "transform_keys"_sym, {}, receiver_size);
  Hash* renames = mapping.given() ? to_hash(*mapping) : nullptr;
  Hash* result = new_hash(hash_size(self));
  each_entry(self, [&](Value key, Value value) {
    hash_set(result, transformed_key(key, renames, block), value);
  });
  return result;
}

Value transform_keys_in_place(Hash* self, Optional mapping, Block block) {
  if (!mapping.given() && !block) {
    return enumerator_for(self, "transform_keys!"_sym, {}, receiver_size);
  }
  Hash* renames = mapping.given() ? to_hash(*mapping) : nullptr;
  check_frozen(self);
  Hash* new_keys = new_hash_like(self);
  for (const auto [key, value] : HashEntries(hash_dup(self))) {
    const Value new_key = transformed_key(key, renames, block);
    if (!hash_has(new_keys, key)) hash_delete(self, key);
    hash_set(self, new_key, value);
    hash_set(new_keys, new_key, kTrue);
  }
  return self;
}

Hash* update(Hash* self, Args others, Block block) {
  check_frozen(self);
  for (const Value other : others) {
    if (!block) {
      hash_update(self, to_hash(other));
      continue;
    }
    for (const auto [key, value] : HashEntries(to_hash(other))) {
      const Value old_value = hash_lookup(self, key);
      hash_set(self, key, old_value.is_undef() ? value : block(key, old_value, value));
    }
  }
  return self;
}

Hash* copy_with_defaults(Hash* self, Class* klass) {
  auto* copy = allocate<Hash>(klass);
  copy->default_value = load(self->default_value);
  copy->default_proc = load(self->default_proc);
  hash_copy_entries(copy, self);
  return copy;
}

Hash* to_h(Hash* self, Block block) {
  if (block) {
    Hash* result = new_hash(hash_size(self));
    each_entry(self, [&](Value key, Value value) { hash_store_pair(result, block(key, value)); });
    return result;
  }
  return real_class_of(self) == cHash ? self : copy_with_defaults(self, cHash);
}

}  // namespace

bool hash_remove_if(Hash* hash, FunctionRef<bool(Value, Value)> rejects) {
  check_frozen(hash);
  bool changed = false;
  each_entry(hash, [&](Value key, Value value) {
    if (!rejects(key, value)) return;
    hash_delete(hash, key);
    changed = true;
  });
  return changed;
}

void define_hash_iterators() {
  def_iterator<receiver_size>(cHash, {"each", "each_pair"}, each_pair);
  def_iterator<receiver_size>(cHash, "each_key", [](Hash* self, Block block) {
    return each_entry(self, [&](Value key, Value) { block(key); });
  });
  def_iterator<receiver_size>(cHash, "each_value", [](Hash* self, Block block) {
    return each_entry(self, [&](Value, Value value) { block(value); });
  });
  def(cHash, "any?", any);

  def_iterator<receiver_size>(cHash, {"select", "filter"}, filtered<true>);
  def_iterator<receiver_size>(cHash, "reject", filtered<false>);
  def_iterator<receiver_size>(cHash, {"select!", "filter!"}, [](Hash* self, Block block) {
    return filter(self, block, true) ? self : nullptr;
  });
  def_iterator<receiver_size>(cHash, "reject!", [](Hash* self, Block block) {
    return filter(self, block, false) ? self : nullptr;
  });
  def_iterator<receiver_size>(cHash, "keep_if", [](Hash* self, Block block) {
    filter(self, block, true);
    return self;
  });
  def_iterator<receiver_size>(cHash, "delete_if", [](Hash* self, Block block) {
    filter(self, block, false);
    return self;
  });
  def(cHash, "compact", [](Hash* self) {
    Hash* copy = copy_with_defaults(self, real_class_of(self));
    remove_nils(copy);
    return copy;
  });
  def(cHash, "compact!", [](Hash* self) { return remove_nils(self) ? self : nullptr; });

  def_iterator<receiver_size>(cHash, "transform_values", [](Hash* self, Block block) {
    Hash* copy = hash_dup(self);
    hash_map_values(copy, block);
    return copy;
  });
  def_iterator<receiver_size>(cHash, "transform_values!", [](Hash* self, Block block) {
    check_frozen(self);
    return each_entry(self, [&](Value key, Value value) { hash_set(self, key, block(value)); });
  });
  def(cHash, "transform_keys", transform_keys);
  def(cHash, "transform_keys!", transform_keys_in_place);
  def(cHash, "to_h", to_h);

  def(cHash, {"update", "merge!"}, update);
  def(cHash, "merge", [](Hash* self, Args others, Block block) {
    return update(copy_with_defaults(self, real_class_of(self)), others, block);
  });
}

}  // namespace rb
