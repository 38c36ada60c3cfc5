#include "gc/sweeper.h"

#include <algorithm>
#include <cstring>

#include "gc/block_pool.h"
#include "gc/events.h"
#include "gc/helper_threads.h"
#include "sched/observer.h"
#include "sched/settings.h"

namespace heddle::gc::sweeper {
namespace {

constexpr size_t kBatchSize = 8;

// A block is allocated from again if one slot in this many is free. Fewer make runs too short.
constexpr size_t kReuseDivisor = 8;

// Waking a thread costs more than a major sweep of a smaller heap, or than any minor one.
constexpr size_t kBackgroundThreshold = 4 * kMiB;

struct Sweep {
  platform::SpinLock lock;  // Guards all but the last two.
  State dead;
  Vector<Block*> blocks;
  Vector<Share> shares;  // What is left of `blocks`. The last is never empty.
  LargeList large_objects;
  LargeList old_large_objects;  // Swept, and alive.
  bool trim_due;
  size_t bytes_to_keep;
  std::atomic<size_t> batches_in_progress;
  HelperThreads threads;
};

constinit Global<Sweep> sweep;

Bin& bin_of(const Block& block) { return block_pool::bin(*block.type, block.size_class); }

// Both with the lock held.

void drop_swept_shares() {
  while (!sweep->shares.empty() && sweep->shares.back().size() == 0) sweep->shares.pop_back();
}

void take_backlog_from(Nursery& nursery) {
  sweep->blocks.swap(nursery.blocks);
  sweep->shares.swap(nursery.shares);
  nursery.blocks.clear();
  drop_swept_shares();
}

void poison_dead_slots(const Block& block, State dead) {
  for (char* slot = block.start; slot != block.end(); slot += block.object_size) {
    if ((state_at(slot) & dead) != 0) std::memset(slot, kPoison, block.object_size);
  }
}

// Returns how many slots stay in use. A group's count fits in a byte, so that the loop vectorises.
size_t free_dead_slots(const Block& block, State dead) {
  constexpr size_t kGroupSize = 128;
  State* const states = &state_at(block.start);
  size_t survivors = 0;
  for (State* group = states; group != states + kGranulesPerBlock; group += kGroupSize) {
    uint8_t group_survivors = 0;
    for (size_t i = 0; i < kGroupSize; ++i) {
      const State state = (group[i] & dead) != 0 ? kFree : group[i];
      group[i] = state;
      group_survivors += state != kFree ? 1 : 0;
    }
    survivors += group_survivors;
  }
  return survivors;
}

// True if the block is now empty.
bool sweep_block(Block& block, State dead) {
  if (sched::settings.gc_verify != 0) poison_dead_slots(block, dead);
  const size_t survivors = free_dead_slots(block, dead);
  if (survivors == 0) return true;
  block.zeroed = false;
  if ((block.slot_count - survivors) * kReuseDivisor >= block.slot_count) bin_of(block).push(block);
  return false;
}

// Release, for the acquire in wait_for_batches: the marker must see the states that were freed.
void end_batch() { sweep->batches_in_progress.fetch_sub(1, std::memory_order_release); }

void wait_for_batches() {
  platform::Backoff backoff;
  while (sweep->batches_in_progress.load(std::memory_order_acquire) != 0) backoff.pause();
}

void trim_if_due() {
  size_t bytes_to_keep = 0;
  {
    const std::lock_guard guard(sweep->lock);
    if (!std::exchange(sweep->trim_due, false)) return;
    bytes_to_keep = sweep->bytes_to_keep;
  }
  block_pool::trim(bytes_to_keep);
}

void sweep_in_background() {
  while (sweep_some_large_objects() || sweep_some_blocks()) announce(Event::kBackgroundSweepStep);
  wait_for_batches();
  trim_if_due();
  announce(Event::kBackgroundSweepDone);
}

}  // namespace

void begin_minor(Nursery& nursery, size_t bytes_to_keep) {
  const std::lock_guard guard(sweep->lock);
  sweep->dead = kYoung;
  sweep->bytes_to_keep = bytes_to_keep;
  take_backlog_from(nursery);
  sweep->large_objects.take_all(nursery.large_objects);
}

void begin_major(Nursery& nursery, State dead, size_t bytes_to_keep) {
  // Before any sweeper can see the backlog, since sweeping refills the bins.
  nursery.blocks.clear();
  block_pool::for_each_block([&](Block& block) {
    bin_of(block).clear();
    nursery.blocks.push_back(&block);
  });
  nursery.shares.assign(1, {0, nursery.blocks.size()});
  const size_t heap_size = block_pool::bytes_committed() + large_objects::bytes_in_use();
  {
    const std::lock_guard guard(sweep->lock);
    sweep->dead = dead;
    take_backlog_from(nursery);
    sweep->large_objects.take_all(nursery.large_objects);
    sweep->large_objects.take_all(sweep->old_large_objects);
    sweep->trim_due = true;
    sweep->bytes_to_keep = bytes_to_keep;
  }
  if (heap_size >= kBackgroundThreshold) {
    sweep->threads.wake(0, sched::settings.gc_sweepers, "heddle-sweeper", sweep_in_background);
  }
}

bool sweep_some_blocks(size_t own_share) {
  Block* batch[kBatchSize];
  size_t count = 0;
  State dead = 0;
  {
    const std::lock_guard guard(sweep->lock);
    Vector<Share>& shares = sweep->shares;
    if (shares.empty()) return false;
    const bool has_own = own_share < shares.size() && shares[own_share].size() != 0;
    Share& share = has_own ? shares[own_share] : shares.back();
    count = std::min(kBatchSize, share.size());
    share.end -= count;
    std::copy_n(&sweep->blocks[share.end], count, batch);
    drop_swept_shares();
    dead = sweep->dead;
    sweep->batches_in_progress.fetch_add(1, std::memory_order_relaxed);
  }
  const sched::observer::Span span(sched::observer::Phase::kSweep);
  size_t emptied = 0;
  for (size_t i = 0; i < count; ++i) {
    if (sweep_block(*batch[i], dead)) batch[emptied++] = batch[i];
  }
  block_pool::release({batch, emptied});
  end_batch();
  return true;
}

bool sweep_some_large_objects() {
  LargeList doomed;
  size_t bytes_to_keep = 0;
  {
    const std::lock_guard guard(sweep->lock);
    if (sweep->large_objects.empty()) return false;
    bytes_to_keep = sweep->bytes_to_keep;
    for (size_t i = 0; i < kBatchSize && !sweep->large_objects.empty(); ++i) {
      LargeObject& object = *sweep->large_objects.pop();
      ((object.state & sweep->dead) != 0 ? doomed : sweep->old_large_objects).push(object);
    }
    sweep->batches_in_progress.fetch_add(1, std::memory_order_relaxed);
  }
  const sched::observer::Span span(sched::observer::Phase::kSweep);
  while (LargeObject* object = doomed.pop()) {
    if (sched::settings.gc_verify != 0) std::memset(object->start, kPoison, object->object_size);
    large_objects::destroy(*object, bytes_to_keep);
  }
  end_batch();
  return true;
}

void finish() {
  while (sweep_some_large_objects() || sweep_some_blocks()) {
  }
  wait_for_batches();
  if (sched::settings.gc_sweepers == 0) trim_if_due();
}

size_t unswept_blocks() {
  const std::lock_guard guard(sweep->lock);
  size_t count = 0;
  for (const Share& share : sweep->shares) count += share.size();
  return count;
}

const LargeList& old_large_objects() { return sweep->old_large_objects; }

void join_threads() { sweep->threads.join(); }

void stop() {
  join_threads();
  large_objects::destroy_all(sweep->large_objects);
  large_objects::destroy_all(sweep->old_large_objects);
  sweep.reset();
}

}  // namespace heddle::gc::sweeper
