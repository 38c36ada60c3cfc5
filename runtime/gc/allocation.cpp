// The slow path of allocation: it polls, collects when that is due, and handles running out.
#include "gc/allocation_limit.h"
#include "gc/collection.h"
#include "gc/pacer.h"
#include "gc/worker_heap.h"
#include "heddle/safepoint.h"
#include "sched/current.h"
#include "sched/settings.h"

namespace heddle::gc {
namespace {

// Rows are given out for the life of the process, since a type keeps its own across restarts.
constinit platform::Lock type_lock;
constinit uint32_t types_in_use = 0;

constexpr uint16_t kMayExceedLimit = sched::Thread::kMayExceedHeapLimit;

// What is wrong with a descriptor, or null.
const char* find_fault(const hd_type& type) {
  if (type.layout > HD_LAYOUT_CALLBACK) return "an unknown layout";
  if ((type.flags & ~uint64_t{HD_TYPE_NO_END_POINTERS}) != 0) return "an unknown flag";
  if (type.layout == HD_LAYOUT_ARRAY && type.element_words == 0) return "elements of no words";
  if (type.layout == HD_LAYOUT_CALLBACK && type.trace == nullptr) return "no trace callback";
  if (type.layout == HD_LAYOUT_TAGGED && (type.pointer_tag & ~type.tag_mask) != 0) {
    return "a pointer tag outside its tag mask";
  }
  return nullptr;
}

void assign_row(hd_type& type) {
  if (const char* fault = find_fault(type)) {
    platform::fatal("hd_alloc: the type %s has %s", name_of(type), fault);
  }
  const std::lock_guard guard(type_lock);
  if (__atomic_load_n(&type.first_cursor, __ATOMIC_RELAXED) != 0) return;
  if (++types_in_use == HD_MAX_TYPES) {
    platform::fatal("hd_alloc: more than %d types are in use", HD_MAX_TYPES - 1);
  }
  __atomic_store_n(&type.first_cursor, types_in_use * HD_CURSORS_PER_TYPE, __ATOMIC_RELAXED);
}

void* try_allocate(const hd_type& type, size_t size) {
  WorkerHeap& heap = WorkerHeap::current("hd_alloc");
  sched::Thread& self = *sched::running_thread();
  if (self.has(kMayExceedLimit) && pacer::within_limit(2 * pacer::heap_grace())) {
    self.remove_flags(kMayExceedLimit);
  }
  const bool metered = self.has(sched::Thread::kMetered);
  // Under stress or near a limit every allocation has to come here, to be counted.
  const bool single_slot =
      pacer::stress() != 0 || (metered && allocation_limit::is_near(self, heap));
  void* object =
      size > kMaxSlotSize
          ? heap.allocate_large(type, size)
          : heap.allocate_small(type, size_class_of(std::max<size_t>(size, 1)), single_slot);
  if (metered) allocation_limit::settle(self);
  return object;
}

// If the hook unwinds, the thread keeps its grace until the heap has room again.
bool should_try_again(size_t size) {
  const auto hook = sched::settings.on_out_of_memory;
  if (hook == nullptr) return false;
  sched::Thread& self = *sched::running_thread();
  self.add_flags(kMayExceedLimit);
  const bool again = hook(size);
  self.remove_flags(kMayExceedLimit);
  return again;
}

// The hook may unwind, so no caller holds anything with a destructor.
void* allocate_under_pressure(const hd_type& type, size_t size) {
  do {
    sweeper::finish();
    if (void* object = try_allocate(type, size)) return object;
    collection::collect(collection::Cause::kMajorRequest);
    sweeper::finish();
    if (void* object = try_allocate(type, size)) return object;
  } while (should_try_again(size));
  return nullptr;
}

// Whatever is due after its one collection, it goes on to allocate, so every thread advances.
[[gnu::noinline]] void* allocate_slowly(hd_type& type, size_t size) {
  sched::green_thread("hd_alloc");
  if (__atomic_load_n(&type.first_cursor, __ATOMIC_RELAXED) == 0) assign_row(type);
  sched::poll_in_runtime();
  if (pacer::stress_collection_due()) {
    collection::collect(collection::Cause::kStress);
  } else if (pacer::collection_due()) {
    collection::collect(collection::Cause::kPacing);
  }
  void* object = try_allocate(type, size);
  return object != nullptr ? object : allocate_under_pressure(type, size);
}

}  // namespace
}  // namespace heddle::gc

using namespace heddle;
using namespace heddle::gc;

void* hd_alloc(hd_type* type, size_t size) {
  if (size - 1 < HD_INLINE_ALLOC_MAX) {
    const size_t size_class = size_class_of(size);
    hd_mutator* mutator = nullptr;
    HD_TLS_LOAD(mutator, mutator);
    hd_cursor& cursor =
        mutator->cursors[__atomic_load_n(&type->first_cursor, __ATOMIC_RELAXED) + size_class];
    if (cursor.next != cursor.limit) {
      return std::exchange(cursor.next, cursor.next + slot_size_of(size_class));
    }
  }
  return allocate_slowly(*type, size);
}

uint64_t hd_gc_set_stress(uint64_t allocations) {
  sched::green_thread(__func__);
  uint64_t previous = 0;
  sched::pause([&] {
    previous = pacer::set_stress(allocations);
    WorkerHeap::for_each([](WorkerHeap& heap) { heap.retire_runs(); });
  });
  return previous;
}

void hd_gc_add_external(int64_t bytes) {
  pacer::add_external(bytes);
  sched::Thread* self = sched::running_thread();
  if (bytes <= 0 || self == nullptr) return;
  if (self->has(sched::Thread::kMetered)) allocation_limit::settle(*self, bytes);
  // This is no safepoint, and the rest of a run could hold a thousand more such objects.
  if (pacer::collection_due() || !pacer::within_limit(0)) {
    WorkerHeap::current("hd_gc_add_external").retire_runs();
  }
}
