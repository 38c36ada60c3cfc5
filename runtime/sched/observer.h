// The facts that the scheduler and the collector report for traces and statistics. `diag`
// implements the functions, and they are called only while observer::active(): that test is all
// they cost.
//
// None of them is a safepoint, changes errno or reads the scheduler's clock, so an observer never
// changes a seeded schedule. Only `woke` may be called with a lock held.
#pragma once

#include <atomic>
#include <cstdint>

#include "heddle/thread.h"

namespace heddle::sched {

struct Thread;
struct Worker;

namespace observer {

[[gnu::visibility("hidden")]] alignas(64) inline constinit std::atomic<bool> switched_on{false};

inline bool active() { return __builtin_expect(switched_on.load(std::memory_order_relaxed), 0); }

// The caller has created `thread`, or ended its wait, and has not queued it yet.
[[gnu::cold]] void spawned(const Thread& thread);
[[gnu::cold]] void woke(const Thread& thread);
// A switch is complete, and nothing has been done about the departed thread yet.
[[gnu::cold]] void switched(const Worker& worker);
// A foreign call has lost its worker; or it is over, and its thread has got another.
[[gnu::cold]] void taken_from_foreign_call(const Worker& worker);
[[gnu::cold]] void back_from_foreign_call(const Worker& worker, Thread& thread);
[[gnu::cold]] void stole(const Worker& thief, const Worker& victim);
[[gnu::cold]] void about_to_rest(const Worker& worker);
[[gnu::cold]] void renamed(hd_thread thread);

enum class Phase : uint8_t {
  kPause,
  kStopping,  // From the request for a pause until every worker is at a safepoint.
  kMinorCollection,
  kMajorStep,  // A minor collection that also advances a major cycle.
  kMajorCollection,
  kMark,
  kWeakReferences,
  kVerify,
  kMarkerWork,  // One marker's share of a parallel trace.
  kSweep,       // One batch.
};

// Real time, whatever the scheduler's clock says. Never 0.
hd_time clock();
[[gnu::cold]] void finished(Phase phase, uint32_t marker, hd_time start);

// Reports a phase that lasts as long as this object.
class Span {
 public:
  explicit Span(Phase phase, uint32_t marker = 0)
      : start_(active() ? clock() : 0), marker_(marker), phase_(phase) {}
  Span(const Span&) = delete;
  ~Span() {
    if (start_ != 0) finished(phase_, marker_, start_);
  }

  void turned_out_to_be(Phase phase) { phase_ = phase; }

 private:
  hd_time start_;
  uint32_t marker_;
  Phase phase_;
};

}  // namespace observer
}  // namespace heddle::sched
