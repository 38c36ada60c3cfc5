// Partial deadlocks: deciding, in a pause, that threads are stuck, and what then happens to them.
// The suspicion comes from a walk (dependence.h) or from the collector.
#pragma once

#include <span>

#include "heddle/deadlock.h"
#include "platform/allocator.h"
#include "platform/function_ref.h"
#include "sched/settings.h"
#include "sched/thread.h"

namespace heddle::sched {

inline bool reports_cycles() { return settings.deadlock != HD_DEADLOCKS_OFF; }
inline bool raises_in_stuck_threads() { return settings.deadlock == HD_DEADLOCKS_RAISE; }
inline bool reports_unreachable_threads() {
  return settings.deadlock == HD_DEADLOCKS_REPORT || raises_in_stuck_threads();
}

// For look_for_cycle, whose result this is. Of the threads that suspect one cycle at the same time,
// the first to get its pause reports it, and answers for all.
hd_status examine_suspected_cycle(Thread& self, const WaitReason& reason);
// On a green thread, for the host threads that have suspected one and cannot pause.
void examine_cycles_of_host_threads();

// The rest is called during a pause, unless it says otherwise.

// Whether a timer or an interrupt is going to end the thread's wait. A host thread's own deadline
// does not show.
bool wait_ends_by_itself(const Thread& thread);

// The objects of a wait that is going on.
inline SeveralObjects objects_of(const WaitReason& reason) {
  if (reason.kind == WaitReason::Kind::kSeveral) {
    return *static_cast<const SeveralObjects*>(reason.object);
  }
  return {&reason.object, reason.object != nullptr ? size_t{1} : 0};
}

// The cycles that `threads` are on or lead to, each starting with its lowest index. `next` gives
// the thread that one waits for, or null.
using Threads = platform::Vector<Thread*>;
platform::Vector<Threads> find_cycles(std::span<Thread* const> threads,
                                      FunctionRef<Thread*(Thread&)> next);

// What one pause has found.
class Finding {
 public:
  // One that has lasted since it was reported is not reported again.
  void add_cycle(const Threads& cycle);
  // Each of `stuck` waits on unreachable objects or for another of them.
  void add_unreachable(Threads stuck);

  // After the pause: reports it, and then lets go the threads that are to unwind. A safepoint.
  void announce();

 private:
  void end_wait_of(Thread& thread, hd_report_kind cause);

  hd_report* report_ = nullptr;
  ThreadList woken_;
};

// Implemented by `diag`. The second comes after the pause, frees the report and is a safepoint.
hd_report* capture_report(hd_report_kind kind, std::span<Thread* const> threads);
void deliver_report(hd_report* report);

}  // namespace heddle::sched
