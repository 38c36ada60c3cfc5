#include "corelib/memory/weak_table.h"

#include <algorithm>
#include <bit>

#include "corelib/object/convert.h"

namespace rb {

template <class Visit>
void WeakTable::visit_living(const Visit& visit) {
  if (buckets_ == nullptr) return;
  for (WeakEntry* entry : *buckets_) {
    while (entry != nullptr) {
      WeakEntry* next = entry->next;  // `visit` may relink the entry.
      if (entry->is_alive()) visit(entry);
      entry = next;
    }
  }
}

template <class Predicate>
void WeakTable::unlink_if(uint64_t hash, const Predicate& predicate) {
  if (buckets_ == nullptr) return;
  for (WeakEntry** link = &bucket(hash); *link != nullptr;) {
    if (predicate(*link)) {
      store(nullptr, *link, (*link)->next);
      --count_;
    } else {
      link = &(*link)->next;
    }
  }
}

void WeakTable::link(WeakEntry* entry) {
  store(entry, entry->next, bucket(entry->hash));
  store(buckets_, bucket(entry->hash), entry);
  ++count_;
}

WeakEntry* WeakTable::candidate(uint64_t hash, size_t skipped) {
  lock_.lock();
  WeakEntry* entry = buckets_ != nullptr ? bucket(hash) : nullptr;
  for (; entry != nullptr; entry = entry->next) {
    if (entry->hash == hash && entry->is_alive() && skipped-- == 0) break;
  }
  lock_.unlock();
  return entry;
}

WeakEntry* WeakTable::find(uint64_t hash, FunctionRef<bool(Value)> matches) {
  for (size_t skipped = 0;; ++skipped) {
    WeakEntry* entry = candidate(hash, skipped);
    if (entry == nullptr || matches(entry->key.get())) return entry;
  }
}

WeakEntry* WeakTable::find_identical(Value key) {
  return find(identity_hash(key), [key](Value other) { return other == key; });
}

uint64_t WeakTable::identity_hash(Value key) { return hash_word(key.bits); }

void WeakTable::rebuild() {
  const size_t bucket_count = std::bit_ceil(2 * size() + 8);
  auto* fresh = allocate_record<Buckets>(bucket_count * sizeof(WeakEntry*));
  fresh->size = bucket_count;
  WeakTable rebuilt{};
  rebuilt.buckets_ = fresh;
  lock_.lock();
  visit_living([&](WeakEntry* entry) { rebuilt.link(entry); });
  store(nullptr, buckets_, fresh);
  count_ = rebuilt.count_;
  lock_.unlock();
}

void WeakTable::insert(uint64_t hash, WeakValue key, WeakValue value) {
  auto* entry = allocate_record<WeakEntry>();
  *entry = {nullptr, hash, 0, key, value};
  lock_.lock();
  while (buckets_ == nullptr || count_ >= buckets_->size) {
    lock_.unlock();
    rebuild();
    lock_.lock();
  }
  entry->order = ++insertions_;
  unlink_if(hash, [&](const WeakEntry* other) {
    if (other->key.get() != key.get()) return false;
    entry->order = other->order;
    return true;
  });
  link(entry);
  lock_.unlock();
}

void WeakTable::remove(const WeakEntry* entry) {
  lock_.lock();
  unlink_if(entry->hash, [&](const WeakEntry* other) { return other == entry; });
  lock_.unlock();
}

void WeakTable::clear() {
  lock_.lock();
  buckets_ = nullptr;
  count_ = 0;
  lock_.unlock();
}

size_t WeakTable::size() {
  size_t living = 0;
  lock_.lock();
  visit_living([&](const WeakEntry*) { ++living; });
  lock_.unlock();
  return living;
}

void WeakTable::for_each(FunctionRef<void(Value, const WeakEntry&)> visit) {
  const size_t room = size();
  auto* entries = allocate_record<FixedList<WeakEntry*>>(room * sizeof(WeakEntry*));
  lock_.lock();
  visit_living([&](WeakEntry* entry) {
    if (entries->size < room) entries->begin()[entries->size++] = entry;
  });
  lock_.unlock();
  std::sort(entries->begin(), entries->end(), [](const WeakEntry* left, const WeakEntry* right) {
    return left->order < right->order;
  });
  for (const WeakEntry* entry : *entries) {
    poll();
    if (entry->is_alive()) visit(entry->key.get(), *entry);
  }
}

}  // namespace rb
