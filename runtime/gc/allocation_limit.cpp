#include "gc/allocation_limit.h"

#include "heddle/limits.h"
#include "sched/current.h"
#include "sched/interrupt.h"
#include "sched/thread_table.h"

namespace heddle::gc::allocation_limit {
namespace {

using sched::AllocationBudget;
using sched::Thread;

WorkerHeap& own_heap() { return WorkerHeap::current("hd_set_allocation_limit"); }

// The grace starts at a slow path, so that it is exact however late the interrupt is taken.
uint64_t allowed_in_runs(const AllocationBudget& budget) {
  return budget.awaits_handler ? 0 : budget.remaining;
}

void restore_invariant(const AllocationBudget& budget, WorkerHeap& heap) {
  if (heap.bytes_in_runs() > allowed_in_runs(budget)) heap.cut_runs_short();
}

void charge(Thread& self, size_t external) {
  AllocationBudget& budget = self.extras->allocation;
  const uint64_t reading = own_heap().odometer();
  const uint64_t used = reading - std::exchange(budget.reading, reading) + external;
  budget.charged += used;
  budget.awaits_handler = budget.awaits_handler && (self.pending.load() & budget.reasons) != 0;
  if (budget.awaits_handler) return;
  if (used <= budget.remaining) {
    budget.remaining -= used;
    return;
  }
  ++budget.overruns;
  budget.remaining = budget.grace;
  budget.awaits_handler = true;
  sched::ThreadList nobody;  // By the invariant, the thread is not on its way into a wait.
  post_interrupt(self, budget.reasons, nobody);
}

}  // namespace

bool is_near(const Thread& self, const WorkerHeap& heap) {
  return allowed_in_runs(self.extras->allocation) < heap.bytes_in_runs() + WorkerHeap::kRunBytes;
}

void settle(Thread& self, size_t external) {
  charge(self, external);
  restore_invariant(self.extras->allocation, own_heap());
}

}  // namespace heddle::gc::allocation_limit

using namespace heddle;
using namespace heddle::gc::allocation_limit;

void sched::start_metering(Thread& self) {
  self.extras->allocation.reading = own_heap().odometer();
  restore_invariant(self.extras->allocation, own_heap());
}

void sched::stop_metering(Thread& self) { charge(self, 0); }

hd_status hd_set_allocation_limit(uint64_t budget, uint64_t grace, hd_interrupts reasons) {
  Thread& self = sched::green_thread(__func__);
  if (self.has(Thread::kMetered)) stop_metering(self);
  if (budget == HD_NO_ALLOCATION_LIMIT) {
    self.remove_flags(Thread::kMetered);
    return HD_OK;
  }
  if (const std::lock_guard held(self.lock); extras_of(self) == nullptr) return HD_NO_MEMORY;
  AllocationBudget& own = self.extras->allocation;
  own.remaining = budget;
  own.grace = grace;
  own.reasons = reasons;
  own.awaits_handler = false;
  self.add_flags(Thread::kMetered);
  start_metering(self);
  return HD_OK;
}

hd_allocation_limit hd_get_allocation_limit() {
  Thread& self = sched::green_thread(__func__);
  const bool limited = self.has(Thread::kMetered);
  if (limited) settle(self);
  const std::lock_guard held(self.lock);
  const AllocationBudget own =
      self.extras != nullptr ? self.extras->allocation : AllocationBudget{};
  return {limited ? own.remaining : HD_NO_ALLOCATION_LIMIT, own.grace, own.charged, own.overruns};
}
