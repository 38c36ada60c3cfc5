// A map from symbols to traced records that keeps its order of insertion. Readers take no lock;
// writers hold the model lock. A null table is empty, and so is a null value.
#pragma once

#include "corelib/object/heap.h"

namespace rb {

struct SymbolTable {
  struct Bucket {
    Value key;  // Nil while the bucket is free; set last, and never changed.
    void* value;
  };

  uint32_t mask;
  uint32_t count;
  uint32_t* order;  // The used buckets' indices, oldest first. They follow the buckets.

  Bucket* buckets() { return reinterpret_cast<Bucket*>(this + 1); }
};

template <class T>
T* table_get(SymbolTable* const& slot, Value key) {
  SymbolTable* table = load(slot);
  if (table == nullptr) return nullptr;
  for (uint32_t i = key.symbol_id();; ++i) {
    SymbolTable::Bucket& bucket = table->buckets()[i & table->mask];
    const Value found = load(bucket.key);
    if (found == key) return static_cast<T*>(load(bucket.value));
    if (found.is_nil()) return nullptr;
  }
}

// `slot` is a field of `owner`, or a root. The table may be replaced by a larger one.
void table_set(const void* owner, SymbolTable*& slot, Value key, const void* value);

// Calls `visit(key, value)` in order of insertion.
template <class T, class Visitor>
void table_each(SymbolTable* const& slot, Visitor visit) {
  SymbolTable* table = load(slot);
  if (table == nullptr) return;
  const uint32_t count = load(table->count);
  for (uint32_t i = 0; i < count; ++i) {
    SymbolTable::Bucket& bucket = table->buckets()[table->order[i]];
    if (void* value = load(bucket.value)) visit(bucket.key, static_cast<T*>(value));
  }
}

}  // namespace rb
