// Lookup, insertion, deletion and iteration. table.h states the invariants.
//
// Finding a key may run Ruby code, so a writer too searches without the lock. It then takes the
// lock, checks that what it found still holds, and starts again if not.
#include "corelib/hash/table.h"

#include <algorithm>
#include <bit>

#include "corelib/array/storage.h"
#include "corelib/hash/keys.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/control_frame.h"
#include "corelib/object/error.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

uint8_t default_redefined;

constexpr size_t kFirstCapacity = 4;
constexpr size_t kMaxCapacity = size_t{1} << 30;

void publish(uint32_t& field, uint32_t value) { __atomic_store_n(&field, value, __ATOMIC_RELEASE); }

bool is_live(const HashEntry& entry) { return !load(entry.value).is_undef(); }

// The table is allocated last, so that the caller can fill it without the barrier.
HashTable* allocate_table(size_t capacity) {
  if (capacity > kMaxCapacity) raise_no_memory();
  uint32_t* index = nullptr;
  size_t cells = 0;
  if (capacity > HashTable::kMaxUnindexed) {
    cells = 2 * std::bit_ceil(capacity);
    index = static_cast<uint32_t*>(allocate_untraced(cells * sizeof(uint32_t)));
  }
  auto* table = allocate_record<HashTable>(capacity * sizeof(HashEntry));
  table->capacity = capacity;
  table->index = index;
  table->index_mask = cells - 1;
  return table;
}

// The part of an index cell that comes from the hash.
uint32_t cell_tag(uint64_t hash, uint32_t mask) {
  return static_cast<uint32_t>(hash >> 32) & ~mask;
}

// Makes the entry at `used`, which the caller has filled, part of the table.
void commit_entry(HashTable* table, uint64_t hash) {
  const uint32_t position = table->used;
  if (table->index != nullptr) {
    const uint32_t mask = table->index_mask;
    const uint32_t tag = cell_tag(hash, mask);
    // Taking over the cell of a deleted entry keeps the chain short for a key that comes and goes.
    const auto is_available = [&](uint32_t cell) {
      return cell == 0 || ((cell & ~mask) == tag && !is_live(table->entries()[(cell & mask) - 1]));
    };
    uint32_t probe = hash & mask;
    while (!is_available(table->index[probe])) probe = (probe + 1) & mask;
    publish(table->index[probe], tag | (position + 1));
  }
  publish(table->size, table->size + 1);
  publish(table->used, position + 1);
}

void copy_live_entries(HashTable* fresh, HashTable* source) {
  for (uint32_t position = source->first; position < source->used; ++position) {
    const HashEntry& entry = source->entries()[position];
    if (!is_live(entry)) continue;
    fresh->entries()[fresh->used] = entry;
    commit_entry(fresh, entry.hash);
  }
}

void delete_entry(HashTable* table, HashEntry* entry) {
  store(table, entry->value, kUndef);
  store(table, entry->key, kUndef);
  publish(table->size, table->size - 1);
  uint32_t first = table->first;
  while (first < table->used && !is_live(table->entries()[first])) ++first;
  publish(table->first, first);
}

// The entry may have been deleted by the time that the caller looks at it.
template <class Matches>
[[gnu::always_inline]] inline HashEntry* find_entry(HashTable* table, uint64_t hash,
                                                    const Matches& matches) {
  HashEntry* entries = table->entries();
  if (table->index == nullptr) {
    for (HashEntry *entry = entries, *end = entries + load(table->used); entry != end; ++entry) {
      if (matches(*entry)) return entry;
    }
    return nullptr;
  }
  const uint32_t mask = table->index_mask;
  const uint32_t tag = cell_tag(hash, mask);
  for (uint32_t probe = hash & mask;; probe = (probe + 1) & mask) {
    const uint32_t cell = load(table->index[probe]);
    if (cell == 0) return nullptr;
    if ((cell & ~mask) == tag && matches(entries[(cell & mask) - 1])) {
      return &entries[(cell & mask) - 1];
    }
  }
}

