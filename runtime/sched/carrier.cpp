#include "sched/carrier.h"

#include <memory>

#include "platform/clock.h"
#include "platform/signals.h"
#include "sched/carrierless.h"
#include "sched/dispatch.h"
#include "sched/foreign.h"
#include "sched/lifecycle.h"
#include "sched/pause.h"
#include "sched/search.h"

namespace heddle::sched {
namespace {

struct Registry {
  platform::RankedLock<platform::LockRank::kCarriers> lock;
  Carrier* all = nullptr;
  Carrier* spares = nullptr;  // Not to be followed once the runtime halts: they are being freed.
  bool open_to_hosts = false;
  platform::Event someone_finished;
  sigset_t signal_mask{};
  std::atomic<bool> warned_of_stacks{false};
};
constinit Registry registry;

void unregister(Carrier& carrier) {
  Carrier** link = &registry.all;
  while (*link != &carrier) link = &(*link)->next;
  *link = carrier.next;
}

// With the lock held. Their OS threads have nothing left to do but exit.
void reap_finished() {
  for (Carrier** link = &registry.all; *link != nullptr;) {
    Carrier* carrier = *link;
    if (carrier->finished) {
      *link = carrier->next;
      carrier->os_thread.join();
      platform::destroy(carrier);
    } else {
      link = &carrier->next;
    }
  }
}

void carrier_main(void* argument) {
  auto& carrier = *static_cast<Carrier*>(argument);
  serve(carrier);
  const std::lock_guard held(registry.lock);
  if (carrier.abandoned) {
    platform::destroy(&carrier);
  } else {
    carrier.finished = true;
    registry.someone_finished.notify();
  }
}

// With the lock held.
bool start_os_thread(Carrier* carrier) {
  reap_finished();
  if (carrier == nullptr) return false;
  carrier->owns_os_thread = true;
  if (!carrier->os_thread.start("heddle-worker", carrier_main, carrier, &registry.signal_mask)) {
    platform::destroy(carrier);
    return false;
  }
  carrier->next = std::exchange(registry.all, carrier);
  return true;
}

void become_spare(Carrier& carrier) {
  const std::lock_guard held(registry.lock);
  carrier.next_spare = std::exchange(registry.spares, &carrier);
}

// Gives the carrier's worker to the one carrier that may run `thread`.
void pass_worker_for(Worker& worker, Thread& thread) {
  detach(worker);
  offer_worker(thread, worker);
}

void run_or_fail(Carrier& carrier, Thread& thread) {
  if (ensure_stack(*carrier.worker, thread)) return run_threads(carrier, thread);
  if (carrier.dedicated) finish_dedication(carrier, HD_NO_MEMORY, nullptr);
  // No join and no hd_enter will report this one.
  if (thread.has(HD_THREAD_DETACHED) && !thread.has(HD_THREAD_SERVICE) && !carrier.dedicated &&
      !registry.warned_of_stacks.exchange(true)) {
    platform::warn("out of memory for stacks; a thread has ended without running");
  }
  end_thread_from_outside(thread, Thread::Life::kNeverRan);
}

// Each returns with the carrier holding no worker.

void serve_any_thread(Carrier& carrier) {
  while (carrier.worker != nullptr) {
    Worker& worker = *carrier.worker;
    const bool stands_in = is_driven_by_host(worker) && !workers.halting.load();
    Thread* thread = stands_in ? find_nearby_thread(worker) : find_thread(worker);
    if (thread == nullptr && stands_in) {
      become_spare(carrier);
      detach(worker);
      return release_worker(worker);
    }
    if (thread == nullptr) return detach(worker);
    if (thread->carrier != nullptr) {
      become_spare(carrier);  // First, so that the worker can come straight back here.
      return pass_worker_for(worker, *thread);
    }
    run_or_fail(carrier, *thread);
  }
}

void serve_bound_thread(Carrier& carrier) {
  for (Thread* thread = carrier.bound_thread;;) {
    run_or_fail(carrier, *thread);
    if (carrier.worker == nullptr) return;
    Worker& worker = *carrier.worker;
    thread = workers.halting.load() ? nullptr : find_nearby_thread(worker);
    if (thread != nullptr && thread == carrier.bound_thread) continue;
    if (thread != nullptr && thread->carrier != nullptr) return pass_worker_for(worker, *thread);
    worker.chosen = thread;
    detach(worker);
    return release_worker(worker);
  }
}

// With the lock held. Only a call that has lost its worker is sure to come to the lock when it
// returns.
bool only_foreign_calls_remain() {
  for (const Carrier* carrier = registry.all; carrier != nullptr; carrier = carrier->next) {
    if (carrier->foreign_caller.load() == nullptr) return false;
  }
  return true;
}

// With the lock held, and no thread left to start a collection, which would read their stacks.
void abandon_foreign_calls() {
  while (Carrier* carrier = registry.all) {
    Thread& caller = *carrier->foreign_caller.load();
    context::keep_stack_mapped(std::exchange(caller.stack, {}));
    // Its arguments may lie on the stack of any other fiber, and a thread has no list of those.
    if (caller.roots.fiber != nullptr) context::keep_all_stacks_mapped();
    carrier->abandoned = true;
    if (carrier->owns_os_thread) carrier->os_thread.detach();
    registry.all = carrier->next;
  }
}

// Makes the OS thread that of a carrier for a while.
class Service {
 public:
  explicit Service(Carrier& carrier)
      : carrier_(carrier), outer_carrier_(std::exchange(this_tls().carrier, &carrier)) {
    carrier.ambient = context::AmbientHome::of_this_os_thread();
  }
  Service(const Service&) = delete;
  ~Service() {
    carrier_.os_priority.set(0);
    this_tls().carrier = outer_carrier_;
  }

