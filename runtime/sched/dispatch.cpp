#include "sched/dispatch.h"

#include <cfenv>

#include "sched/carrier.h"
#include "sched/headroom.h"
#include "sched/lifecycle.h"
#include "sched/observer.h"

namespace heddle::sched {

constinit Policy* policy = nullptr;

namespace {

// Returns whether the thread went to the worker's run queue, which the caller must announce.
bool push_local(Worker& worker, Thread& thread, Arrival how = Arrival::kWoken) {
  if (!thread.has(kHasOwnQueue) && worker.queue.push(thread)) [[likely]]
    return true;
  inject(thread, how);
  return false;
}

[[gnu::noinline]] void requeue_preempted(Worker& worker) {
  Thread& thread = *worker.departed;
  worker.preemptions.advance();
  if (thread.has(kHasOwnQueue)) {
    inject(thread, Arrival::kPreempted);
  } else {
    workers.spent.push(thread);
  }
}

[[gnu::always_inline]] inline void settle_departed(Worker& worker) {
  switch (std::exchange(worker.departure, Departure::kNone)) {
    case Departure::kNone: break;
    case Departure::kWaits: worker.departed->parking.store(false, std::memory_order_release); break;
    // Neither adds to the number of ready threads, so there is nothing new to announce.
    case Departure::kYields: push_local(worker, *worker.departed, Arrival::kYielded); break;
    case Departure::kPreempted: requeue_preempted(worker); break;
    case Departure::kEnded:
      worker.ended_context.discard(worker.ended_stack);
      worker.stacks.give_back(worker.ended_stack);
      break;
  }
}

[[gnu::always_inline]] inline Worker& arrive(void* message) {
  Worker& worker = *static_cast<Worker*>(message);
  if constexpr (context::backend::kSwitchChangesOsThread) follow_os_thread(worker);
  if (observer::active()) observer::switched(worker);
  settle_departed(worker);
  return worker;
}

// Where a thread that leaves `worker` switches to.
[[gnu::always_inline]] inline context::Context& choose_target(Worker& worker, Thread* successor) {
  Carrier& carrier = *worker.carrier;
  if (successor != nullptr && successor->carrier == nullptr && !carrier.dedicated &&
      !successor->parking.load(std::memory_order_acquire) && ensure_stack(worker, *successor))
      [[likely]] {
    install(worker, *successor);
    return successor->context;
  }
  worker.chosen = successor;
  worker.current = nullptr;
  uninstall(*worker.tls);
  return carrier.context;
}

// Every call from here returns before the last switch. So the CPU's stack of predicted returns is
// as the thread found it, and a joiner that made way for it mispredicts none of its own.
[[noreturn]] void thread_main(void* argument) noexcept {
  Worker& first_worker = arrive(context::Context::entered(argument));
  first_worker.carrier->ambient.restore({});
  Thread& self = *first_worker.current;
  const auto [worker, successor] = end_running_thread(self, self.entry(self.roots.value));
  worker.departure = Departure::kEnded;
  worker.ended_context.exit(choose_target(worker, successor), &worker);
}

[[gnu::always_inline]] inline void switch_away(Thread& self, Departure why, Thread* successor) {
  Worker& worker = self.running_worker();
  worker.departed = &self;
  worker.departure = why;
  const context::AmbientState ambient = worker.carrier->ambient.save();
  arrive(self.context.switch_to(choose_target(worker, successor), &worker))
      .carrier->ambient.restore(ambient);
}

[[gnu::noinline]] void switch_away_with_own_state(Thread& self, Departure why, Thread* successor) {
  std::fenv_t modes;
  if (self.has(HD_THREAD_FLOAT_MODES)) {
    std::fegetenv(&modes);
    std::fesetenv(FE_DFL_ENV);
  }
  if (self.has(Thread::kMetered)) stop_metering(self);
  switch_away(self, why, successor);
  if (self.has(Thread::kMetered)) start_metering(self);
  if (self.has(HD_THREAD_FLOAT_MODES)) std::fesetenv(&modes);
}

Thread* pick_pinned(Worker& worker) {
  while (Thread* thread = worker.pinned.pop()) {
    if (may_run_on(*thread, worker)) return thread;
    inject(*thread);  // The number of workers has changed.
  }
  return nullptr;
}

}  // namespace

void inject(Thread& thread, Arrival how) {
  if (thread.has(Thread::kHost)) {
    thread.extras->host_wakeup.notify();
  } else if (thread.has(Thread::kUnderPolicy)) {
    policy->make_ready(thread, how);
  } else if (thread.has(HD_THREAD_PINNED)) {
    Worker& home = home_of(thread);
    home.pinned.push(thread);
    wake_worker(home);
  } else {
    workers.injected.push(thread);
    wake_any_worker();
  }
}

void inject(ThreadList& threads) {
  while (Thread* thread = threads.pop()) inject(*thread);
}

void enqueue(Worker& worker, ThreadList& threads) {
  bool queued = false;
  while (Thread* thread = threads.pop()) queued |= push_local(worker, *thread);
  if (queued) announce_work();
}

Thread* pick_queued_or_pinned(Worker& worker) {
  worker.pinned_turn = !worker.pinned_turn;
  Thread* thread = worker.pinned_turn ? nullptr : worker.queue.pop();
  if (thread == nullptr) thread = pick_pinned(worker);
  return thread != nullptr ? thread : worker.queue.pop();
}

bool give_stack(Worker& worker, Thread& thread) {
  const context::Stack stack = worker.stacks.take(thread.stack_class);
  if (!stack) return false;
  if (!thread.context.prepare(stack, thread_main)) {
    worker.stacks.give_back(stack);
    return false;
  }
  thread.stack = stack;
  thread.stack_limit = first_poll_limit(stack);
  if ((settings.flags & HD_NO_MIGRATION) != 0 && !thread.has(HD_THREAD_PINNED)) {
    thread.home = worker.index;
    thread.add_flags(HD_THREAD_PINNED);
  }
  return true;
}

void uninstall(hd_tls& tls) {
  tls.thread = nullptr;
  tls.mutator = host_mutator();
  __atomic_store_n(&tls.stack_limit, 0, __ATOMIC_RELAXED);
}

void follow_os_thread(Worker& worker) {
  const std::lock_guard held(worker.poll_word_lock);
  worker.tls = &this_tls();
}

void depart(Thread& self, Departure why, Thread* successor) {
  if (self.has(HD_THREAD_FLOAT_MODES | Thread::kMetered)) [[unlikely]] {
    switch_away_with_own_state(self, why, successor);
  } else {
    switch_away(self, why, successor);
  }
}

void run_threads(Carrier& carrier, Thread& thread) {
  const context::AmbientState ambient = carrier.ambient.save();
  // Only here, on a stack that nobody else is waiting for, is it safe to wait for another switch.
  for (platform::Backoff backoff; thread.parking.load(std::memory_order_acquire);) backoff.pause();
  install(*carrier.worker, thread);
  keep_room_requested(*carrier.worker);
  // A foreign call that finds the runtime halted comes back with no worker.
  if (void* worker = carrier.context.switch_to(thread.context, carrier.worker)) arrive(worker);
  carrier.ambient.restore(ambient);
}

}  // namespace heddle::sched