// The two kinds of key. Each operation is compiled for both, so that for Integers and Symbols it
// makes no call at all.
struct IdentityKey {
  Value value;
  uint64_t hash = hash_word(value.bits);

  bool operator()(const HashEntry& entry) const { return load(entry.key) == value; }
  Value for_storing() const { return value; }
};

struct HeapKey {
  Value value;
  // The commonest kind, which is hashed and compared with no search for its methods.
  const String* text = class_of(value) == cString ? as<String>(value) : nullptr;
  uint64_t hash = text != nullptr ? string_hash(text) : heap_key_hash(value);

  [[gnu::always_inline]] bool operator()(const HashEntry& entry) const {
    if (entry.hash != hash) return false;
    const Value stored = load(entry.key);
    if (stored == value) return true;
    if (text != nullptr) return is<String>(stored) && string_equal(text, as<String>(stored));
    return !stored.is_undef() && same_heap_key(value, stored);
  }
  Value for_storing() const { return text != nullptr ? string_frozen(as<String>(value)) : value; }
};

bool compares_by_identity(const Hash* hash, Value key) {
  return is_identity_key(key) || load(hash->by_identity);
}

template <class Key>
[[gnu::always_inline]] inline Value lookup(const Hash* hash, const Key& key) {
  HashTable* table = load(hash->table);
  if (table == nullptr) return kUndef;
  const HashEntry* entry = find_entry(table, key.hash, key);
  return entry != nullptr ? load(entry->value) : kUndef;
}

[[gnu::noinline, gnu::flatten]] Value lookup_heap_key(const Hash* hash, Value key) {
  return hash_size(hash) == 0 ? kUndef : lookup(hash, HeapKey{key});
}

[[gnu::always_inline]] inline Value lookup_any(const Hash* hash, Value key) {
  return compares_by_identity(hash, key) ? lookup(hash, IdentityKey{key})
                                         : lookup_heap_key(hash, key);
}

// Replaces `full`, which may be null, by a table with room, unless another thread has done so.
[[gnu::noinline]] void replace_full_table(Hash* hash, HashTable* full) {
  const size_t size = full != nullptr ? load(full->size) : 0;
  const size_t roomy = std::max(std::bit_ceil(size + size / 2 + 1), HashTable::kMaxUnindexed);
  HashTable* fresh = allocate_table(full != nullptr ? roomy : kFirstCapacity);
  const WriteLock lock(hash->lock);
  if (hash->table != full) return;
  if (full != nullptr) {
    if (full->size > fresh->capacity) return;
    copy_live_entries(fresh, full);
  }
  store(hash, hash->table, fresh);
}

// Says whether the key was new.
template <class Key>
[[gnu::always_inline]] inline bool insert(Hash* hash, const Key& key, Value value, bool overwrite) {
  for (;;) {
    HashTable* table = load(hash->table);
    const uint32_t used = table != nullptr ? load(table->used) : 0;
    if (HashEntry* entry = table != nullptr ? find_entry(table, key.hash, key) : nullptr) {
      if (!overwrite) return false;
      const WriteLock lock(hash->lock);
      if (hash->table != table || !is_live(*entry)) continue;
      store(table, entry->value, value);
      return false;
    }
    if (hash_is_iterated(hash)) [[unlikely]] {
      raise(eRuntimeError, "can't add a new key into hash during iteration");
    }
    if (table == nullptr || used == table->capacity) {
      replace_full_table(hash, table);
      continue;
    }
    const Value stored_key = key.for_storing();
    const WriteLock lock(hash->lock);
    if (hash->table != table || table->used != used) continue;
    HashEntry& entry = table->entries()[used];
    entry.hash = key.hash;
    store(table, entry.key, stored_key);
    store(table, entry.value, value);
    commit_entry(table, key.hash);
    return true;
  }
}

[[gnu::noinline]] bool insert_heap_key(Hash* hash, Value key, Value value, bool overwrite) {
  return insert(hash, HeapKey{key}, value, overwrite);
}

