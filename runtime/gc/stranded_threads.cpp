#include "gc/stranded_threads.h"

#include <algorithm>

#include "gc/address_map.h"
#include "gc/ephemerons.h"
#include "gc/mark_team.h"
#include "sched/deadlock.h"
#include "sched/spark_pool.h"
#include "sched/wait.h"
#include "sched/worker.h"

namespace heddle::gc {
namespace {

using sched::Thread;

const char* top_of_stack(const Thread* thread) { return thread->stack.high - 1; }

}  // namespace

// A spark that has yet to run is no root, but may wake any thread.
bool StrandedThreads::are_sought() {
  return sched::reports_unreachable_threads() && !sched::host_holds_wake_token() &&
         !sched::workers.closing.load() && !sched::sparks_are_on_offer();
}

bool StrandedThreads::may_share_stacks() {
  return (sched::settings.flags & HD_PRIVATE_STACKS) == 0;
}

StrandedThreads::StrandedThreads(sched::Threads& roots, State unmarked) : unmarked_(unmarked) {
  std::erase_if(roots, [&](Thread* thread) {
    if (!withhold(*thread)) return false;
    withheld_.push_back(thread);
    still_withheld_.insert(thread);
    return true;
  });
  if (!may_share_stacks()) return;
  by_stack_ = withheld_;
  std::ranges::sort(by_stack_, {}, top_of_stack);
  for (Thread* thread : by_stack_) waiters_.emplace(top_of_stack(thread), thread);
}

bool StrandedThreads::withhold(Thread& thread) {
  if (thread.has(Thread::kHost | HD_THREAD_SERVICE) || !is_waiting(thread) ||
      wait_ends_by_itself(thread)) {
    return false;
  }
  // Pointers into the stacks of its other fibers would go unnoticed.
  if (may_share_stacks() && thread.roots.root_fiber != nullptr) return false;
  if (const Thread* holder = holder_of(thread.reason)) {
    waiters_.emplace(holder, &thread);
    return true;
  }
  const sched::SeveralObjects objects = objects_of(thread.reason);
  for (size_t i = 0; i < objects.count; ++i) {
    if (!address_map::find(objects[i]).is(unmarked_)) return false;
  }
  for (size_t i = 0; i < objects.count; ++i) {
    const Slot object = address_map::find(objects[i]);
    *object.state |= kAwaited;
    waiters_.emplace(object.start, &thread);
  }
  return objects.count != 0;
}

void StrandedThreads::give_back_waiters_of(const void* awaited) {
  for (Vector<const void*> pending{awaited}; !pending.empty();) {
    const auto [first, last] = waiters_.equal_range(pending.back());
    pending.pop_back();
    for (auto waiter = first; waiter != last; ++waiter) {
      if (still_withheld_.erase(waiter->second) == 0) continue;
      mark_team::leader().trace_thread(*waiter->second);
      pending.push_back(waiter->second);
    }
    waiters_.erase(first, last);
  }
}

const void* StrandedThreads::key_of(const char* pointer) const {
  const auto owner = std::ranges::lower_bound(by_stack_, pointer, {}, top_of_stack);
  const bool is_inside = owner != by_stack_.end() && pointer >= (*owner)->context.stack_pointer();
  return is_inside ? top_of_stack(*owner) : pointer;
}

sched::Threads StrandedThreads::find() {
  for (const Thread* thread : withheld_) {
    const Thread* holder = holder_of(thread->reason);
    if (holder != nullptr && !still_withheld_.contains(holder)) give_back_waiters_of(holder);
  }
  ephemerons::mark_values(unmarked_, [&](char* object) { give_back_waiters_of(key_of(object)); });

  std::erase_if(withheld_, [&](const Thread* each) { return !still_withheld_.contains(each); });
  mark_team::mark(withheld_.size(),
                  [&](Marker& marker, size_t index) { marker.trace_thread(*withheld_[index]); });
  while (mark_team::take_awaited_object() != nullptr) {
  }
  return std::move(withheld_);
}

}  // namespace heddle::gc
