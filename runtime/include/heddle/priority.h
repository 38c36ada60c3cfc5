/// Strict priorities: levels, suspension and borrowing the executor. See docs/scheduling.md.
///
/// These need hd_options.policy to be HD_POLICY_PRIORITY. Under another, each fails with
/// HD_INVALID, as it does for a level out of range and for the handle of a host thread.
#ifndef HEDDLE_PRIORITY_H
#define HEDDLE_PRIORITY_H

#include "heddle/base.h"
#include "heddle/thread.h"

/// A higher level is more urgent. A thread starts at hd_thread_options.priority, or else at its
/// creator's own level; or at the default, if that is a host thread or a service thread.
enum { HD_LEVEL_LOWEST = 1, HD_LEVEL_DEFAULT = 128, HD_LEVEL_HIGHEST = 255 };

/// Whether strict priorities are in force.
///
/// Thread: any, even with the runtime stopped. Safepoint: no.
HD_API bool hd_priority_in_force(void);

/// Sets a thread's own level. One that is ready goes to the back of its new level. Whoever is no
/// longer among the most urgent is preempted at its next poll, the caller too.
///
/// Thread: any. Safepoint: no. Failure: HD_STALE, also if the thread has ended; HD_INVALID.
HD_API hd_status hd_priority_set(hd_thread thread, uint32_t level);

/// Gives a thread's own level, and the one that it runs at: the highest among its own and those of
/// the threads that wait, directly or not, for its mutexes or its end. Either may be null.
///
/// Thread: any. Safepoint: no. Failure: HD_STALE, also if the thread has ended; HD_INVALID.
HD_API hd_status hd_priority_get(hd_thread thread, uint32_t* own, uint32_t* effective);

/// A poll that only lets other threads and the collector in. It reports no interrupt and no stack
/// overflow, so a library can make it right after a wake-up, where it could not unwind. It works
/// under every policy.
///
/// Thread: green. Safepoint: yes.
HD_API void hd_priority_poll(void);

/// Sends the first thread of a level to its back. A thread that is running counts as the first, and
/// gives way at its next poll. If that is the caller, this is hd_yield.
///
/// Thread: any. Safepoint: yes. Failure: HD_INVALID.
HD_API hd_status hd_priority_rotate(uint32_t level);

/// Keeps a thread from running until it has been resumed as often as it was suspended. A wait that
/// it is in goes on and may end meanwhile, with a mutex or a value in hand; the call that waited
/// returns after the resume. Interrupts stay pending until then, but a shutdown resumes everyone.
///
/// A thread that is running on another worker stops at its next poll, and this waits for that until
/// `deadline`. A thread that suspends itself returns once it is resumed, whatever the deadline.
///
/// Thread: any. Safepoint: yes.
/// Failure: HD_TIMED_OUT if it is still running; the suspension counts all the same. HD_DEADLOCK if
///          the main thread suspended itself and nothing is left that could resume it. HD_CLOSED
///          during shutdown. HD_STALE, also if the thread has ended; HD_INVALID.
HD_API hd_status hd_suspend(hd_thread thread, hd_time deadline);

/// Undoes one hd_suspend. After the last, a thread that is not waiting goes to the back of its
/// level.
///
/// Thread: any. Safepoint: no. Failure: HD_INVALID also if it is not suspended; HD_STALE.
HD_API hd_status hd_resume(hd_thread thread);

/// How many times a thread has to be resumed. It is 0 for a stale handle, or under another policy.
///
/// Thread: any. Safepoint: no.
HD_API uint64_t hd_suspend_count(hd_thread thread);

/// Stops every green thread at its next poll, calls `function` on the caller's own stack, and lets
/// them go on: what an interrupt is to a kernel. `function` sees all that they wrote. It is on a
/// host thread, and may wake, spawn, suspend, resume and rotate; the most urgent thread runs when
/// it returns. It must not wait for a green thread. Foreign calls go on, but none returns
/// meanwhile. Borrowers take turns, and a call from inside `function` is a plain call. `result`
/// may be null.
///
/// Thread: host; not a signal handler. Safepoint: yes.
/// Failure: HD_TIMED_OUT if some thread reached no poll by `deadline`, and `function` was not
///          called; HD_NO_MEMORY; HD_INVALID also on a green thread.
HD_API hd_status hd_borrow_executor(hd_entry function, void* argument, hd_time deadline,
                                    void** result);

#endif
