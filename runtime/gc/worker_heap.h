// One worker's share of the heap: the runs that it allocates from, and the cards that it has
// logged.
//
// A run is a stretch of free slots, zeroed and declared young as a whole when a cursor gets it.
// Each pause takes back what is left of every run, so a young state always belongs to a real
// object.
#pragma once

#include "gc/block_pool.h"
#include "gc/cards.h"
#include "gc/size_classes.h"
#include "gc/sweeper.h"
#include "sched/world.h"

namespace heddle::gc {

// Nothing here is a safepoint, and no reference to a WorkerHeap may be kept across one.
class WorkerHeap {
 public:
  // The longest run but for a single slot. It still fits in the first-level cache.
  static constexpr size_t kRunBytes = 16 * kKiB;

  // That of the worker that runs the caller. On a host thread, a fatal error that names `caller`.
  static WorkerHeap& current(const char* caller) {
    sched::Mutator& mutator = sched::current_mutator(caller);
    void* heap = mutator.collector_state;
    return heap != nullptr ? *static_cast<WorkerHeap*>(heap) : create(mutator);
  }

  // During a pause.
  static void for_each(FunctionRef<void(WorkerHeap&)> visit);
  static void destroy_all();

  explicit WorkerHeap(hd_mutator& inlined) : inlined_(inlined) {}
  WorkerHeap(const WorkerHeap&) = delete;
  ~WorkerHeap();

  // Both return null if the heap limit or the OS forbids it. The type has its row of cursors.
  void* allocate_small(const hd_type& type, size_t size_class, bool single_slot);
  void* allocate_large(const hd_type& type, size_t size);

  void remember_store(const void* slot) { cards_.remember(inlined_, address_of(slot)); }

  // Empties every cursor, which sends the next allocation of each kind to the slow path.
  void retire_runs();
  // Likewise, but each cursor keeps its place in its block.
  void cut_runs_short();
  size_t bytes_in_runs() const;
  // The bytes of all the objects that were ever allocated here.
  uint64_t odometer() const { return handed_out_bytes_ - bytes_in_runs(); }

  // Hands over all that this worker has done since the last collection.
  void surrender(Nursery& nursery, Vector<uintptr_t>& cards);

 private:
  static WorkerHeap& create(sched::Mutator& mutator);

  hd_cursor& cursor_of(size_t type_index, size_t size_class);
  bool refill(hd_cursor& cursor, const hd_type& type, size_t size_class, size_t run_bytes);
  bool open_run(hd_cursor& cursor, const Block& block, char* from, size_t run_bytes);
  Block* take_block(const hd_type& type, size_t size_class);
  void count_allocation(size_t bytes);
  void trim_allocator_after_peak();

  hd_mutator& inlined_;
  Vector<hd_cursor*> medium_rows_;  // By type index; null until the type has a medium object.
  Vector<hd_cursor*> open_cursors_;
  Vector<Block*> spare_blocks_;
  Nursery nursery_;
  size_t share_ = kNoShare;  // The index of the one that it last surrendered.
  CardLog cards_;
  int64_t unreported_bytes_ = 0;
  uint64_t handed_out_bytes_ = 0;
  size_t discarded_at_last_trim_ = large_objects::bytes_discarded();
};

}  // namespace heddle::gc
