#include "gc/worker_heap.h"

#include <cstring>

#include "gc/pacer.h"
#include "sched/settings.h"

namespace heddle::gc {
namespace {

// A cursor's first run after a pause is short, so that a type that is seldom allocated costs
// little zeroing. The later ones still fit in the first-level cache.
constexpr size_t kFirstRunBytes = 1 * kKiB;
constexpr size_t kRunBytes = 16 * kKiB;

// Both keep workers off shared cache lines.
constexpr size_t kSpareBlocks = 8;
constexpr int64_t kReportingInterval = 64 * kKiB;

size_t index_of(const hd_type& type) {
  return __atomic_load_n(&type.first_cursor, __ATOMIC_RELAXED) / HD_CURSORS_PER_TYPE;
}

// The first slot in [from, end) that is in use, or `end`.
size_t end_of_free_slots(const State* states, size_t from, size_t end) {
  for (uint64_t group = 0; from + sizeof group <= end; from += sizeof group) {
    std::memcpy(&group, states + from, sizeof group);
    if (group != 0) break;
  }
  while (from < end && states[from] == kFree) ++from;
  return from;
}

void dedicate(Block& block, const hd_type& type, size_t size_class, Bin& bin) {
  block.type = &type;
  block.object_size = slot_size_of(size_class);
  block.reciprocal = UINT32_MAX / block.object_size + 1;
  block.slot_count = kBlockSize / block.object_size;
  block.has_pointers = type.layout != HD_LAYOUT_NO_POINTERS;
  block.all_young = true;
  block.bin = &bin;
}

}  // namespace

WorkerHeap& WorkerHeap::create(sched::Mutator& mutator) {
  auto* heap = new (platform::Allocator<WorkerHeap>().allocate(1)) WorkerHeap(mutator.inlined);
  mutator.collector_state = heap;
  return *heap;
}

void WorkerHeap::for_each(FunctionRef<void(WorkerHeap&)> visit) {
  sched::for_each_mutator([&](sched::Mutator& mutator) {
    if (void* heap = mutator.collector_state) visit(*static_cast<WorkerHeap*>(heap));
  });
}

void WorkerHeap::destroy_all() {
  sched::for_each_mutator([](sched::Mutator& mutator) {
    platform::destroy(static_cast<WorkerHeap*>(std::exchange(mutator.collector_state, nullptr)));
  });
}

WorkerHeap::~WorkerHeap() {
  for (hd_cursor* row : medium_rows_) platform::deallocate(row);
  large_objects::destroy_all(nursery_.large_objects);
}

void* WorkerHeap::allocate_small(const hd_type& type, size_t size_class, bool single_slot) {
  hd_cursor& cursor = cursor_of(index_of(type), size_class);
  if (cursor.next == cursor.limit) {
    const bool first_run = cursor.limit == nullptr;
    const size_t run_bytes = single_slot ? 0 : (first_run ? kFirstRunBytes : kRunBytes);
    if (!refill(cursor, type, size_class, run_bytes)) return nullptr;
    if (first_run) open_cursors_.push_back(&cursor);
  }
  return std::exchange(cursor.next, cursor.next + slot_size_of(size_class));
}

void* WorkerHeap::allocate_large(const hd_type& type, size_t size) {
  sweeper::sweep_some_large_objects();
  if (size > large_objects::max_size() || !pacer::within_limit(size)) return nullptr;
  LargeObject* object = large_objects::create(type, size);
  if (object == nullptr) return nullptr;
  nursery_.large_objects.push(*object);
  count_allocation(object->object_size);
  return object->start;
}

hd_cursor& WorkerHeap::cursor_of(size_t type_index, size_t size_class) {
  if (size_class < kInlineClasses) {
    return inlined_.cursors[type_index * HD_CURSORS_PER_TYPE + size_class];
  }
  if (type_index >= medium_rows_.size()) medium_rows_.resize(type_index + 1);
  hd_cursor*& row = medium_rows_[type_index];
  if (row == nullptr) {
    row = platform::Allocator<hd_cursor>().allocate(kMediumSizes.size());
    std::fill_n(row, kMediumSizes.size(), hd_cursor{});
  }
  return row[size_class - kInlineClasses];
}

// A cursor that has used up its run still tells which block it was in, and how far it got.
bool WorkerHeap::refill(hd_cursor& cursor, const hd_type& type, size_t size_class,
                        size_t run_bytes) {
  if (cursor.limit != nullptr) {
    Block& block = block_of(address_of(cursor.limit - 1));
    if (open_run(cursor, block, block.slot_at(cursor.limit - block.start), run_bytes)) return true;
  }
  Block* block = take_block(type, size_class);
  if (block == nullptr) return false;
  nursery_.blocks.push_back(block);
  return open_run(cursor, *block, 0, run_bytes);
}

bool WorkerHeap::open_run(hd_cursor& cursor, Block& block, size_t from_slot, size_t run_bytes) {
  State* const states = states_of(block);
  const void* free = std::memchr(states + from_slot, kFree, block.slot_count - from_slot);
  if (free == nullptr) return false;
  const size_t first = static_cast<const State*>(free) - states;
  const size_t wanted = std::max<size_t>(block.slot_at(run_bytes), 1);
  size_t end = std::min<size_t>(first + wanted, block.slot_count);
  if (!block.all_young) end = end_of_free_slots(states, first, end);

  std::memset(states + first, kYoung, end - first);
  cursor = {block.start + first * block.object_size, block.start + end * block.object_size};
  if (!block.zeroed) std::memset(cursor.next, 0, cursor.limit - cursor.next);
  count_allocation(cursor.limit - cursor.next);
  return true;
}

// Prefers a partly used block to a free one, and sweeping to growing the heap.
Block* WorkerHeap::take_block(const hd_type& type, size_t size_class) {
  if (!pacer::within_limit(0)) return nullptr;
  Bin& bin = block_pool::bin(index_of(type), size_class);
  // Spare blocks count as used, which a tight limit cannot afford.
  const size_t batch = sched::settings.heap_max != 0 ? 1 : kSpareBlocks;
  for (bool more_to_sweep = true;;) {
    if (Block* block = bin.pop()) return block;
    if (!spare_blocks_.empty()) break;
    if (!more_to_sweep) {
      if (pacer::within_limit(kBlockSize)) block_pool::take_fresh(batch, spare_blocks_);
      if (spare_blocks_.empty()) return nullptr;
      break;
    }
    more_to_sweep = sweeper::sweep_some_blocks();
    sweeper::sweep_some_large_objects();
    if (pacer::within_limit(kBlockSize)) block_pool::take_resident(batch, spare_blocks_);
  }
  Block* block = spare_blocks_.back();
  spare_blocks_.pop_back();
  dedicate(*block, type, size_class, bin);
  return block;
}

void WorkerHeap::count_allocation(size_t bytes) {
  unreported_bytes_ += static_cast<int64_t>(bytes);
  if (unreported_bytes_ >= kReportingInterval) {
    pacer::add_allocated(std::exchange(unreported_bytes_, 0));
  }
}

void WorkerHeap::retire_runs() {
  for (hd_cursor* cursor : open_cursors_) {
    const Block& block = block_of(address_of(cursor->limit - 1));
    const size_t unused = cursor->limit - cursor->next;
    std::memset(states_of(block) + block.slot_at(cursor->next - block.start), kFree,
                block.slot_at(unused));
    unreported_bytes_ -= static_cast<int64_t>(unused);
    *cursor = {};
  }
  open_cursors_.clear();
}

void WorkerHeap::surrender(Nursery& nursery, Vector<uintptr_t>& cards) {
  retire_runs();
  pacer::add_allocated(std::exchange(unreported_bytes_, 0));
  for (Block* block : nursery_.blocks) block->all_young = false;
  move_all(nursery_.blocks, nursery.blocks);
  nursery.large_objects.take_all(nursery_.large_objects);
  cards_.drain(inlined_, cards);
}

}  // namespace heddle::gc