[[gnu::always_inline]] inline bool insert_any(Hash* hash, Value key, Value value, bool overwrite) {
  check_frozen(hash);
  return compares_by_identity(hash, key) ? insert(hash, IdentityKey{key}, value, overwrite)
                                         : insert_heap_key(hash, key, value, overwrite);
}

template <class Key>
Value remove(Hash* hash, const Key& key) {
  for (;;) {
    HashTable* table = load(hash->table);
    HashEntry* entry = table != nullptr ? find_entry(table, key.hash, key) : nullptr;
    if (entry == nullptr) return kUndef;
    const WriteLock lock(hash->lock);
    if (hash->table != table || !is_live(*entry)) continue;
    const Value removed = entry->value;
    delete_entry(table, entry);
    return removed;
  }
}

template <class Key>
void increment(Hash* hash, const Key& key) {
  HashTable* table = load(hash->table);
  HashEntry* entry = table != nullptr ? find_entry(table, key.hash, key) : nullptr;
  const Value count = entry != nullptr ? load(entry->value) : kUndef;
  // Finding the key may have run Ruby code, which may have replaced the table.
  if (count.is_fixnum() && count.as_fixnum() < kFixnumMax && !is_multithreaded() &&
      hash->table == table) {
    return store(table, entry->value, fixnum(count.as_fixnum() + 1));
  }
  if (!count.is_undef() && !is_integer(count)) raise_wrong_type(count, "Integer");
  insert(hash, key, count.is_undef() ? fixnum(1) : integer_add(count, fixnum(1)), true);
}

}  // namespace

Hash* new_hash(size_t capacity) {
  HashTable* table = capacity > 0 ? allocate_table(capacity) : nullptr;
  auto* hash = allocate<Hash>(cHash);
  hash->table = table;
  return hash;
}

Hash* new_hash_like(const Hash* model, size_t capacity) {
  Hash* hash = new_hash(capacity);
  hash->by_identity = load(model->by_identity);
  return hash;
}

Hash* hash_from(const Value* keys_and_values, size_t count) {
  Hash* hash = new_hash(count / 2);
  for (size_t i = 0; i < count; i += 2) hash_set(hash, keys_and_values[i], keys_and_values[i + 1]);
  return hash;
}

void hash_copy_entries(Hash* target, Hash* source) {
  HashTable* copy = nullptr;
  for (size_t size = hash_size(source); size > 0; size = hash_size(source)) {
    // A copy is often made to add a key to it.
    HashTable* fresh = allocate_table(size + 1);
    const WriteLock lock(source->lock);
    if (source->table == nullptr || source->table->size > fresh->capacity) continue;
    copy_live_entries(fresh, source->table);
    copy = fresh;
    break;
  }
  const WriteLock lock(target->lock);
  __atomic_store_n(&target->by_identity, load(source->by_identity), __ATOMIC_RELAXED);
  store(target, target->table, copy);
}

Hash* hash_dup(Hash* hash) {
  Hash* copy = new_hash();
  hash_copy_entries(copy, hash);
  return copy;
}

void hash_rebuild(Hash* hash, bool by_identity) {
  Hash* rebuilt = new_hash(hash_size(hash));
  rebuilt->by_identity = by_identity;
  hash_update(rebuilt, hash);
  hash_copy_entries(hash, rebuilt);
}

size_t hash_size(const Hash* hash) {
  const HashTable* table = load(hash->table);
  return table != nullptr ? load(table->size) : 0;
}

Value hash_lookup(Hash* hash, Value key) { return lookup_any(hash, key); }

Value hash_default(Hash* hash, Value key) {
  Proc* default_proc = load(hash->default_proc);
  return default_proc != nullptr ? Block(default_proc)(hash, key) : load(hash->default_value);
}

Value hash_get(Hash* hash, Value key) {
  const Value value = lookup_any(hash, key);
  if (!value.is_undef()) return value;
  const bool is_plain = hash->klass() == cHash && load(default_redefined) == 0;
  return is_plain ? hash_default(hash, key) : send(hash, "default"_sym, key);
}

