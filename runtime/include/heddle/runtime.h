/// Starting and stopping the runtime, and crossing between the host's threads and green ones.
#ifndef HEDDLE_RUNTIME_H
#define HEDDLE_RUNTIME_H

#include "heddle/base.h"
#include "heddle/thread.h"

/// Bits of hd_options.flags.
enum {
  HD_IGNORE_ENVIRONMENT = 1 << 0,  ///< HEDDLE_* variables do not override these options.
  HD_NO_MIGRATION = 1 << 1,        ///< A thread stays on the worker that first ran it.
  HD_NO_DEADLOCK_CHECK = 1 << 2,   ///< The main thread is never told of a total deadlock.
  HD_NO_FAULT_HANDLER = 1 << 3,    ///< Install no SIGSEGV handler to explain a stack overflow.
  HD_SEEDED = 1 << 4,              ///< Run under hd_options.seed, even if that is 0.
  /// No thread uses data on another's stack. The search for unreachable threads then ignores
  /// pointers into stacks, which may be stale, and so misses fewer.
  HD_PRIVATE_STACKS = 1 << 5,
};

/// hd_options.gc_sweepers for "no background thread": only allocating workers sweep.
#define HD_NO_SWEEPERS UINT64_MAX

struct hd_band;

/// Zero means the default. docs/configuration.md gives each range, default and HEDDLE_* variable.
typedef struct hd_options {
  size_t size;  ///< sizeof(hd_options)
  uint64_t flags;
  uint64_t workers;
  uint64_t slice_us;
  uint64_t stack_size;  ///< In bytes, for threads and fibers that ask for no other size.
  uint64_t gc_markers;
  uint64_t gc_sweepers;
  uint64_t gc_stress;          ///< Collect every so many allocations.
  uint64_t gc_verify;          ///< 1: poison freed memory and check the heap at each collection.
  uint64_t heap_max;           ///< In bytes.
  uint64_t poller;             ///< An hd_poller.
  uint64_t interrupt_signal;   ///< The signal that breaks an interruptible foreign call.
  uint64_t shutdown_grace_us;  ///< How long hd_run lets other threads unwind.
  /// Called on the allocating green thread when an allocation fails even after a full collection.
  /// It may unwind, or return true to try again, or false to make the allocation return null.
  /// If it unwinds, that thread may pass heap_max by an eighth, at most 1 MB, to handle the error.
  bool (*on_out_of_memory)(size_t size);
  /// Called in place of printing a fatal error. The process aborts if it returns.
  void (*on_fatal_error)(const char* message);
  uint64_t stack_headroom;  ///< In bytes: what every stack should keep free. See limits.h.
  /// Called in place of printing a line when a stack has a new low under its declared headroom. It
  /// runs inside a poll of that thread, with 32 KB of stack, and must neither block nor unwind.
  void (*on_low_headroom)(hd_thread thread, size_t headroom);
  const char* trace;  ///< The file to write a trace to. It need last only until the start is over.
  uint64_t stats;     ///< 1: keep histograms, and print statistics on stderr at the end.
  uint64_t seed;      ///< Unless 0, or with HD_SEEDED: makes the run repeatable. See seed.h.
  uint64_t deadlock;  ///< An hd_deadlock_mode; see deadlock.h.
  uint64_t policy;    ///< An hd_policy.
  uint64_t yield_polls;  ///< Under strict priorities: a thread yields at every so many polls.
  /// An array of `band_count`, which need last only until the start is over. Bands imply strict
  /// priorities and one worker each; see bands.h.
  const struct hd_band* bands;
  uint64_t band_count;
} hd_options;

/// Values of hd_options.policy.
typedef enum hd_policy {
  HD_POLICY_DEFAULT = 0,
  HD_POLICY_FAIR = 1,      ///< Time slices and work stealing.
  HD_POLICY_PRIORITY = 2,  ///< Strict priorities; see priority.h.
} hd_policy;

/// Values of hd_options.poller.
typedef enum hd_poller { HD_POLLER_DEFAULT = 0, HD_POLLER_EPOLL = 1, HD_POLLER_POLL = 2 } hd_poller;

/// Starts the runtime, runs `entry` as its main thread, and shuts it down, waiting for foreign
/// calls. The calling OS thread serves as a worker meanwhile. `options` and `result` may be null.
///
/// Thread: host, with the runtime stopped. Safepoint: no.
/// Failure: those of hd_start.
HD_API hd_status hd_run(const hd_options* options, hd_entry entry, void* argument, void** result);

