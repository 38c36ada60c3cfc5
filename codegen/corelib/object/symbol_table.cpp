#include "corelib/object/symbol_table.h"

namespace rb {
namespace {

constexpr uint32_t kFirstSize = 4;

constexpr uint32_t capacity_of(uint32_t size) { return size - size / 4; }

SymbolTable* new_table(uint32_t size) {
  auto* table = allocate_record<SymbolTable>(size * sizeof(SymbolTable::Bucket) +
                                             capacity_of(size) * sizeof(uint32_t));
  table->mask = size - 1;
  table->order = reinterpret_cast<uint32_t*>(table->buckets() + size);
  return table;
}

// Returns false if the key is new and the table is full.
bool try_set(SymbolTable* table, Value key, const void* value) {
  uint32_t index = key.symbol_id() & table->mask;
  while (!table->buckets()[index].key.is_nil() && table->buckets()[index].key != key) {
    index = (index + 1) & table->mask;
  }
  SymbolTable::Bucket& bucket = table->buckets()[index];
  const bool is_new = bucket.key.is_nil();
  if (is_new && table->count == capacity_of(table->mask + 1)) return false;
  store(table, bucket.value, const_cast<void*>(value));
  if (is_new) {
    store(table, bucket.key, key);
    table->order[table->count] = index;
    // Release: table_each reads `order` only up to the count that it saw.
    __atomic_store_n(&table->count, table->count + 1, __ATOMIC_RELEASE);
  }
  return true;
}

}  // namespace

void table_set(const void* owner, SymbolTable*& slot, Value key, const void* value) {
  if (slot != nullptr && try_set(slot, key, value)) return;
  SymbolTable* larger = new_table(slot == nullptr ? kFirstSize : (slot->mask + 1) * 2);
  table_each<void>(slot, [&](Value old_key, void* old) { try_set(larger, old_key, old); });
  try_set(larger, key, value);
  store(owner, slot, larger);
}

}  // namespace rb
