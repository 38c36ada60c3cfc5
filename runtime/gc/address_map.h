// Finds what any address points into, with no lock and with no address space reserved for the heap.
//
// A flat table gives the kind of each chunk-sized region. Where there are large objects, a radix
// tree names the owner of each granule. Nothing in either is freed before shutdown.
#pragma once

#include "gc/layout.h"

namespace heddle::gc::address_map {

constexpr size_t kAddressSpace = size_t{1} << 48;
constexpr size_t kRegionCount = kAddressSpace / kChunkSize;

enum Region : uint8_t { kForeign, kChunk, kHasLargeObjects };

// Indexed by address / kChunkSize. Mapped, and hardly touched.
extern constinit uint8_t* regions;

bool start();
void stop();

// These two are false if memory ran out, or if the address is too high for the map.
bool add(const Chunk& chunk);
bool add(LargeObject& object);
void remove(const LargeObject& object);

// Relaxed: whoever holds a pointer into an object learned of it after its region was entered.
inline Region region_of(uintptr_t address) {
  const size_t index = address / kChunkSize;
  return index < kRegionCount ? static_cast<Region>(load_relaxed(regions[index])) : kForeign;
}

// For an address in a region that has large objects. Null if it is in none of them.
LargeObject* large_object_at(uintptr_t address);

inline Slot find(uintptr_t address) {
  const Region region = region_of(address);
  if (region == kChunk) {
    const Block& block = block_of(address);
    if (block.type == nullptr) return {};
    char* slot = block.slot_around(address);
    return slot != block.end() ? Slot{slot, &block, &state_at(slot)} : Slot{};
  }
  LargeObject* large = region == kHasLargeObjects ? large_object_at(address) : nullptr;
  return large != nullptr ? Slot{large->start, large, &large->state} : Slot{};
}

inline Slot find(const void* pointer) { return find(address_of(pointer)); }

}  // namespace heddle::gc::address_map