/// Starts the runtime. It creates no OS thread yet. `options` may be null.
///
/// Thread: host, with the runtime stopped. Safepoint: no.
/// Failure: HD_INVALID if it is started already, or an option or HEDDLE_* variable is out of
///          range; HD_NO_MEMORY. hd_start_error says which.
HD_API hd_status hd_start(const hd_options* options);

/// One line on why the last hd_start or hd_run failed.
///
/// Thread: the one whose call failed. Safepoint: no. Ownership: valid until the next start.
HD_API const char* hd_start_error(void);

/// Runs `entry` as a green thread bound to the calling OS thread, and waits for its end. Calls
/// nest through hd_foreign_call. Unless hd_run started the runtime, the oldest thread that is
/// inside hd_enter is the main thread. `options` and `result` may be null.
///
/// Thread: host. Safepoint: yes.
/// Failure: HD_CLOSED if the runtime is stopped, or was shut down before the thread ended;
///          HD_INTERRUPTED if `entry` returned with an unmasked interrupt pending (`*result` is
///          set); HD_NO_MEMORY.
HD_API hd_status hd_enter(const hd_thread_options* options, hd_entry entry, void* argument,
                          void** result);

/// Bits of hd_shutdown's flags.
enum {
  HD_SHUTDOWN_WAIT_FOREIGN = 1 << 0,  ///< Wait past the deadline for foreign calls to return.
};

/// Sends HD_INTERRUPT_SHUTDOWN to every thread and lets them unwind until `deadline`. It then drops
/// those that remain at their next safepoint, frees the heap and everything else, and restores the
/// signal handlers. The runtime can be started again. A foreign call that is not waited for never
/// returns to its caller; its OS thread and stack are kept, and it must not use the heap or call
/// anything but hd_enter, which refuses it.
///
/// Thread: host, outside any foreign call, after hd_start. Other host threads may be inside
///         hd_enter, but in no other call. Safepoint: no.
/// Failure: HD_TIMED_OUT if threads had to be dropped; the runtime is stopped all the same.
///          HD_INVALID if hd_start did not start it.
HD_API hd_status hd_shutdown(hd_time deadline, uint32_t flags);

/// Bits of hd_foreign_call's flags.
enum {
  /// The call will probably block: give up the worker now rather than when the monitor notices.
  HD_FOREIGN_BLOCKS = 1 << 0,
  /// An unmasked interrupt makes the call's system calls fail with EINTR, by sending
  /// hd_options.interrupt_signal until the call returns.
  HD_FOREIGN_INTERRUPTIBLE = 1 << 1,
};

/// Calls `function`, which may block or run long without polling, on the caller's stack and OS
/// thread. Other threads and the collector go on meanwhile. Inside it the caller is a host thread:
/// it may use heap objects that its own callers keep alive, but not allocate or store pointers in
/// them. errno is as `function` left it.
///
/// Thread: any; on a host thread it is a plain call. Safepoint: yes.
HD_API void* hd_foreign_call(hd_entry function, void* argument, uint32_t flags);

/// The number of workers, which is how many green threads run at once.
///
/// Thread: any. Safepoint: no.
HD_API uint32_t hd_worker_count(void);

/// Changes the number of workers. A surplus worker retires at its thread's next safepoint.
///
/// Thread: any. Safepoint: no.
/// Failure: HD_NO_MEMORY; HD_INVALID if out of range, with bands, or for all but 1 under a seed.
HD_API hd_status hd_set_worker_count(uint32_t count);

/// The index of the worker that runs the caller.
///
/// Thread: green. Safepoint: no.
HD_API uint32_t hd_current_worker(void);

/// Declares that something outside the runtime, such as a host thread, may still wake a green
/// thread. While any token is held there is no total deadlock. Release a token after the wake-up.
///
/// Thread: any. Safepoint: no.
HD_API void hd_wake_token_acquire(void);
HD_API void hd_wake_token_release(void);

/// Forks the process. The child (`*pid` is 0) has only the calling thread, as its main thread, with
/// a scheduler, poller and collector of its own. There the other threads have ended, and their
/// mutexes are free. When the child's main thread ends, the process exits with status 0.
///
/// Thread: green. Safepoint: yes. Failure: HD_SYSTEM_ERROR; always so with the os_thread back end.
HD_API hd_status hd_fork(int* pid);

#endif
