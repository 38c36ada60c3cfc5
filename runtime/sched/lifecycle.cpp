#include "sched/lifecycle.h"

#include <cfenv>
#include <cstdlib>
#include <cstring>

#include "platform/sized_struct.h"
#include "sched/carrier.h"
#include "sched/dispatch.h"
#include "sched/exit_handlers.h"
#include "sched/monitor.h"
#include "sched/observer.h"
#include "sched/roots.h"
#include "sched/wait.h"

namespace heddle::sched {
namespace {

using Life = Thread::Life;

constexpr uint32_t kPublicFlags = HD_THREAD_DETACHED | HD_THREAD_BOUND | HD_THREAD_PINNED |
                                  HD_THREAD_FLOAT_MODES | HD_THREAD_SERVICE;

// Afterwards the record may be reused at any moment.
[[gnu::always_inline]] inline void publish_end(Thread& thread, Life how, void* result,
                                               RecordCache* cache, ThreadList& joiners) {
  // First, so that whoever sees the end finds the locks free.
  if (thread.held_locks != nullptr) release_held_locks(thread);
  thread.roots = {.value = result};
  thread.stack = {};
  thread.lock.lock();
  if (thread.extras != nullptr) cancel_alarm(thread);
  thread.life.store(how, std::memory_order_release);
  wake_all(thread.joiners, HD_OK, joiners);
  if (thread.detached) {
    retire_and_unlock(thread, cache);
  } else {
    thread.lock.unlock();
  }
}

[[gnu::always_inline]] inline hd_status new_thread(const hd_thread_options& options, hd_entry entry,
                                                   void* argument, Thread*& thread,
                                                   const void* spawn_site) {
  const size_t stack_size = options.stack_size != 0 ? options.stack_size : settings.stack_size;
  if (workers.closing.load(std::memory_order_relaxed)) return HD_CLOSED;
  if (stack_size > context::kLargestStack || (options.flags & ~kPublicFlags) != 0)
    return HD_INVALID;
  const Thread* self = running_thread();
  thread = self != nullptr ? self->running_worker().records.take() : take_shared_record();
  if (thread == nullptr) return HD_NO_MEMORY;

  thread->roots = {.head = {options.local}, .value = argument};
  thread->entry = entry;
  thread->spawn_site = spawn_site;
  thread->stack_class = context::stack_class(stack_size);
  if ((options.flags & HD_THREAD_PINNED) != 0) {
    thread->home =
        options.worker % (options.worker < kMaxWorkers ? kMaxWorkers : hd_worker_count());
  }
  if (self != nullptr) {
    note_roots_changed(self->running_worker(), *thread);
  } else {
    note_roots_changed_by_host(*thread);
  }
  bring_to_life(*thread, options.flags,
                self != nullptr ? self->mask.load(std::memory_order_relaxed) : 0);
  if (observer::active()) observer::spawned(*thread);
  return HD_OK;
}

[[gnu::noinline]] hd_status spawn_through_shared_queues(const hd_thread_options& options,
                                                        hd_entry entry, void* argument,
                                                        hd_thread* handle, const void* spawn_site) {
  const PauseExclusion exclusion;
  Thread* thread = nullptr;
  if (const hd_status status = create_thread(options, entry, argument, thread, spawn_site);
      status != HD_OK) {
    return status;
  }
  if (thread->has(HD_THREAD_BOUND) && !start_dedicated_carrier(*thread)) {
    if (policy != nullptr) policy->note_end(*thread);
    thread->lock.lock();
    retire_and_unlock(*thread, nullptr);
    return HD_NO_MEMORY;
  }
  if (handle != nullptr) *handle = thread->handle();
  inject(*thread);
  return HD_OK;
}

}  // namespace

void bring_to_life(Thread& thread, uint16_t flags, hd_interrupts mask) {
  thread.flags.store(flags, std::memory_order_relaxed);
  thread.pending.store(0, std::memory_order_relaxed);
  thread.mask.store(mask, std::memory_order_relaxed);
  thread.parking.store(false, std::memory_order_relaxed);  // `withdraw` may leave it set.
  thread.carrier = nullptr;
  thread.preemption_disabled = 0;
  thread.detached = (flags & HD_THREAD_DETACHED) != 0;
  thread.permit = false;
  thread.life.store(Life::kLive, std::memory_order_release);
}

hd_status create_thread(const hd_thread_options& options, hd_entry entry, void* argument,
                        Thread*& thread, const void* spawn_site) {
  hd_thread_options plain = options;
  if (policy != nullptr && policy->can_suspend()) plain.flags &= ~HD_THREAD_SUSPENDED;
  hd_status status = new_thread(plain, entry, argument, thread, spawn_site);
  if (status != HD_OK || policy == nullptr) return status;
  thread->add_flags(Thread::kUnderPolicy);
  status = policy->admit(*thread, options, running_thread());
  if (status != HD_OK) {
    thread->lock.lock();
    retire_and_unlock(*thread, nullptr);
  }
  return status;
}

Succession end_running_thread(Thread& self, void* result) {
  if (self.has(HD_THREAD_FLOAT_MODES | HD_THREAD_BOUND | Thread::kEndsProcess |
               Thread::kUnderPolicy | Thread::kHasExitHandlers)) [[unlikely]] {
    run_exit_handlers(self);
    if (self.has(Thread::kUnderPolicy)) policy->note_end(self);
    if (self.has(Thread::kEndsProcess)) std::exit(0);
    if (self.has(HD_THREAD_FLOAT_MODES)) std::fesetenv(FE_DFL_ENV);
    if (self.has(HD_THREAD_BOUND)) {
      finish_dedication(*self.carrier, self.unmasked_interrupts() != 0 ? HD_INTERRUPTED : HD_OK,
                        result);
    }
  }
  Worker& worker = self.running_worker();
  worker.ended_context = self.context;
  worker.ended_stack = self.stack;
  ThreadList joiners;
  // The record is not this thread's from here on, so nothing below may ask who is running.
  publish_end(self, Life::kEnded, result, &worker.records, joiners);

  // A joiner takes over the worker directly, unless an earlier wake-up is due to.
  Thread* successor = joiners.pop();
  if (successor != nullptr && (successor->has(kHasOwnQueue) || !may_skip_looking_around(worker) ||
                               worker.next.load(std::memory_order_relaxed) != nullptr)) {
    ThreadList first;
    first.push(*std::exchange(successor, nullptr));
    hand_off(worker, first);
  }
  if (!joiners.empty()) enqueue(worker, joiners);
  return {worker, successor != nullptr ? successor : pick_quickly(worker)};
}

void withdraw(Thread& thread) {
  if (thread.waiter.list != nullptr) thread.waiter.list->remove(thread.waiter);
  if (thread.inside_wait && thread.reason.kind == WaitReason::Kind::kMutex) {
    abandon_mutex_wait(thread);
  }
  if (thread.inside_wait && thread.reason.kind == WaitReason::Kind::kSeveral) {
    for (Waiter& waiter : static_cast<const SeveralObjects*>(thread.reason.object)->waiters) {
      if (waiter.list != nullptr) waiter.list->remove(waiter);
    }
  }
  thread.wait_state.store(WaitState{thread.wait_state.load()}.serial());
  thread.inside_wait = false;
  thread.dependence.lock.store(nullptr);
  thread.dependence.joined.store(0);
  thread.in_foreign_call.store(false);
  thread.unclaimed.store(false);
  thread.nested = nullptr;
  if (&thread != running_thread()) forget_exit_handlers(thread);
  thread.timer.place = Timer::Place::kNone;
  if (thread.extras != nullptr) thread.extras->alarm_timers = nullptr;
}

void end_thread_from_outside(Thread& thread, Life how) {
  if (policy != nullptr) policy->note_end(thread);
  ThreadList joiners;
  publish_end(thread, how, nullptr, nullptr, joiners);
  inject(joiners);
}

}  // namespace heddle::sched

