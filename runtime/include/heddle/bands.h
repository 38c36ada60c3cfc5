/// Bands of priority levels, callbacks, and workers that the host drives. See docs/scheduling.md.
///
/// hd_options.bands splits the levels among workers: worker N runs the threads and callbacks of
/// band N, and no others. With strict priorities and no bands, all levels form band 0, which all
/// workers share. Under another policy these calls fail with HD_INVALID.
#ifndef HEDDLE_BANDS_H
#define HEDDLE_BANDS_H

#include "heddle/base.h"
#include "heddle/priority.h"

enum { HD_MAX_BANDS = 64 };

/// Bits of hd_band.flags.
enum {
  HD_BAND_HOST_DRIVEN = 1 << 0,  ///< Its worker runs only inside hd_band_run_pass.
};

/// Zero means the default.
typedef struct hd_band {
  size_t size;      ///< sizeof(hd_band)
  uint32_t lowest;  ///< Its levels, both included. Each level is in exactly one band.
  uint32_t highest;
  /// From 1 to 99: the real-time priority (SCHED_FIFO) of whichever OS thread holds its worker.
  uint32_t os_priority;
  uint32_t flags;

  /// The primitive that parks a host-driven worker: both functions, or neither for a futex. `park`
  /// sleeps until `unpark` or for `timeout` nanoseconds, which may be 0 or HD_FOREVER, and may
  /// return early. An `unpark` that comes first must end the next `park`. `unpark` is called on any
  /// thread, and in a signal handler if one posts; it must not call the runtime.
  void (*park)(void* context, int64_t timeout);
  void (*unpark)(void* context);
  void* context;
  int64_t park_resolution;  ///< Timeouts are rounded up to a multiple of this many nanoseconds.
  int64_t longest_park;     ///< Timeouts other than HD_FOREVER are cut down to this.
} hd_band;

typedef struct hd_band_status {
  size_t size;  ///< sizeof(hd_band_status), set by the caller.
  uint32_t lowest;
  uint32_t highest;
  uint32_t os_priority;   ///< The one in force: 0 if none was asked for, or the OS refused.
  int os_priority_error;  ///< The errno of that refusal, or 0.
  uint64_t parked;        ///< How many of its workers are in a park.
  uint64_t wakeups;       ///< How many parks have ended. A sleep in the poller is no park.
} hd_band_status;

/// The number of bands, or 0 under another policy.
///
/// Thread: any. Safepoint: no.
HD_API uint32_t hd_band_count(void);

/// Thread: any. Safepoint: no. Failure: HD_INVALID.
HD_API hd_status hd_band_get_status(uint32_t band, hd_band_status* status);

/// A function that is bound to a level. It is unbound when zeroed, and after a shutdown or in a
/// forked child. It must stay in place while it is bound.
typedef struct hd_callback {
  uint64_t opaque[10];
} hd_callback;

/// Binds a callback to a level. A band's callbacks run one at a time on a green service thread,
/// whenever a worker of the band chooses what to run and no ready thread is more urgent: the most
/// urgent first, and those of one level in the order in which they were bound. A callback preempts
/// nothing in its band, and nothing there preempts it. If it blocks, the band's threads go on, and
/// its other callbacks wait.
///
/// Thread: any. Safepoint: no. Ownership: `argument` does not keep a heap object alive.
/// Failure: HD_INVALID also if it is bound; HD_NO_MEMORY; HD_CLOSED during shutdown.
HD_API hd_status hd_callback_bind(hd_callback* callback, uint32_t level,
                                  void (*function)(void* argument), void* argument);

/// Has a callback run once. Posts that come before it starts make one run, which sees what the
/// posters wrote; a post while it runs makes another. With null it ends the park of the most urgent
/// worker that is parked, if there is one. It takes no lock, never waits and keeps errno.
///
/// Thread: any, or a signal handler. Safepoint: no. Failure: HD_INVALID also if it is not bound.
HD_API hd_status hd_callback_post(hd_callback* callback);

