#include "sched/foreign.h"

#include <pthread.h>

#include <memory>
#include <optional>

#include "platform/saved_errno.h"
#include "platform/signals.h"
#include "sched/carrier.h"
#include "sched/dispatch.h"
#include "sched/monitor.h"
#include "sched/observer.h"
#include "sched/pause.h"

namespace heddle::sched {
namespace {

// Lists a call for signal_interrupted_calls while it lasts.
class InterruptibleCall {
 public:
  explicit InterruptibleCall(const Thread& thread);
  InterruptibleCall(const InterruptibleCall&) = delete;
  ~InterruptibleCall();

  static void prepare();
  static bool signal_those_interrupted();
  static void forget_all(bool restore_signal_handler);

 private:
  static constinit inline platform::RankedLock<platform::LockRank::kLeaf> lock_;
  static constinit inline InterruptibleCall* first_ = nullptr;

  const Thread& thread_;
  const pthread_t os_thread_ = pthread_self();
  const platform::UnblockedSignal unblocked_{static_cast<int>(settings.interrupt_signal)};
  InterruptibleCall* next_ = nullptr;
  InterruptibleCall** link_ = nullptr;  // What points at this one; null once it is forgotten.
};

void InterruptibleCall::prepare() {
  const std::lock_guard held(lock_);
  platform::install_interrupting_handler(static_cast<int>(settings.interrupt_signal));
}

InterruptibleCall::InterruptibleCall(const Thread& thread) : thread_(thread) {
  const platform::SavedErrno saved;
  {
    const std::lock_guard held(lock_);
    platform::install_interrupting_handler(static_cast<int>(settings.interrupt_signal));
    next_ = std::exchange(first_, this);
    link_ = &first_;
    if (next_ != nullptr) next_->link_ = &next_;
  }
  if (thread.unmasked_interrupts() != 0) wake_monitor();
}

InterruptibleCall::~InterruptibleCall() {
  const std::lock_guard held(lock_);
  if (link_ == nullptr) return;
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
}

bool InterruptibleCall::signal_those_interrupted() {
  const std::lock_guard held(lock_);
  bool any = false;
  for (const InterruptibleCall* call = first_; call != nullptr; call = call->next_) {
    if (call->thread_.unmasked_interrupts() == 0) continue;
    platform::send_interrupting_signal(call->os_thread_);
    any = true;
  }
  return any;
}

void InterruptibleCall::forget_all(bool restore_signal_handler) {
  if (!restore_signal_handler) std::construct_at(&lock_);  // A vanished thread may hold it.
  const std::lock_guard held(lock_);
  // A call that is left behind may not have run since it was signalled. The host's disposition
  // must not get that signal: the default one may end the process.
  if (restore_signal_handler && first_ != nullptr) platform::discard_interrupting_signals();
  for (InterruptibleCall* call = std::exchange(first_, nullptr);
       call != nullptr && restore_signal_handler; call = call->next_) {
    call->link_ = nullptr;
  }
  if (restore_signal_handler) platform::remove_interrupting_handler();
}

// Leaves a halted runtime for the carrier's loop, and never returns to the caller.
[[noreturn]] void leave_behind(Carrier& carrier) {
  carrier.left_behind = true;
  carrier.worker = nullptr;
  carrier.abandoned_context.exit(carrier.context, nullptr);
}

// The call is over, and its worker has gone.
[[gnu::noinline]] Worker& find_another_worker(Thread& self, Carrier& carrier) {
  const platform::SavedErrno saved;
  // The taker's last step is to name us here.
  for (platform::Backoff backoff; carrier.foreign_caller.load() == nullptr;) backoff.pause();
  carrier.worker = nullptr;
  if (end_foreign_call_or_abandoned(carrier)) leave_behind(carrier);

  Worker* worker = workers.halting.load() ? nullptr : occupy_vacant_worker(self);
  Carrier* const bound_to = self.carrier;
  if (worker == nullptr) {
    const PauseExclusion exclusion;  // A fork must not copy the queues half changed.
    self.carrier = &carrier;
    if (observer::active()) observer::woke(self);
    inject(self);
  }
  release_wake_token();
  if (worker == nullptr) worker = await_offer(carrier);
  if (worker == nullptr) leave_behind(carrier);
  self.carrier = bound_to;
  attach(carrier, *worker);
  if (observer::active()) observer::back_from_foreign_call(*worker, self);
  return *worker;
}

void* call(Thread& self, hd_entry function, void* argument, uint32_t flags) {
  Worker* worker = &self.running_worker();
  Carrier& carrier = *worker->carrier;
  const auto mark = reinterpret_cast<uintptr_t>(&carrier);
  self.in_foreign_call.store(true, std::memory_order_relaxed);
  std::optional<InterruptibleCall> listed;
  if ((flags & HD_FOREIGN_INTERRUPTIBLE) != 0) {
    platform::full_fence();  // Pairs with post_interrupt.
    listed.emplace(self);
  }
  uninstall(*worker->tls);
  worker->foreign_calls.advance();
  // Release: a pause or the monitor that sees the mark sees our context and the worker's queues.
  // From here until the call has a worker again, a shutdown may leave it behind and free `self`.
  worker->activity.store(mark, std::memory_order_release);
  if ((flags & HD_FOREIGN_BLOCKS) != 0) {
    const platform::SavedErrno saved;
    give_up_foreign_worker(carrier);
  } else {
    tell_monitor_of_foreign_call();
  }

  void* result = function(argument);
  listed.reset();

  // seq_cst, as in start_running.
  if (uintptr_t expected = mark;
      worker->activity.compare_exchange_strong(expected, Worker::kRunning)) {
    stop_if_pausing(*worker);
    // No switch: the monitor would take it for one at which the worker looks at its timers.
    reinstall(*worker, self);
  } else {
    worker = &find_another_worker(self, carrier);
    install(*worker, self);
  }
  self.in_foreign_call.store(false, std::memory_order_relaxed);
  keep_room_requested(*worker);
  return result;
}

}  // namespace

bool take_worker_from_foreign_call(Worker& worker, uintptr_t activity) {
  // The caller's PauseExclusion stands in for kRunning while it handles the worker.
  if (!is_foreign(activity) || !worker.activity.compare_exchange_strong(activity, Worker::kAway)) {
    return false;
  }
  acquire_wake_token();  // The call's. The worker still has its own.
  Carrier& carrier = *std::exchange(worker.carrier, nullptr);
  Thread* caller = std::exchange(worker.current, nullptr);
  {
    const std::lock_guard held(worker.poll_word_lock);
    worker.tls = nullptr;
  }
  if (policy != nullptr) policy->note_running(worker, nullptr);
  if (observer::active()) observer::taken_from_foreign_call(worker);
  release_worker(worker);
  carrier.foreign_caller.store(caller);
  return true;
}

void give_up_foreign_worker(Carrier& carrier) {
  const PauseExclusion exclusion;
  take_worker_from_foreign_call(*carrier.worker, reinterpret_cast<uintptr_t>(&carrier));
  for (platform::Backoff backoff; carrier.foreign_caller.load() == nullptr;) backoff.pause();
}

bool signal_interrupted_calls() { return InterruptibleCall::signal_those_interrupted(); }

void prepare_to_interrupt_calls() { InterruptibleCall::prepare(); }

void reset_foreign_calls(bool restore_signal_handler) {
  InterruptibleCall::forget_all(restore_signal_handler);
}

}  // namespace heddle::sched

using namespace heddle::sched;

void* hd_foreign_call(hd_entry function, void* argument, uint32_t flags) {
  Thread* self = running_thread();
  if (self == nullptr) return function(argument);
  if ((flags & HD_FOREIGN_INTERRUPTIBLE) != 0) start_monitor();
  void* result = nullptr;
  if (self->has(Thread::kMetered)) stop_metering(*self);
  self->context.call_as_suspended([&] { result = call(*self, function, argument, flags); });
  if (self->has(Thread::kMetered)) start_metering(*self);
  return result;
}