using namespace heddle;
using namespace heddle::sched;

hd_status hd_spawn(const hd_thread_options* given, hd_entry entry, void* argument,
                   hd_thread* handle) {
  const void* spawn_site = __builtin_return_address(0);
  hd_thread_options options = platform::read_sized(given);
  if (handle == nullptr) options.flags |= HD_THREAD_DETACHED;
  const Thread* self = running_thread();
  if (self == nullptr && workers.active.load() == 0) return HD_CLOSED;
  if (!start_monitor()) return workers.closing.load() ? HD_CLOSED : HD_NO_MEMORY;
  if (self == nullptr || self->has(Thread::kUnderPolicy) ||
      (options.flags & (HD_THREAD_BOUND | HD_THREAD_PINNED)) != 0) {
    return spawn_through_shared_queues(options, entry, argument, handle, spawn_site);
  }

  Thread* thread = nullptr;
  if (const hd_status status = new_thread(options, entry, argument, thread, spawn_site);
      status != HD_OK) {
    return status;
  }
  if (handle != nullptr) *handle = thread->handle();
  // Release: a joiner, or a void entry that matches by accident, may claim it from here on.
  thread->unclaimed.store(true, std::memory_order_release);
  if (self->running_worker().queue.push_unstarted(*thread)) {
    announce_work();
  } else if (claim_unstarted(*thread)) {
    inject(*thread);
  }
  return HD_OK;
}

hd_thread hd_self() { return calling_thread().handle(); }

hd_thread_state hd_thread_get_state(hd_thread thread) {
  const LockedThread target(thread);
  if (!target || target->life.load() != Life::kLive) return HD_THREAD_ENDED;
  if (target->in_foreign_call.load()) return HD_THREAD_FOREIGN;
  if (target->has(Thread::kUnderPolicy) && policy->holds_back(*target)) return HD_THREAD_WAITING;
  return is_parked(*target) ? HD_THREAD_WAITING : HD_THREAD_RUNNABLE;
}

hd_status hd_thread_set_name(hd_thread thread, const char* name) {
  char* copy = nullptr;
  if (name != nullptr) {
    const size_t size = std::strlen(name) + 1;
    copy = static_cast<char*>(platform::allocate(size));
    if (copy == nullptr) return HD_NO_MEMORY;
    std::memcpy(copy, name, size);
  }
  hd_status status = HD_STALE;
  if (const LockedThread target{thread}) {
    ThreadExtras* extras = extras_of(*target);
    if (extras != nullptr) std::swap(extras->name, copy);
    status = extras != nullptr ? HD_OK : HD_NO_MEMORY;
  }
  platform::deallocate(copy);
  if (observer::active()) observer::renamed(thread);
  return status;
}
