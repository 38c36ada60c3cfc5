/// Fibers: extra stacks of one green thread, switched by hand.
///
/// Code on a fiber is the thread's code: it is preempted, blocks and is interrupted as usual. A
/// fiber is a heap object. Once it is suspended and unreachable, its stack is freed, not unwound.
#ifndef HEDDLE_FIBER_H
#define HEDDLE_FIBER_H

#include "heddle/base.h"

typedef struct hd_fiber hd_fiber;

/// Zero means the default.
typedef struct hd_fiber_options {
  size_t size;        ///< sizeof(hd_fiber_options)
  size_t stack_size;  ///< In bytes; rounded up.
  void* local;        ///< The first value of hd_local on this fiber.
} hd_fiber_options;

/// Creates a suspended fiber of the calling thread. The first switch to it calls `entry` with the
/// value passed. When `entry` returns, the fiber ends and its result is passed to the fiber named
/// by hd_fiber_set_successor; by default that is the one that last resumed it, or else the root.
///
/// Thread: green. Safepoint: yes. Ownership: the collector's. Failure: null if memory ran out.
HD_API hd_fiber* hd_fiber_create(const hd_fiber_options* options, hd_entry entry);

/// The fiber that is running. The thread's own stack counts as one, its root.
///
/// Thread: green. Safepoint: yes. Failure: null if memory ran out.
HD_API hd_fiber* hd_fiber_current(void);

/// Suspends the running fiber and passes `value` to `fiber`. It returns when some fiber switches
/// back, with what that one passed in `*received`, which may be null.
///
/// Thread: green. Safepoint: yes.
/// Failure: HD_STALE if `fiber` has ended; HD_INVALID if it is another thread's; HD_NO_MEMORY.
HD_API hd_status hd_fiber_transfer(hd_fiber* fiber, void* value, void** received);

/// hd_fiber_transfer that also makes the running fiber the successor of `fiber`.
HD_API hd_status hd_fiber_resume(hd_fiber* fiber, void* value, void** received);

/// hd_fiber_transfer to the running fiber's successor, which it then no longer has.
///
/// Failure: also HD_INVALID if there is none.
HD_API hd_status hd_fiber_yield(void* value, void** received);

/// Chooses where the running fiber goes when it yields or ends.
///
/// Thread: green. Safepoint: no. Failure: HD_INVALID if `successor` is another thread's.
HD_API hd_status hd_fiber_set_successor(hd_fiber* successor);

/// Whether the fiber's entry function has returned.
///
/// Thread: green. Safepoint: no.
HD_API bool hd_fiber_ended(const hd_fiber* fiber);

#endif
