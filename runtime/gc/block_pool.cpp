#include "gc/block_pool.h"

#include <algorithm>
#include <cstring>

#include "gc/address_map.h"
#include "gc/size_classes.h"
#include "platform/footprint.h"
#include "platform/virtual_memory.h"

namespace heddle::gc {

void Bin::push(Block& block) {
  const std::lock_guard guard(lock_);
  block.next = first_.load(std::memory_order_relaxed);
  first_.store(&block, std::memory_order_relaxed);
}

Block* Bin::pop() {
  if (first_.load(std::memory_order_relaxed) == nullptr) return nullptr;
  const std::lock_guard guard(lock_);
  Block* block = first_.load(std::memory_order_relaxed);
  if (block != nullptr) first_.store(block->next, std::memory_order_relaxed);
  return block;
}

namespace block_pool {
namespace {

constexpr size_t kBinTableSize = HD_MAX_TYPES * kSizeClasses * sizeof(Bin);

// Only a heap beyond this many chunks asks for huge pages. A small program would pay for memory
// that it does not use, and under a hypervisor the first touch of one can take longer than any
// pause.
constexpr size_t kChunksInSmallPages = 8;

struct Pool {
  Bin* bins;
  platform::Lock lock;  // Guards the rest; the counters are also read without it.
  Vector<Chunk*> chunks;
  size_t carved;  // How many blocks of the last chunk have ever been handed out, or are its header.
  Vector<Block*> resident;
  Vector<Block*> discarded;
  std::atomic<size_t> blocks_in_use;
  std::atomic<size_t> blocks_committed;
};

constinit Global<Pool> pool;

bool add_chunk() {
  if (!platform::may_grow_by(kChunkSize)) return false;
  auto* memory = static_cast<char*>(platform::map_memory(kChunkSize, kChunkSize));
  if (memory == nullptr) return false;
  auto* chunk = reinterpret_cast<Chunk*>(memory);
  if (!address_map::add(*chunk)) {
    platform::unmap_memory(memory, kChunkSize);
    return false;
  }
  if (pool->chunks.size() < kChunksInSmallPages) {
    platform::forbid_huge_pages(memory, kChunkSize);
  } else {
    platform::prefer_huge_pages(memory, kChunkSize);
  }
  pool->chunks.push_back(chunk);
  pool->carved = kHeaderBlocks;
  return true;
}

Block* carve_block() {
  if ((pool->chunks.empty() || pool->carved == kBlocksPerChunk) && !add_chunk()) return nullptr;
  Chunk* chunk = pool->chunks.back();
  Block& block = chunk->blocks[pool->carved];
  block.start = reinterpret_cast<char*>(chunk) + pool->carved++ * kBlockSize;
  block.zeroed = true;
  return &block;
}

size_t move_last(size_t count, Vector<Block*>& from, Vector<Block*>& to) {
  count = std::min(count, from.size());
  to.insert(to.end(), from.end() - count, from.end());
  from.resize(from.size() - count);
  return count;
}

// Zeroes a range, by giving the whole pages in it back to the OS.
void zero_by_discarding(void* memory, size_t size) {
  const size_t page = platform::page_size();
  auto* start = static_cast<char*>(memory);
  const size_t head =
      std::min(size, platform::round_up(address_of(start), page) - address_of(start));
  const size_t body = (size - head) / page * page;
  std::memset(start, 0, head);
  if (body != 0 && !platform::discard_memory(start + head, body)) {
    std::memset(start + head, 0, body);
  }
  std::memset(start + head + body, 0, size - head - body);
}

// Discards each stretch of neighbours with one call, which also keeps huge pages whole.
void discard(Vector<Block*>& blocks) {
  std::sort(blocks.begin(), blocks.end());
  for (size_t first = 0, end = 1; first < blocks.size(); first = end++) {
    while (end < blocks.size() && blocks[end] == blocks[end - 1] + 1) ++end;
    zero_by_discarding(blocks[first]->start, (end - first) * kBlockSize);
    // All of their states are kFree, which is zero.
    platform::discard_whole_pages(&state_at(blocks[first]->start),
                                  (end - first) * kGranulesPerBlock);
  }
  for (Block* block : blocks) block->zeroed = true;
}

}  // namespace

bool start() {
  pool->bins = static_cast<Bin*>(platform::map_memory(kBinTableSize));
  return pool->bins != nullptr;
}

void stop() {
  for (Chunk* chunk : pool->chunks) platform::unmap_memory(chunk, kChunkSize);
  if (pool->bins != nullptr) platform::unmap_memory(pool->bins, kBinTableSize);
  pool.reset();
}

Bin& bin(const hd_type& type, size_t size_class) {
  return pool->bins[index_of(type) * kSizeClasses + size_class];
}

void take_resident(size_t count, Vector<Block*>& blocks) {
  const std::lock_guard guard(pool->lock);
  pool->blocks_in_use += move_last(count, pool->resident, blocks);
}

void take_fresh(size_t count, Vector<Block*>& blocks) {
  const std::lock_guard guard(pool->lock);
  size_t taken = move_last(count, pool->discarded, blocks);
  for (; taken < count; ++taken) {
    Block* block = carve_block();
    if (block == nullptr) break;
    blocks.push_back(block);
  }
  pool->blocks_in_use += taken;
  pool->blocks_committed += taken;
}

void release(std::span<Block* const> blocks) {
  if (blocks.empty()) return;
  for (Block* block : blocks) *block = Block{{.start = block->start}};
  const std::lock_guard guard(pool->lock);
  pool->resident.insert(pool->resident.end(), blocks.begin(), blocks.end());
  pool->blocks_in_use -= blocks.size();
}

void trim(size_t bytes_to_keep) {
  const size_t blocks_to_keep = bytes_to_keep / kBlockSize;
  Vector<Block*> surplus;
  {
    const std::lock_guard guard(pool->lock);
    Vector<Block*>& resident = pool->resident;
    if (resident.size() <= blocks_to_keep) return;
    // Keeping the lowest addresses leaves long stretches to discard.
    std::nth_element(resident.begin(), resident.begin() + blocks_to_keep, resident.end());
    move_last(resident.size() - blocks_to_keep, resident, surplus);
  }
  discard(surplus);
  const std::lock_guard guard(pool->lock);
  pool->blocks_committed -= surplus.size();
  move_all(surplus, pool->discarded);
}

size_t bytes_in_use() { return pool->blocks_in_use.load(std::memory_order_relaxed) * kBlockSize; }

size_t bytes_committed() {
  return pool->blocks_committed.load(std::memory_order_relaxed) * kBlockSize;
}

void for_each_block(FunctionRef<void(Block&)> visit) {
  for (Chunk* chunk : pool->chunks) {
    const size_t end = chunk == pool->chunks.back() ? pool->carved : kBlocksPerChunk;
    for (size_t i = kHeaderBlocks; i < end; ++i) {
      if (chunk->blocks[i].type != nullptr) visit(chunk->blocks[i]);
    }
  }
}

}  // namespace block_pool
}  // namespace heddle::gc
