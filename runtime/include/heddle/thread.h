/// Green threads: spawning, joining, sleeping, parking and interrupts.
///
/// Every call that waits returns HD_INTERRUPTED, without waiting or as soon as it can, while an
/// unmasked interrupt is pending; one that need not wait succeeds regardless. On the main thread it
/// returns HD_DEADLOCK as soon as no thread can run and nothing outstanding could wake one. It
/// returns HD_RELEASED if hd_release_wait ends its wait.
#ifndef HEDDLE_THREAD_H
#define HEDDLE_THREAD_H

#include "heddle/abi.h"
#include "heddle/base.h"

/// Names a thread; 0 names none. A handle goes stale when its thread has both ended and been joined
/// or detached. A stale handle is refused, and never reaches a newer thread.
typedef uint64_t hd_thread;

/// Bits of hd_thread_options.flags.
enum {
  HD_THREAD_DETACHED = 1 << 0,     ///< As if hd_detach followed at once.
  HD_THREAD_BOUND = 1 << 1,        ///< It has an OS thread to itself, for thread-local state.
  HD_THREAD_PINNED = 1 << 2,       ///< It runs only on `worker`, modulo the worker count.
  HD_THREAD_FLOAT_MODES = 1 << 3,  ///< Its floating-point modes are its own; others share defaults.
  HD_THREAD_SERVICE = 1 << 4,      ///< Housekeeping: left out of deadlock reports.
  HD_THREAD_SUSPENDED = 1 << 5,    ///< It starts suspended once; see hd_resume.
};

/// Zero means the default.
typedef struct hd_thread_options {
  size_t size;        ///< sizeof(hd_thread_options)
  size_t stack_size;  ///< In bytes; rounded up. Only the pages that are touched cost memory.
  uint32_t flags;
  uint32_t worker;
  void* local;  ///< The first value of hd_local.
  /// Its level, if not its creator's; see priority.h. Other policies than that one ignore it.
  uint64_t priority;
} hd_thread_options;

/// Starts a thread, which inherits the caller's interrupt mask. `*thread` is set before the new
/// thread can run. `argument`, and later the result, keep heap objects alive. `options` may be
/// null; a null `thread` detaches it.
///
/// Thread: any. Safepoint: no. Ownership: the caller joins or detaches the thread.
/// Failure: HD_NO_MEMORY; HD_CLOSED during shutdown; HD_INVALID for a stack size out of range.
HD_API hd_status hd_spawn(const hd_thread_options* options, hd_entry entry, void* argument,
                          hd_thread* thread);

/// Waits for a thread's end, gives its result (`result` may be null) and makes its handle stale.
///
/// Thread: any. Safepoint: yes.
/// Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK (also for the caller's own handle), after
///          which it can be joined again; HD_STALE; HD_INVALID if it is detached; HD_NO_MEMORY if
///          no stack could be found for it, so that it never ran.
HD_API hd_status hd_join(hd_thread thread, hd_time deadline, void** result);

/// Waits for a thread's end and leaves its handle as it is. Any number of threads may wait, also
/// for a detached one. A stale handle counts as ended.
///
/// Thread: any. Safepoint: yes. Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK.
HD_API hd_status hd_await(hd_thread thread, hd_time deadline);

/// Gives up the right to join a thread: its handle goes stale when it ends.
///
/// Thread: any. Safepoint: no. Failure: HD_STALE.
HD_API hd_status hd_detach(hd_thread thread);

/// The caller's handle. A host thread gets one too, good for hd_unpark and hd_interrupt.
///
/// Thread: any. Safepoint: no.
HD_API hd_thread hd_self(void);

/// Lets other threads run.
///
/// Thread: green. Safepoint: yes.
HD_API void hd_yield(void);

/// Waits until `deadline`, and then returns HD_OK. HD_FOREVER holds no wake token.
///
/// Thread: any. Safepoint: yes. Failure: HD_INTERRUPTED, HD_DEADLOCK.
HD_API hd_status hd_sleep_until(hd_time deadline);

