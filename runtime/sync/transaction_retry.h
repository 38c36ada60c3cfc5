// How a transaction that has retried waits for a write.
//
// It parks on one heap object, which has a watch in the list of every variable that it read. Only
// those variables and the thread's stack lead to that object, so the collector can tell when nobody
// is left to end the wait.
//
// Locks: hd_tvar::watch_lock, then the sleeper's latch.
#pragma once

#include "sched/thread.h"
#include "sync/transaction_log.h"

namespace heddle::sync {

// HD_OK once any variable that was read has another version. A safepoint.
hd_status wait_for_write(sched::Thread& self, std::span<const LogEntry> entries, hd_time deadline);

// After a write. The caller makes `woken` ready.
void wake_watchers(hd_tvar& tvar, sched::ThreadList& woken);

}  // namespace heddle::sync