/// Unbinds a callback and drops a post that has not started. Unless the caller is that callback, it
/// then waits for the end of a run that is under way.
///
/// Thread: any. Safepoint: yes.
/// Failure: HD_INVALID also if it is not bound. HD_TIMED_OUT, HD_INTERRUPTED, HD_DEADLOCK: it is
///          unbound, but still running.
HD_API hd_status hd_callback_unbind(hd_callback* callback, hd_time deadline);

/// Makes one pass of a host-driven worker on the calling OS thread. It parks once, until there is
/// work or the earliest of `deadline`, the worker's timers and its deadline sources; with work at
/// hand the timeout is 0. It then fires the timers that are due, and gives out as many turns as
/// there are ready threads and posted callbacks. A turn lasts until the thread waits, yields or is
/// preempted. If work is left over or comes later, `unpark` is called. `turns` may be null.
///
/// Thread: host, one at a time for each band; a shutdown may begin meanwhile. Safepoint: yes.
/// Failure: HD_CLOSED if the runtime is stopped or shutting down, which needs no more passes;
///          HD_NO_MEMORY; HD_INVALID.
HD_API hd_status hd_band_run_pass(uint32_t band, hd_time deadline, uint64_t* turns);

/// When a host-driven worker next needs a pass: HD_NO_WAIT if it has work, HD_FOREVER if only an
/// `unpark` will tell. For a host that sleeps in its own loop, and makes passes with HD_NO_WAIT.
///
/// Thread: the one that drives the band. Safepoint: no. Failure: HD_INVALID.
HD_API hd_status hd_band_next_deadline(uint32_t band, hd_time* deadline);

/// Gives the time by which the host wants a pass to return, or HD_FOREVER. It is called before each
/// park, on the driving thread, and must not add or remove a source.
typedef hd_time (*hd_deadline_source)(void* context);

/// Adds a source to a host-driven band, or removes the one that has this function and context.
/// When a source's answer becomes earlier during a park, call `unpark` or post null.
///
/// Thread: the one that drives the band, or its callbacks. Safepoint: no.
/// Failure: HD_INVALID also if the source is there already, or is not there to be removed.
HD_API hd_status hd_band_add_deadline_source(uint32_t band, hd_deadline_source source,
                                             void* context);
HD_API hd_status hd_band_remove_deadline_source(uint32_t band, hd_deadline_source source,
                                                void* context);

/// What set a park's timeout. Of two with the same deadline, it is the one listed first.
typedef enum hd_park_bound {
  HD_BOUND_NONE = 0,    ///< Nothing: it could have lasted for ever, or there has been no park.
  HD_BOUND_WORK = 1,    ///< There was work at hand.
  HD_BOUND_CALLER = 2,  ///< The deadline of hd_band_run_pass.
  HD_BOUND_TIMER = 3,   ///< A green thread's sleep, timeout or alarm.
  HD_BOUND_SOURCE = 4,
} hd_park_bound;

typedef enum hd_park_rounding {
  HD_ROUNDED_NOT = 0,
  HD_ROUNDED_UP = 1,    ///< To hd_band.park_resolution, so that it does not end early.
  HD_ROUNDED_DOWN = 2,  ///< To hd_band.longest_park.
} hd_park_rounding;

typedef struct hd_park_report {
  size_t size;  ///< sizeof(hd_park_report), set by the caller.
  hd_park_bound bound;
  hd_park_rounding rounding;
  hd_time deadline;
  int64_t wanted;             ///< The nanoseconds that were left until `deadline`, or HD_FOREVER.
  int64_t timeout;            ///< What `park` was given.
  hd_deadline_source source;  ///< For HD_BOUND_SOURCE.
  void* source_context;
} hd_park_report;

/// Describes the latest park of a host-driven worker. Inside `park` that is the one under way.
///
/// Thread: the one that drives the band, or its callbacks. Safepoint: no. Failure: HD_INVALID.
HD_API hd_status hd_band_last_park(uint32_t band, hd_park_report* report);

#endif
