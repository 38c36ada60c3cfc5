// Hash: an insertion-ordered table that is read without a lock. table.h has its internals.
#pragma once

#include "corelib/object/control.h"

namespace rb {

struct Array;
struct HashTable;

// A zeroed one is empty.
struct Hash : HeapObject {
  HashTable* table;
  Value default_value;
  Proc* default_proc;
  hd_thread iterating_thread;  // One that is inside hash_each, or 0.
  uint8_t lock;
  bool by_identity;
};

// An empty hash with room for `capacity` entries.
Hash* new_hash(size_t capacity = 0);
// A hash literal. Keys and values alternate, so `count` is twice the number of pairs.
Hash* hash_from(const Value* keys_and_values, size_t count);
// A plain Hash with the same entries, compared in the same way, and with no default.
Hash* hash_dup(Hash* hash);

size_t hash_size(const Hash* hash);
// The value stored under `key`, or kUndef. It may call the key's `hash` and `eql?`.
Value hash_lookup(Hash* hash, Value key);
inline bool hash_has(Hash* hash, Value key) { return !hash_lookup(hash, key).is_undef(); }
// `hash[key]`, which falls back on the default.
Value hash_get(Hash* hash, Value key);

// All that change a hash raise FrozenError. A new String key is copied and frozen.
void hash_set(Hash* hash, Value key, Value value);
// Stores the value unless the key is there, and says whether it did.
bool hash_add(Hash* hash, Value key, Value value);
// The value that was removed, or kUndef.
Value hash_delete(Hash* hash, Value key);
void hash_clear(Hash* hash);
// `hash.update(other)`
void hash_update(Hash* hash, Hash* other);

Array* hash_keys(Hash* hash);
Array* hash_values(Hash* hash);

struct HashPair {
  Value key;
  Value value;
};

// Walks the entries in order: `for (auto [key, value] : HashEntries(hash))`. Each step polls. It is
// safe whatever happens to the hash meanwhile, but may miss those changes.
class HashEntries {
 public:
  struct End {};

  explicit HashEntries(const Hash* hash);

  HashEntries begin() const { return *this; }
  End end() const { return {}; }
  bool operator!=(End) const { return !current_.value.is_undef(); }
  HashPair operator*() const { return current_; }
  void operator++();

 private:
  void seek();

  HashTable* table_;
  size_t position_ = 0;
  HashPair current_;
};

// Walks the entries as `each` does, until `visit(key, value)` returns false: adding a key meanwhile
// raises. Use it where a block runs for each entry.
void hash_each(Hash* hash, FunctionRef<bool(Value, Value)> visit);

// Implicit conversion by `to_hash`. The first raises TypeError where the second gives null.
Hash* to_hash(Value value);
Hash* try_to_hash(Value value);

}  // namespace rb
