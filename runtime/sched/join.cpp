// Waiting for the end of a thread, and giving up its handle.
#include "sched/dependence.h"
#include "sched/dispatch.h"
#include "sched/seeded.h"
#include "sched/wait.h"

namespace heddle::sched {
namespace {

RecordCache* record_cache(const Thread* self) {
  return self != nullptr && !self->has(Thread::kHost) ? &self->running_worker().records : nullptr;
}

WaitReason end_of(const Thread& target) {
  return {"the end of a thread", &target, WaitReason::Kind::kJoin};
}

// A thread that has not started runs at once in its joiner's place. A tree of threads then unfolds
// depth first, on a few warm stacks, however many it has.
Thread* claim_for_joiner(const Thread& self, Thread& target) {
  const bool may_hand_over =
      !self.has(Thread::kHost) && may_skip_looking_around(self.running_worker());
  return may_hand_over && claim_unstarted(target) ? &target : nullptr;
}

// Takes the target with its lock held, and releases the lock.
[[gnu::always_inline]] inline hd_status wait_as_joiner(Thread& self, Thread& target,
                                                       hd_time deadline) {
  const WaitReason reason = end_of(target);
  const hd_status refusal =
      &target == &self ? HD_DEADLOCK : reason_not_to_wait(self, reason, deadline);
  if (refusal != HD_OK) {
    target.lock.unlock();
    return refusal;
  }
  if (self.has(Thread::kUnderPolicy)) [[unlikely]]
    policy->note_join(self, target);
  target.joiners.push_back(self.waiter);
  arm(self, reason);
  Thread* successor = claim_for_joiner(self, target);
  target.lock.unlock();
  return park_listed(self, target.lock, deadline, successor);
}

[[gnu::noinline]] hd_status wait_unless_on_cycle(Thread& self, Thread& target) {
  const hd_thread handle = target.handle();
  target.lock.unlock();
  if (look_for_cycle(self, end_of(target)) != HD_OK) return HD_DEADLOCK;
  LockedThread again(handle);
  if (!again || again->life.load(std::memory_order_relaxed) != Thread::Life::kLive) return HD_OK;
  return wait_as_joiner(self, again.release(), HD_FOREVER);
}

// wait_as_joiner, within a JoinDependence.
[[gnu::always_inline]] inline hd_status wait_for_end(Thread& self, Thread& target,
                                                     hd_time deadline) {
  const bool looks =
      JoinDependence::may_close_cycle(target) && deadline == HD_FOREVER && &target != &self;
  const hd_status status =
      looks ? wait_unless_on_cycle(self, target) : wait_as_joiner(self, target, deadline);
  if (status != HD_OK && deadline == HD_FOREVER) [[unlikely]]
    note_broken_chain();
  return status;
}

}  // namespace
}  // namespace heddle::sched

using namespace heddle::sched;

hd_status hd_join(hd_thread thread, hd_time deadline, void** result) {
  switch_point();
  const PauseExclusion exclusion;
  Thread& self = calling_thread();
  const JoinDependence dependence(self, thread, deadline);
  for (;;) {
    LockedThread target(thread);
    if (!target) return HD_STALE;
    if (target->detached) return HD_INVALID;
    const Thread::Life life = target->life.load(std::memory_order_relaxed);
    if (life != Thread::Life::kLive) {
      if (result != nullptr) *result = target->roots.value;
      retire_and_unlock(target.release(), record_cache(&self));
      return life == Thread::Life::kEnded ? HD_OK : HD_NO_MEMORY;
    }
    const hd_status status = wait_for_end(self, target.release(), deadline);
    if (status != HD_OK) return status;
  }
}

hd_status hd_await(hd_thread thread, hd_time deadline) {
  switch_point();
  const PauseExclusion exclusion;
  Thread& self = calling_thread();
  const JoinDependence dependence(self, thread, deadline);
  LockedThread target(thread);
  if (!target || target->life.load(std::memory_order_relaxed) != Thread::Life::kLive) return HD_OK;
  return wait_for_end(self, target.release(), deadline);
}

hd_status hd_detach(hd_thread thread) {
  const PauseExclusion exclusion;
  LockedThread target(thread);
  if (!target) return HD_STALE;
  target->detached = true;
  if (target->life.load() != Thread::Life::kLive) {
    retire_and_unlock(target.release(), record_cache(running_thread()));
  }
  return HD_OK;
}
