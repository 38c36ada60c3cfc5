// Allocation limits: a budget for one thread, although runs belong to workers.
//
// Each worker's heap has an odometer. A limited thread reads it on getting a worker, and is charged
// the difference on leaving it and on each slow path. No other thread pays anything for this.
//
// Invariant, while a limited thread runs: its worker's runs hold no more than it may still
// allocate. So the allocation that overruns the budget always takes the slow path.
#pragma once

#include "gc/worker_heap.h"
#include "sched/thread.h"

namespace heddle::gc::allocation_limit {

// Both take the running thread, which is limited.

// Whether its next run must be a single slot.
bool is_near(const sched::Thread& self, const WorkerHeap& heap);
// Charges what it has allocated and `external` bytes more, and interrupts it on an overrun.
void settle(sched::Thread& self, size_t external = 0);

}  // namespace heddle::gc::allocation_limit