 private:
  const platform::SignalStack signal_stack_{(settings.flags & HD_NO_FAULT_HANDLER) == 0};
  Carrier& carrier_;
  void* outer_carrier_;
};

}  // namespace

void start_carriers() { pthread_sigmask(SIG_SETMASK, nullptr, &registry.signal_mask); }

Carrier* current_carrier() { return static_cast<Carrier*>(this_tls().carrier); }

void give_to_spare_carrier(Worker& worker) {
  if (is_driven_by_host(worker) && policy->keeps_for_host(worker)) return;
  std::unique_lock held(registry.lock);
  if (workers.halting.load()) return;
  if (Carrier* spare = registry.spares) {
    registry.spares = spare->next_spare;
    spare->offer.store(&worker);
    spare->wakeup.notify();
    return;
  }
  auto* carrier = platform::create<Carrier>();
  if (carrier != nullptr) carrier->offer.store(&worker);
  if (start_os_thread(carrier)) return;
  held.unlock();
  leave_to_monitor(worker);
}

void offer_worker(const Thread& thread, Worker& worker) {
  // Under the lock, so that the carrier cannot take the offer, finish and be freed under us. Only a
  // halt, which is announced under the lock too, makes it leave without one.
  const std::lock_guard held(registry.lock);
  if (workers.halting.load()) return;
  Carrier& carrier = *thread.carrier;
  carrier.offer.store(&worker);
  carrier.wakeup.notify();
}

void release_worker(Worker& worker) {
  if (!vacate(worker)) give_to_spare_carrier(worker);
}

void attach(Carrier& carrier, Worker& worker) {
  start_running(worker);
  carrier.worker = &worker;
  worker.carrier = &carrier;
  worker.slices.advance();
  follow_os_thread(worker);
  if (policy != nullptr) policy->note_carrier(worker);
}

void detach(Worker& worker) {
  std::exchange(worker.carrier, nullptr)->worker = nullptr;
  {
    const std::lock_guard held(worker.poll_word_lock);
    uninstall(*std::exchange(worker.tls, nullptr));
  }
  worker.activity.store(Worker::kAway);
}

Worker* await_offer(Carrier& carrier) {
  while (!workers.halting.load()) {
    if (Worker* worker = carrier.offer.exchange(nullptr)) return worker;
    carrier.wakeup.wait();
  }
  return nullptr;
}

bool start_dedicated_carrier(Thread& thread) {
  auto* carrier = platform::create<Carrier>();
  if (carrier == nullptr) return false;
  carrier->dedicated = true;
  carrier->bound_thread = &thread;
  thread.carrier = carrier;
  const std::lock_guard held(registry.lock);
  return start_os_thread(carrier);
}

void finish_dedication(Carrier& carrier, hd_status outcome, void* result) {
  // All before the worker can go idle: the deadlock check must see the state of affairs after.
  unregister_main_candidate(carrier.candidacy);
  if (carrier.outer_thread != nullptr) {
    set_nested_thread(*carrier.outer_thread, nullptr);
    acquire_wake_token();  // The outer foreign call takes back the token that it gave up.
  }
  carrier.bound_thread = nullptr;
  carrier.outcome = outcome;
  carrier.result = result;
}

void admit_host_carriers() {
  const std::lock_guard held(registry.lock);
  registry.open_to_hosts = true;
}

hd_status enlist_host_carrier(bool before_admission, Carrier*& carrier) {
  const std::lock_guard held(registry.lock);
  const Carrier* outer = current_carrier();
  const bool open = before_admission || (registry.open_to_hosts && !workers.closing.load());
  if (!open || (outer != nullptr && outer->abandoned)) return HD_CLOSED;
  carrier = platform::create<Carrier>();
  if (carrier == nullptr) return HD_NO_MEMORY;
  carrier->next = std::exchange(registry.all, carrier);
  return HD_OK;
}

void serve(Carrier& carrier) {
  const Service service(carrier);
  while (Worker* worker = await_offer(carrier)) {
    attach(carrier, *worker);
    if (carrier.dedicated) {
      serve_bound_thread(carrier);
    } else {
      serve_any_thread(carrier);
    }
    if (carrier.left_behind || (carrier.dedicated && carrier.bound_thread == nullptr)) break;
  }
}

void serve_pass(Carrier& carrier, Worker& worker, FunctionRef<void()> finish) {
  const Service service(carrier);
  attach(carrier, worker);
  // A thread that comes back from a foreign call may bring another worker.
  while (carrier.worker == &worker && !workers.halting.load()) {
    Thread* thread = find_nearby_thread(worker);
    if (thread == nullptr) break;
    if (thread->carrier != nullptr) {
      finish();
      return pass_worker_for(worker, *thread);
    }
    run_or_fail(carrier, *thread);
  }
  if (carrier.left_behind) return;
  finish();
  if (Worker* held = carrier.worker) {
    policy->note_running(*held, nullptr);
    detach(*held);
    release_worker(*held);
  }
}

void discharge_host_carrier(Carrier& carrier) {
  const std::lock_guard held(registry.lock);
  if (!carrier.abandoned) unregister(carrier);
  platform::destroy(&carrier);
  registry.someone_finished.notify();
}

bool end_foreign_call_or_abandoned(Carrier& carrier) {
  const std::lock_guard held(registry.lock);
  carrier.foreign_caller.store(nullptr);
  return carrier.abandoned;
}

void halt_carriers() {
  {
    const std::lock_guard held(registry.lock);
    workers.halting.store(true);
    registry.open_to_hosts = false;
    for (Carrier* carrier = registry.all; carrier != nullptr; carrier = carrier->next) {
      carrier->wakeup.notify();
    }
  }
  for (Worker& worker : all_workers()) {
    worker.request(Worker::kPreempt);
    wake_worker(worker);
  }
}

void join_carriers(bool wait_for_foreign_calls) {
  constexpr hd_time kPoisonInterval = platform::kMillisecond;
  for (;;) {
    std::unique_lock held(registry.lock);
    reap_finished();
    if (!wait_for_foreign_calls && only_foreign_calls_remain()) abandon_foreign_calls();
    if (registry.all == nullptr) break;
    held.unlock();
    // A running thread may have erased the request to stop, or gone into a foreign call since.
    for (Worker& worker : all_workers()) {
      worker.request(Worker::kPreempt);
      if (const uintptr_t activity = worker.activity.load(); is_foreign(activity)) {
        const PauseExclusion exclusion;
        take_worker_from_foreign_call(worker, activity);
      }
    }
    registry.someone_finished.wait(platform::now() + kPoisonInterval);
  }
  registry.spares = nullptr;
}

void reset_carriers_after_fork(Carrier& own) {
  // The others' records are left as they are: a vanished thread may have been changing the list.
  std::construct_at(&registry.lock);
  registry.spares = nullptr;
  own.next = nullptr;
  registry.all = &own;
}

}  // namespace heddle::sched
