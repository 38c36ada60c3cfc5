// Owns the chunks, and the blocks that no worker is allocating from: the free ones, and in bins
// those that have room left.
#pragma once

#include <span>

#include "gc/global.h"
#include "gc/layout.h"
#include "platform/function_ref.h"
#include "platform/futex.h"

namespace heddle::gc {

// The swept blocks of one type and size class that are worth allocating from. Valid when zeroed.
struct Bin {
  void push(Block& block);
  Block* pop();
  void clear() { first_.store(nullptr, std::memory_order_relaxed); }

 private:
  platform::SpinLock lock_;
  std::atomic<Block*> first_;  // Written under the lock; an empty bin is passed over without it.
};

namespace block_pool {

bool start();
void stop();

Bin& bin(const hd_type& type, size_t size_class);

// Appends up to `count` free blocks whose pages are still in memory.
void take_resident(size_t count, Vector<Block*>& blocks);
// Appends up to `count` blocks that cost the process new memory; none if the OS has no more.
void take_fresh(size_t count, Vector<Block*>& blocks);

// Takes back blocks in which every slot is free.
void release(std::span<Block* const> blocks);

// Gives free blocks back to the OS, but for `bytes_to_keep` of them.
void trim(size_t bytes_to_keep);

size_t bytes_in_use();
size_t bytes_committed();

// Visits the blocks that have a type. During a pause, with the sweep finished.
void for_each_block(FunctionRef<void(Block&)> visit);

}  // namespace block_pool
}  // namespace heddle::gc
