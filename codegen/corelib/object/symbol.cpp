// The table of interned symbols. Readers take no lock; nothing in it is ever freed, so a reader may
// keep using an index that has been outgrown.
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "corelib/object/heap.h"
#include "corelib/object/symbol_info.h"

namespace rb {
namespace {

constexpr size_t kChunkSize = 4096;
constexpr size_t kMaxChunks = 1 << 16;
constexpr size_t kFirstIndexSize = 8192;
constexpr size_t kTextBlockSize = 16384;

// Open addressing, at most half full. A bucket holds a symbol's id plus one, or 0.
struct Index {
  size_t mask;
  uint32_t* buckets;
};

SymbolInfo* chunks[kMaxChunks];
uint32_t first_buckets[kFirstIndexSize];
Index first_index = {kFirstIndexSize - 1, first_buckets};
Index* current_index = &first_index;
uint32_t count;

std::mutex insertion_mutex;  // Never held across a safepoint. It also guards the next two.
char* free_text;
size_t free_text_size;

template <class T>
T* allocate_forever(size_t elements) {
  void* memory = std::calloc(elements, sizeof(T));
  if (memory == nullptr) raise_no_memory();
  return static_cast<T*>(memory);
}

// FNV-1a.
uint32_t hash_name(std::string_view name) {
  uint32_t hash = 2166136261;
  for (const char byte : name) hash = (hash ^ static_cast<uint8_t>(byte)) * 16777619;
  return hash ^ hash >> 15;
}

Value find(std::string_view name, uint32_t hash) {
  const Index* index = load(current_index);
  for (size_t i = hash;; ++i) {
    const uint32_t bucket = load(index->buckets[i & index->mask]);
    if (bucket == 0) return kUndef;
    const Value symbol = symbol_from_id(bucket - 1);
    const SymbolInfo& info = symbol_info(symbol);
    if (info.hash == hash && info.name == name) return symbol;
  }
}

void insert(Index* index, uint32_t id) {
  size_t i = symbol_info(symbol_from_id(id)).hash;
  while (index->buckets[i & index->mask] != 0) ++i;
  // Release: a reader that finds the id also sees its SymbolInfo.
  __atomic_store_n(&index->buckets[i & index->mask], id + 1, __ATOMIC_RELEASE);
}

void grow_index() {
  auto* index = allocate_forever<Index>(1);
  index->mask = current_index->mask * 2 + 1;
  index->buckets = allocate_forever<uint32_t>(index->mask + 1);
  for (uint32_t id = 0; id < count; ++id) insert(index, id);
  __atomic_store_n(&current_index, index, __ATOMIC_RELEASE);
}

std::string_view copy_name(std::string_view name) {
  const size_t needed = name.size() + 1;
  if (needed > free_text_size) {
    const size_t block_size = needed > kTextBlockSize ? needed : kTextBlockSize;
    free_text = allocate_forever<char>(block_size);
    free_text_size = block_size;
  }
  char* copy = free_text;
  name.copy(copy, name.size());
  free_text += needed;
  free_text_size -= needed;
  return {copy, name.size()};
}

}  // namespace

SymbolInfo& symbol_info(Value symbol) {
  return chunks[symbol.symbol_id() / kChunkSize][symbol.symbol_id() % kChunkSize];
}

std::string_view symbol_name(Value symbol) { return symbol_info(symbol).name; }

uint32_t symbol_count() { return load(count); }

Value find_symbol(std::string_view name) { return find(name, hash_name(name)); }

Value intern(std::string_view name) {
  const uint32_t hash = hash_name(name);
  if (const Value known = find(name, hash); !known.is_undef()) return known;

  const std::lock_guard lock(insertion_mutex);
  if (const Value known = find(name, hash); !known.is_undef()) return known;
  const uint32_t id = count;
  if (id == kChunkSize * kMaxChunks) raise_no_memory();
  if (id % kChunkSize == 0) chunks[id / kChunkSize] = allocate_forever<SymbolInfo>(kChunkSize);
  if (id > current_index->mask / 2) grow_index();
  const Value symbol = symbol_from_id(id);
  symbol_info(symbol) = {.name = copy_name(name), .hash = hash};
  insert(current_index, id);
  __atomic_store_n(&count, id + 1, __ATOMIC_RELEASE);
  return symbol;
}

Value intern_into(uint64_t* cache, std::string_view name) {
  const Value symbol = intern(name);
  __atomic_store_n(cache, symbol.bits, __ATOMIC_RELEASE);
  return symbol;
}

}  // namespace rb