/// Waits for the caller's permit and consumes it, for building other primitives. A permit given
/// earlier is kept, but they do not add up. `what` (a static string, such as "a semaphore", or
/// null) and `object` describe the wait in reports.
///
/// Thread: any. Safepoint: yes. Failure: HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK.
HD_API hd_status hd_park(hd_time deadline, const char* what, const void* object);

/// Gives a thread its permit. What the caller wrote before is visible after the hd_park it ends.
///
/// Thread: any. Safepoint: no. Failure: HD_STALE.
HD_API hd_status hd_unpark(hd_thread thread);

typedef enum hd_thread_state {
  HD_THREAD_RUNNABLE = 0,  ///< Running, or waiting only for a worker.
  HD_THREAD_WAITING = 1,
  HD_THREAD_FOREIGN = 2,  ///< Inside hd_foreign_call.
  HD_THREAD_ENDED = 3,    ///< Also the answer for a stale handle.
} hd_thread_state;

/// What a thread was doing a moment ago.
///
/// Thread: any. Safepoint: no.
HD_API hd_thread_state hd_thread_get_state(hd_thread thread);

/// Names a thread for reports. A null `name` removes the name.
///
/// Thread: any. Safepoint: no. Ownership: `name` is copied. Failure: HD_STALE, HD_NO_MEMORY.
HD_API hd_status hd_thread_set_name(hd_thread thread, const char* name);

/// A set of reasons to interrupt a thread. The low 24 bits mean what the language says.
typedef uint32_t hd_interrupts;
#define HD_INTERRUPT_SHUTDOWN ((hd_interrupts)1 << 31)
#define HD_INTERRUPT_ALL ((hd_interrupts)UINT32_MAX)

/// Adds `reasons` to a thread's pending interrupts. Unless they are masked, its wait ends with
/// HD_INTERRUPTED, or its next poll calls the language's handler, also if it has not started yet.
/// What the caller wrote before is visible after the hd_interrupt_take that returns them.
///
/// Thread: any. Safepoint: no. Failure: HD_STALE, also if the thread has ended.
HD_API hd_status hd_interrupt(hd_thread thread, hd_interrupts reasons);

/// Sets the caller's one alarm, replacing any earlier one: at `deadline` it is interrupted with
/// `reasons`. HD_FOREVER cancels it, as does the thread's end. It holds a wake token while it is
/// set.
///
/// Thread: green. Safepoint: no. Failure: HD_NO_MEMORY.
HD_API hd_status hd_interrupt_at(hd_time deadline, hd_interrupts reasons);

/// Clears and returns those of the caller's pending interrupts, masked or not, that are in `which`.
///
/// Thread: any. Safepoint: no.
HD_API hd_interrupts hd_interrupt_take(hd_interrupts which);

/// The caller's pending interrupts that are not masked.
///
/// Thread: any. Safepoint: no.
HD_API hd_interrupts hd_interrupt_pending(void);

/// Replaces the caller's mask and returns the old one. A masked interrupt stays pending, unnoticed.
///
/// Thread: any. Safepoint: no.
HD_API hd_interrupts hd_interrupt_mask(hd_interrupts mask);

/// Reads and writes the language's slot, which keeps a heap object alive. A thread has one, and so
/// has each fiber: these reach the one of the stack that is running.
///
/// Thread: green. Safepoint: no.
HD_INLINE void* hd_local(void) {
  hd_thread_head* thread;
  HD_TLS_LOAD(thread, thread);
  return thread->local;
}
HD_INLINE void hd_set_local(void* value) {
  hd_thread_head* thread;
  HD_TLS_LOAD(thread, thread);
  thread->local = value;
}

/// The bounds of the stack that is running, for a language that walks its own frames.
///
/// Thread: green. Safepoint: no.
HD_API void hd_stack_bounds(void** low, void** high);

#endif
