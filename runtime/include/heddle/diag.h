/// Backtraces and reports on threads.
#ifndef HEDDLE_DIAG_H
#define HEDDLE_DIAG_H

#include "heddle/base.h"
#include "heddle/fiber.h"
#include "heddle/thread.h"

/// Fills `frames` with up to `capacity` return addresses of a thread, innermost first, and returns
/// how many. Another thread than the caller is held still meanwhile. One that has not started or
/// has ended has none.
///
/// Thread: green. Safepoint: yes.
HD_API size_t hd_backtrace(hd_thread thread, void** frames, size_t capacity);

/// hd_backtrace for a suspended fiber of any thread. One that is running has none.
///
/// Thread: green. Safepoint: yes.
HD_API size_t hd_fiber_backtrace(const hd_fiber* fiber, void** frames, size_t capacity);

/// Describes every thread, what it waits for and where; a crowd that waits in the same place is
/// described once. Right after a wait has returned HD_DEADLOCK, this is the deadlock's report, and
/// the caller's line names that wait. hd_report_create gives the same as data.
///
/// Thread: green. Safepoint: yes. Ownership: the caller passes the text to free().
/// Failure: null if memory ran out.
HD_API char* hd_thread_report(void);

#endif
