/// Polls. The `heddle-safepoints` pass places them; code built without it calls hd_poll by hand,
/// on every loop that may run long and on entry to every function that may recurse.
#ifndef HEDDLE_SAFEPOINT_H
#define HEDDLE_SAFEPOINT_H

#include "heddle/abi.h"
#include "heddle/base.h"

/// Why a poll calls the language's handler.
typedef enum hd_poll_event {
  /// An unmasked interrupt is pending. The handler takes it or masks it.
  HD_POLL_INTERRUPT = 1,
  /// The stack is used up but for its reserve, on which the handler runs. It must not return.
  HD_POLL_STACK_OVERFLOW = 2,
  /// Only on a thread that has called hd_atomically, about once a slice. If the running fiber is in
  /// a transaction, the handler may ask hd_transaction_check whether to leave it.
  HD_POLL_TRANSACTION = 3,
} hd_poll_event;

/// Runs on the polling thread as ordinary code: it may allocate, block, or unwind through the poll.
typedef void (*hd_poll_handler)(hd_poll_event event);

/// Makes the pass leave a function without polls.
#if defined(__clang__)
#define HD_NO_SAFEPOINTS __attribute__((annotate("heddle-no-safepoints")))
#else
#define HD_NO_SAFEPOINTS
#endif

/// The slow path of a poll: stops for the collector, yields at the end of a slice, and reports
/// events to `handler`. With a null handler, interrupts wait for a blocking call and stack overflow
/// is a fatal error. It preserves errno's value.
///
/// Thread: any; on a host thread it does nothing. Safepoint: yes.
HD_API void hd_poll_slow(hd_poll_handler handler);

/// Polls: a load and a branch that is rarely taken. See hd_poll_slow.
///
/// Thread: any; on a host thread it does nothing. Safepoint: yes.
HD_INLINE void hd_poll(hd_poll_handler handler) {
  uintptr_t limit;
  uintptr_t stack_pointer;
  HD_TLS_LOAD(limit, stack_limit);
  HD_STACK_POINTER(stack_pointer);
  if (__builtin_expect(stack_pointer < limit, 0)) hd_poll_slow(handler);
}

/// A poll that also reports a stack overflow unless `bytes` more of stack are left. Call it before
/// making a frame of over 4 KB, which could otherwise jump the reserve; the pass does.
///
/// Thread: any; on a host thread it does nothing. Safepoint: yes.
HD_API void hd_stack_check(hd_poll_handler handler, size_t bytes);

/// Keeps the object that `pointer` points into alive up to here. An optimiser may otherwise hold
/// only an address outside the object across a safepoint. The pass does this by itself.
///
/// Thread: any. Safepoint: no.
HD_INLINE void hd_keep_alive(const void* pointer) { __asm__ volatile("" : : "g"(pointer)); }

/// The address of errno on the OS thread that is running now. Its value travels with a green
/// thread, but a compiler reuses its address; without the pass, write HD_ERRNO for `errno`.
///
/// Thread: any. Safepoint: no. Ownership: valid until the next safepoint.
HD_API int* hd_errno_location(void);
#define HD_ERRNO (*hd_errno_location())

/// Brackets a region, such as one that holds a pthread mutex, in which polls neither switch threads
/// nor call the handler for interrupts. Collections still run in it. Regions nest. Blocking inside
/// one is a fatal error.
///
/// Thread: any; on a host thread they do nothing. Safepoint: no.
HD_API void hd_preemption_disable(void);
HD_API void hd_preemption_enable(void);

#endif
