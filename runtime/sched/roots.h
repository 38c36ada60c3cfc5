// Tracks the threads whose roots may have changed since the last collection, so that a minor one
// can skip all the others.
#pragma once

#include "sched/worker.h"

namespace heddle::sched {

// For a thread that runs, is spawned or is sent a message. It is listed at most once.
inline void note_roots_changed(Worker& worker, Thread& thread) {
  if (thread.changed.load(std::memory_order_relaxed)) [[likely]]
    return;
  if (!thread.changed.exchange(true, std::memory_order_relaxed)) {
    thread.next_changed = std::exchange(worker.changed_threads, &thread);
  }
}

// Under a PauseExclusion.
void note_roots_changed_by_host(Thread& thread);

inline void note_roots_changed_by(const Thread& caller, Thread& thread) {
  if (caller.has(Thread::kHost)) {
    note_roots_changed_by_host(thread);
  } else {
    note_roots_changed(caller.running_worker(), thread);
  }
}

// At shutdown.
void forget_changed_threads();

}  // namespace heddle::sched
