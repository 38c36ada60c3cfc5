// The waits-for graph, and the look for a cycle that comes before each wait in it.
//
// A thread that is about to wait, with no deadline, for something that only one other thread can
// give declares that dependence. It then follows the holders, for as long as they have declared one
// too. Each thread stores its declaration, fences, and then reads the others', so whoever declares
// last on a cycle sees all of it. Coming back to itself is only a suspicion, which a pause confirms
// or dismisses (stuck.h): the walk must miss no cycle, but may see one too many.
//
// Invariants:
//   D1. While a thread has declared a dependence, it releases nothing and does not end.
//   D2. A declaration ends either because the holder let go, or after `note_broken_chain`.
//   D3. Dependence::lock is cleared under Thread::lock, so the object outlasts a look at it.
// A walk holds one Thread::lock at a time.
#pragma once

#include "platform/fence.h"
#include "sched/thread.h"

namespace heddle::sched {

// For a thread that has declared a dependence and holds no spin lock. HD_DEADLOCK if it has closed
// a cycle and is not to wait; otherwise HD_OK. A safepoint.
hd_status look_for_cycle(Thread& self, const WaitReason& reason);

// A thread is about to give up a dependence that was not met.
void note_broken_chain();

inline void begin_declaration(Dependence& dependence) {
  dependence.serial.store(dependence.serial.load(std::memory_order_relaxed) + 1,
                          std::memory_order_relaxed);
}

// Spans all the waits of one attempt to get a mutex, or anything else that has a holder.
class LockDependence {
 public:
  LockDependence(Thread& self, const WaitReason& reason) : self_(self), reason_(reason) {}
  LockDependence(const LockDependence&) = delete;
  ~LockDependence() {
    if (checked_wait_ != kNever) end();
  }

  // Before each wait, with no spin lock held. Returns what look_for_cycle does. A safepoint.
  hd_status check(hd_time deadline);

 private:
  static constexpr uint64_t kNever = 1;  // Not the serial number of any wait.

  void end();

  Thread& self_;
  const WaitReason& reason_;
  uint64_t checked_wait_ = kNever;
};

// Spans a join. It comes before the target is locked, which then serves as its fence.
class JoinDependence {
 public:
  JoinDependence(Thread& self, hd_thread target, hd_time deadline) : self_(self) {
    begin_declaration(self.dependence);
    self.dependence.joined.store(deadline == HD_FOREVER ? target : 0, std::memory_order_release);
  }
  JoinDependence(const JoinDependence&) = delete;
  ~JoinDependence() { self_.dependence.joined.store(0, std::memory_order_release); }

  // With the target's lock just taken: whether look_for_cycle could find one.
  static bool may_close_cycle(const Thread& target) {
    platform::fence_after_atomic_update();
    return target.dependence.declared();
  }

 private:
  Thread& self_;
};

}  // namespace heddle::sched
