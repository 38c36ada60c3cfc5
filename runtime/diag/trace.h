// The trace, as events of Chrome's JSON format. docs/debugging.md describes them.
//
// Each worker fills a buffer of its own, and the collector's threads share one. A buffer is written
// out when it is full or old, and before its worker rests.
//
// Lock order: a buffer's lock, then a thread's or the file's.
#pragma once

#include "sched/observer.h"

namespace heddle::diag::trace {

// How the thread of a slice came to be runnable.
struct Readiness {
  static constexpr uint16_t kNobody = UINT16_MAX;

  hd_time at = 0;            // 0 if unknown.
  uint16_t waker = kNobody;  // The worker whose thread spawned or woke it.
  bool spawned = false;
};

// Returns 0 or an errno.
int start(const char* path);
bool started();
// In a forked child, whose one thread is `self`.
void restart_after_fork(sched::Thread& self);
// Once nobody reports any more.
void stop();

// These do nothing unless it is started.
void begin_slice(uint32_t worker, sched::Thread& thread, hd_time now, Readiness readiness);
void end_slice(uint32_t worker, hd_time now, const char* reason, const char* waits_for = nullptr);
void rename(hd_thread thread);
void add_steal(uint32_t thief, uint32_t victim);
void add_phase(sched::observer::Phase phase, uint32_t marker, hd_time start, hd_time end);
void flush_before_rest(uint32_t worker);

// A caller that is `dying` may hold any lock itself, so it passes over those that stay taken.
enum class Caller : uint8_t { kOrderly, kDying };

// Writes every buffer, and what there is so far of the slices that are running.
void flush(Caller caller);
// Flushes and closes the file. Later events are dropped.
void finish(Caller caller);

}  // namespace heddle::diag::trace