void watch_hash_default() { watch_method(cHash, "default"_sym, &default_redefined); }

void hash_set(Hash* hash, Value key, Value value) { insert_any(hash, key, value, true); }

bool hash_add(Hash* hash, Value key, Value value) { return insert_any(hash, key, value, false); }

void hash_increment(Hash* hash, Value key) {
  check_frozen(hash);
  if (compares_by_identity(hash, key)) return increment(hash, IdentityKey{key});
  increment(hash, HeapKey{key});
}

Value hash_delete(Hash* hash, Value key) {
  check_frozen(hash);
  return compares_by_identity(hash, key) ? remove(hash, IdentityKey{key})
                                         : remove(hash, HeapKey{key});
}

HashPair hash_shift(Hash* hash) {
  check_frozen(hash);
  const WriteLock lock(hash->lock);
  HashTable* table = hash->table;
  if (table == nullptr || table->size == 0) return {kUndef, kUndef};
  HashEntry* entry = table->entries() + table->first;
  const HashPair removed = {entry->key, entry->value};
  delete_entry(table, entry);
  return removed;
}

void hash_clear(Hash* hash) {
  check_frozen(hash);
  const WriteLock lock(hash->lock);
  HashTable* table = hash->table;
  // An iteration in progress stays in the old table, and must find it empty.
  if (table != nullptr && load(hash->iterating_thread) != 0) {
    while (table->size > 0) delete_entry(table, table->entries() + table->first);
  }
  store(hash, hash->table, nullptr);
}

void hash_update(Hash* hash, Hash* other) {
  check_frozen(hash);
  for (const auto [key, value] : HashEntries(other)) hash_set(hash, key, value);
}

void hash_map_values(Hash* hash, FunctionRef<Value(Value)> transform) {
  HashTable* table = hash->table;
  if (table == nullptr) return;
  for (uint32_t position = table->first; position < table->used; ++position, poll()) {
    HashEntry& entry = table->entries()[position];
    if (is_live(entry)) store(table, entry.value, transform(entry.value));
  }
}

Array* hash_keys(Hash* hash) {
  Array* keys = new_array(hash_size(hash));
  for (const HashPair pair : HashEntries(hash)) array_append(keys, pair.key);
  return keys;
}

Array* hash_values(Hash* hash) {
  Array* values = new_array(hash_size(hash));
  for (const HashPair pair : HashEntries(hash)) array_append(values, pair.value);
  return values;
}

HashEntries::HashEntries(const Hash* hash) : table_(load(hash->table)) {
  if (table_ != nullptr) position_ = load(table_->first);
  seek();
}

void HashEntries::operator++() {
  poll();
  ++position_;
  seek();
}

void HashEntries::seek() {
  for (const size_t used = table_ != nullptr ? load(table_->used) : 0; position_ < used;
       ++position_) {
    // The key first: deletion clears it last, so it is whole if the value is still there.
    const HashEntry& entry = table_->entries()[position_];
    current_.key = load(entry.key);
    current_.value = load(entry.value);
    if (!current_.value.is_undef()) return;
  }
  current_ = {kUndef, kUndef};
}

HEDDLE_OWN_FRAME void hash_each(Hash* hash, FunctionRef<bool(Value, Value)> visit) {
  const auto walk = [&] {
    for (const auto [key, value] : HashEntries(hash)) {
      if (!visit(key, value)) break;
    }
  };
  if (hash->frozen() || hash_size(hash) == 0 || hash_is_iterated(hash)) return walk();
  __atomic_store_n(&hash->iterating_thread, hd_self(), __ATOMIC_RELAXED);
  const auto leave = [&] {
    if (hash_is_iterated(hash)) __atomic_store_n(&hash->iterating_thread, 0, __ATOMIC_RELAXED);
  };
  const ReleaseFrame frame(leave);
  walk();
}

}  // namespace rb
