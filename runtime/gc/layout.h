// How the heap is laid out: chunks of blocks for small objects, and large objects on their own.
//
// Objects have no header. What the collector knows of one is in its span, which it may share with
// others, and in one byte of state on the side. A byte, unlike a bit, is marked by a plain store.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "heddle/gc.h"

namespace heddle::gc {

constexpr size_t kKiB = size_t{1} << 10;
constexpr size_t kMiB = size_t{1} << 20;

constexpr size_t kWordSize = sizeof(uintptr_t);
constexpr size_t kCardSize = size_t{1} << HD_CARD_SHIFT;
constexpr size_t kBlockSize = 32 * kKiB;
constexpr size_t kChunkSize = 32 * kMiB;
constexpr size_t kBlocksPerChunk = kChunkSize / kBlockSize;
constexpr size_t kGranulesPerBlock = kBlockSize / HD_GRANULE;

// The state of a slot. Each is one bit, so that a set of states is a mask.
using State = uint8_t;
constexpr State kFree = 0;
constexpr State kYoung = 1 << 0;  // Allocated since the last collection.
// An old object has one of two colours. Marking gives it the one that is black for now; a major
// cycle starts by swapping their meanings, which makes every old object white at no cost.
constexpr State kOldEven = 1 << 1;
constexpr State kOldOdd = 1 << 2;
constexpr State kOld = kOldEven | kOldOdd;
// Added, within one pause, to the state of an unmarked object that an ephemeron or a thread
// waits for.
constexpr State kAwaited = 1 << 3;

// For bytes that several threads may write at once, all with the same value.
inline uint8_t load_relaxed(const uint8_t& byte) {
  return __atomic_load_n(&byte, __ATOMIC_RELAXED);
}
inline void store_relaxed(uint8_t& byte, uint8_t value) {
  __atomic_store_n(&byte, value, __ATOMIC_RELAXED);
}

inline uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// For a type that has been allocated.
inline size_t index_of(const hd_type& type) {
  return __atomic_load_n(&type.first_cursor, __ATOMIC_RELAXED) / HD_CURSORS_PER_TYPE;
}

inline const char* name_of(const hd_type& type) {
  return type.name != nullptr ? type.name : "unnamed";
}

// Memory that holds objects of one type and size: a block, or a large object.
struct Span {
  const hd_type* type = nullptr;  // Null in a free block.
  char* start = nullptr;
  size_t object_size = 0;
};

struct alignas(64) Block : Span {
  // Dividing by the object size, for offsets within a block. In a free block every offset gives 0.
  size_t slot_at(size_t offset) const { return (offset * reciprocal) >> 32; }
  // The slot that `address` is in. It is end() in the unused tail of the block.
  char* slot_around(uintptr_t address) const {
    return start + slot_at(address % kBlockSize) * object_size;
  }
  char* end() const { return start + slot_count * object_size; }

  // The type's layout in one form, for objects of up to 64 words that have no callback: the words
  // in the map are pointers if they have the tag. Otherwise the map is 0.
  uint64_t pointer_map = 0;
  uint32_t tag_mask = 0;
  uint32_t pointer_tag = 0;

  uint32_t reciprocal = 0;
  uint16_t slot_count = 0;
  bool has_pointers = false;
  bool all_young = false;  // It was free at the last collection, so stores into it need no log.
  bool zeroed = false;     // Its free slots read as zero.
  uint8_t size_class = 0;
  Block* next = nullptr;  // In its bin.
};

static_assert(sizeof(Block) == 64, "one cache line");

// The first blocks of a chunk, which is aligned to its size. There is a state for every granule, so
// that a pointer to the start of an object finds it at once. Those of other granules stay kFree.
struct Chunk {
  static Chunk& of(uintptr_t address) {
    return *reinterpret_cast<Chunk*>(address & ~(kChunkSize - 1));
  }

  Block blocks[kBlocksPerChunk];
  uint8_t logged_cards[kChunkSize / kCardSize];
  State states[kChunkSize / HD_GRANULE];
};

constexpr size_t kHeaderBlocks = (sizeof(Chunk) + kBlockSize - 1) / kBlockSize;

inline Block& block_of(uintptr_t address) {
  return Chunk::of(address).blocks[address % kChunkSize / kBlockSize];
}
inline State& state_at(uintptr_t address) {
  return Chunk::of(address).states[address % kChunkSize / HD_GRANULE];
}
inline State& state_at(const char* slot) { return state_at(address_of(slot)); }

// Large objects are aligned to this and take a multiple of it, so that none shares a card.
constexpr size_t kLargeGranule = 1 * kKiB;

// Followed in memory by one flag per card, if the object can hold pointers.
struct LargeObject : Span {
  uint8_t* logged_cards() { return reinterpret_cast<uint8_t*>(this + 1); }

  LargeObject* next = nullptr;
  State state = kYoung;
};

// What an address points into.
struct Slot {
  // False if the address is outside the heap.
  explicit operator bool() const { return span != nullptr; }
  bool is(State states) const { return span != nullptr && (load_relaxed(*state) & states) != 0; }

  char* start = nullptr;
  const Span* span = nullptr;
  State* state = nullptr;
};

}  // namespace heddle::gc
