// The table behind a Hash: entries in insertion order, and for all but small tables an index.
//
// Invariants, which let readers go without a lock:
//   H1. Entries are only appended. One that is deleted is never used again. A full table is
//       replaced by one with the live entries, and stays as it was for readers that are in it.
//   H2. An entry is complete before `used` or the index mentions it.
//   H3. An entry is live while its value is not kUndef.
//   H4. The index is at most half full, so every probe ends.
//   H5. A table changes only under its hash's WriteLock, and only while it is that hash's table.
#pragma once

#include "corelib/hash/hash.h"

namespace rb {

struct HashEntry {
  uint64_t hash;
  Value key;
  Value value;
};

// Followed by `capacity` entries.
struct HashTable {
  static constexpr size_t kMaxUnindexed = 8;

  uint32_t capacity;
  uint32_t used;   // Entries appended so far.
  uint32_t size;   // Live entries.
  uint32_t first;  // No live entry comes before this one.
  // Open addressing with linear probing; null for a small table. A cell is 0 if it is free.
  // Otherwise its bits under `index_mask` are an entry's position plus 1, and the rest are bits of
  // that entry's hash, which spare most probes a look at the entry.
  uint32_t* index;
  uint32_t index_mask;

  HashEntry* entries() { return reinterpret_cast<HashEntry*>(this + 1); }
};

// Gives `target` a copy of the entries of `source`, compared in the same way.
void hash_copy_entries(Hash* target, Hash* source);
// Hashes the keys anew, by identity or not. Of keys that have become equal, the first stays, with
// the value of the last.
void hash_rebuild(Hash* hash, bool by_identity);
// An empty plain Hash that compares keys as `model` does.
Hash* new_hash_like(const Hash* model, size_t capacity = 0);

// Removes the first entry. Its value is kUndef if there was none.
HashPair hash_shift(Hash* hash);
// Adds 1 to the count under `key`, for Enumerable#tally.
void hash_increment(Hash* hash, Value key);
// Replaces each value of a hash that no Ruby code has seen yet.
void hash_map_values(Hash* hash, FunctionRef<Value(Value)> transform);

// Whether the calling thread is inside hash_each. It may miss that while others iterate too, which
// costs only an error message. Other threads do not count: under ruby's global lock a short
// iteration is as good as atomic, so programs do add keys on one thread while another iterates.
inline bool hash_is_iterated(const Hash* hash) {
  const hd_thread thread = load(hash->iterating_thread);
  return thread != 0 && thread == hd_self();
}

// Hash#default
Value hash_default(Hash* hash, Value key);
// Arranges for `hash[key]` to call that method once it is redefined.
void watch_hash_default();

}  // namespace rb
