#include "gc/worker_heap.h"

#include <cstring>

#include "gc/pacer.h"
#include "gc/tracer.h"
#include "sched/settings.h"

namespace heddle::gc {
namespace {

// A cursor's first run after a pause is short, so that a type that is seldom allocated costs
// little zeroing.
constexpr size_t kFirstRunBytes = 1 * kKiB;

// Both keep workers off shared cache lines.
constexpr size_t kSpareBlocks = 8;
constexpr int64_t kReportingInterval = 64 * kKiB;

constexpr size_t kTrimInterval = 64 * kMiB;

// How many of the first `count` states are free before the first that is not.
size_t count_free_granules(const State* states, size_t count) {
  size_t free = 0;
  for (uint64_t group = 0; free + sizeof group <= count; free += sizeof group) {
    std::memcpy(&group, states + free, sizeof group);
    if (group != 0) break;
  }
  while (free < count && states[free] == kFree) ++free;
  return free;
}

void declare_young(const hd_cursor& run, size_t object_size) {
  State* states = &state_at(run.next);
  const size_t granules = (run.limit - run.next) / HD_GRANULE;
  if (object_size == HD_GRANULE) {
    std::memset(states, kYoung, granules);
  } else {
    for (size_t i = 0; i < granules; i += object_size / HD_GRANULE) states[i] = kYoung;
  }
}

void dedicate(Block& block, const hd_type& type, size_t size_class) {
  block.type = &type;
  block.size_class = size_class;
  block.object_size = slot_size_of(size_class);
  block.reciprocal = UINT32_MAX / block.object_size + 1;
  block.slot_count = kBlockSize / block.object_size;
  block.has_pointers = type.layout != HD_LAYOUT_NO_POINTERS;
  block.pointer_map = pointer_map_of(type, block.object_size / kWordSize);
  if (type.layout == HD_LAYOUT_TAGGED) {
    block.tag_mask = type.tag_mask;
    block.pointer_tag = type.pointer_tag;
  }
  block.all_young = true;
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
    const Block& block = block_of(address_of(cursor.limit - 1));
    if (open_run(cursor, block, cursor.limit, run_bytes)) return true;
  }
  Block* block = take_block(type, size_class);
  if (block == nullptr) return false;
  nursery_.blocks.push_back(block);
  return open_run(cursor, *block, block->start, run_bytes);
}

bool WorkerHeap::open_run(hd_cursor& cursor, const Block& block, char* from, size_t run_bytes) {
  const size_t size = block.object_size;
  const char* const end = block.end();
  while (from != end && state_at(from) != kFree) from += size;
  if (from == end) return false;
  size_t length = std::min<size_t>(std::max(block.slot_at(run_bytes) * size, size), end - from);
  if (!block.all_young) {
    length = count_free_granules(&state_at(from), length / HD_GRANULE) * HD_GRANULE;
  }
  cursor = {from, from + length};
  declare_young(cursor, size);
  if (!block.zeroed) std::memset(from, 0, length);
  count_allocation(length);
  return true;
}

// Prefers a partly used block to a free one, and sweeping to growing the heap.
Block* WorkerHeap::take_block(const hd_type& type, size_t size_class) {
  if (!pacer::within_limit(0)) return nullptr;
  Bin& bin = block_pool::bin(type, size_class);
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
    more_to_sweep = sweeper::sweep_some_blocks(share_);
    sweeper::sweep_some_large_objects();
    if (pacer::within_limit(kBlockSize)) block_pool::take_resident(batch, spare_blocks_);
  }
  Block* block = spare_blocks_.back();
  spare_blocks_.pop_back();
  dedicate(*block, type, size_class);
  return block;
}

void WorkerHeap::count_allocation(size_t bytes) {
  handed_out_bytes_ += bytes;
  unreported_bytes_ += static_cast<int64_t>(bytes);
  if (unreported_bytes_ >= kReportingInterval) {
    pacer::add_allocated(std::exchange(unreported_bytes_, 0));
    trim_allocator_after_peak();
  }
}

// The pages that dead large objects shared are free only once their allocating thread has looked.
void WorkerHeap::trim_allocator_after_peak() {
  const size_t discarded = large_objects::bytes_discarded();
  if (discarded - discarded_at_last_trim_ < kTrimInterval) return;
  discarded_at_last_trim_ = discarded;
  platform::trim_allocator();
}

size_t WorkerHeap::bytes_in_runs() const {
  size_t bytes = 0;
  for (const hd_cursor* cursor : open_cursors_) bytes += cursor->limit - cursor->next;
  return bytes;
}

// A run's first slot is taken at once, so the limit stays above the start of its block.
void WorkerHeap::cut_runs_short() {
  for (hd_cursor* cursor : open_cursors_) {
    const size_t unused = cursor->limit - cursor->next;
    if (unused != 0) std::memset(&state_at(cursor->next), kFree, unused / HD_GRANULE);
    unreported_bytes_ -= static_cast<int64_t>(unused);
    handed_out_bytes_ -= unused;
    cursor->limit = cursor->next;
  }
}

void WorkerHeap::retire_runs() {
  cut_runs_short();
  for (hd_cursor* cursor : open_cursors_) *cursor = {};
  open_cursors_.clear();
}

void WorkerHeap::surrender(Nursery& nursery, Vector<uintptr_t>& cards) {
  retire_runs();
  pacer::add_allocated(std::exchange(unreported_bytes_, 0));
  for (Block* block : nursery_.blocks) block->all_young = false;
  share_ = nursery.shares.size();
  nursery.shares.push_back({nursery.blocks.size(), nursery.blocks.size() + nursery_.blocks.size()});
  move_all(nursery_.blocks, nursery.blocks);
  nursery.large_objects.take_all(nursery_.large_objects);
  cards_.drain(inlined_, cards);
}

}  // namespace heddle::gc
