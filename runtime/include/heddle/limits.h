/// Limits on one thread: how much it may allocate, and how much of its stack must stay free.
#ifndef HEDDLE_LIMITS_H
#define HEDDLE_LIMITS_H

#include "heddle/base.h"
#include "heddle/thread.h"

#define HD_NO_ALLOCATION_LIMIT UINT64_MAX

/// Lets the caller allocate `budget` bytes from now on, whether or not they stay alive. Objects
/// count with the size of their slot, and so do bytes that the caller gives to hd_gc_add_external.
/// The allocation that overruns the budget succeeds, and interrupts the caller with `reasons`. From
/// when it takes that interrupt it has a new budget of `grace` bytes, and so on after each overrun.
/// The limit covers the thread's fibers, but not the threads that it spawns.
/// HD_NO_ALLOCATION_LIMIT lifts it.
///
/// Thread: green. Safepoint: no. Failure: HD_NO_MEMORY.
HD_API hd_status hd_set_allocation_limit(uint64_t budget, uint64_t grace, hd_interrupts reasons);

typedef struct hd_allocation_limit {
  uint64_t remaining;  ///< Of the budget or the grace; HD_NO_ALLOCATION_LIMIT if there is none.
  uint64_t grace;
  uint64_t charged;   ///< Bytes allocated under any limit since the thread started.
  uint64_t overruns;  ///< Likewise.
} hd_allocation_limit;

/// The caller's limit, exact to the last allocation.
///
/// Thread: green. Safepoint: no.
HD_API hd_allocation_limit hd_get_allocation_limit(void);

/// The bytes left on the running stack before a poll reports an overflow.
///
/// Thread: green. Safepoint: no.
HD_API size_t hd_stack_headroom(void);

/// Declares the least headroom that the running stack should keep, in place of
/// hd_options.stack_headroom; 0 declares none. A poll that finds less reports it, and so does each
/// that finds a new low, counted in whole kilobytes. See hd_options.on_low_headroom.
///
/// Thread: green. Safepoint: no.
HD_API void hd_set_stack_headroom(size_t minimum);

#endif
