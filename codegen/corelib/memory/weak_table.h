// A hash table whose entries go when their key or their value is collected. Any thread may use it.
#pragma once

#include "corelib/memory/weak_value.h"
#include "corelib/object/control.h"
#include "corelib/thread/spin_lock.h"

namespace rb {

// Only `next` changes once it is in a table.
struct WeakEntry {
  WeakEntry* next;
  uint64_t hash;
  uint64_t order;  // Of the first insertion of its key.
  WeakValue key;
  WeakValue value;

  bool is_alive() const { return key.is_alive() && value.is_alive(); }
};

// Empty when zeroed. It lives in traced memory. Dead entries are dropped when it would grow.
class WeakTable {
 public:
  // The living entry with this hash whose key `matches`, which runs with no lock held.
  WeakEntry* find(uint64_t hash, FunctionRef<bool(Value)> matches);
  WeakEntry* find_identical(Value key);
  static uint64_t identity_hash(Value key);

  // Adds an entry, in the place of any with the identical key.
  void insert(uint64_t hash, WeakValue key, WeakValue value);
  void remove(const WeakEntry* entry);
  void clear();

  size_t size();
  // Visits the entries that are alive now, oldest first, with no lock held.
  void for_each(FunctionRef<void(Value key, const WeakEntry&)> visit);

 private:
  using Buckets = FixedList<WeakEntry*>;

  // These need the lock.
  WeakEntry*& bucket(uint64_t hash) { return buckets_->begin()[hash & (buckets_->size - 1)]; }
  template <class Visit>
  void visit_living(const Visit& visit);
  template <class Predicate>
  void unlink_if(uint64_t hash, const Predicate& predicate);
  void link(WeakEntry* entry);

  // The living entry with this hash after `skipped` others.
  WeakEntry* candidate(uint64_t hash, size_t skipped);
  void rebuild();

  Buckets* buckets_;  // A power of two of them, or null.
  uint64_t insertions_;
  size_t count_;  // Dead entries included.
  SpinLock lock_;
};

}  // namespace rb
