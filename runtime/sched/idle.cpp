#include "sched/idle.h"

#include <algorithm>

#include "platform/clock.h"
#include "platform/footprint.h"
#include "sched/carrier.h"
#include "sched/deadlock.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/monitor.h"
#include "sched/observer.h"
#include "sched/pause.h"
#include "sched/spark_pool.h"

namespace heddle::sched {

constinit IdleCounts idle_counts;

namespace {

using Rest = Worker::Rest;

constexpr hd_time kFirstNap = 50 * platform::kMicrosecond;
constexpr hd_time kLongestNap = 400 * platform::kMicrosecond;

// Ends a worker's rest on paper, if it is resting in the way `how`. The token comes first, so that
// the count of them never misses a worker that is awake.
bool claim(Worker& worker, Rest how) {
  acquire_wake_token();
  if (!worker.rest.compare_exchange_strong(how, Rest::kAwake)) {
    release_wake_token();
    return false;
  }
  idle_counts.idle.fetch_sub(1);
  tell_monitor_of_activity();
  return true;
}

Parker* parker_of(const Worker& worker) {
  return policy != nullptr ? policy->parker_of(worker) : nullptr;
}

bool try_wake(Worker& worker, Rest how, bool to_search) {
  if (worker.rest.load() != how || !claim(worker, how)) return false;
  worker.searching = to_search;
  // A sleeper that finds itself claimed waits for this event, which publishes `searching`.
  if (how == Rest::kPolling) wake_event_seat();
  if (Parker* parker = how == Rest::kSleeping ? parker_of(worker) : nullptr) parker->unpark();
  if (how == Rest::kVacant) {
    give_to_spare_carrier(worker);
  } else {
    worker.wakeup.notify();
  }
  return true;
}

// The cheapest first. Waking the one in the poller leaves nobody to notice events.
constexpr Rest kWakeOrder[] = {Rest::kSleeping, Rest::kVacant, Rest::kPolling};

bool wake_a_searcher() {
  for (const Rest how : kWakeOrder) {
    for (Worker& worker : active_workers()) {
      if (!is_driven_by_host(worker) && try_wake(worker, how, true)) return true;
    }
  }
  return false;
}

bool any_active_worker_rests() {
  return std::ranges::any_of(active_workers(), [](Worker& worker) {
    return worker.rest.load() != Rest::kAwake && !is_driven_by_host(worker);
  });
}

bool has_shared_work() {
  return !workers.injected.empty() || !workers.spent.empty() || sparks_are_on_offer() ||
         std::ranges::any_of(all_workers(), [](Worker& worker) { return !worker.queue.empty(); });
}

// Whether another worker holds a thread in its `next` slot, or has lately.
bool handoffs_need_watching(Worker& worker) {
  uint32_t handoffs = 0;
  bool occupied = false;
  for (Worker& other : all_workers()) {
    if (&other == &worker) continue;
    handoffs += other.handoffs.read();
    occupied = occupied || other.next.load() != nullptr;
  }
  return std::exchange(worker.handoffs_seen, handoffs) != handoffs || occupied;
}

// From here on anyone may claim the worker. The caller still holds the worker's wake token.
void announce_rest(Worker& worker, Rest how) {
  // A lone thread has needed no monitor, but that is what gives memory back after a peak.
  if (platform::has_grown_large() && policy == nullptr) start_monitor();
  if (observer::active()) observer::about_to_rest(worker);
  const bool was_searching = std::exchange(worker.searching, false);
  worker.activity.store(Worker::kAway);
  idle_counts.idle.fetch_add(1);
  worker.rest.store(how);
  if (was_searching) idle_counts.searching.fetch_sub(1);
}

// The last look, after announce_rest.
bool must_stay_awake(Worker& worker) {
  if (!worker.pinned.empty() || workers.halting.load()) return true;
  if (policy != nullptr && policy->has_work_for(worker)) return true;
  const bool has_work_for_anyone =
      policy != nullptr ? sparks_are_on_offer() && policy->takes_sparks(worker) : has_shared_work();
  if (!has_work_for_anyone) return false;
  if (!worker.retired()) return true;
  wake_any_worker();
  return false;
}

// Becomes the one napping worker, if one is needed. Returns when the nap ends, or HD_FOREVER.
hd_time start_nap(Worker& worker) {
  int32_t nobody = 0;
  if (worker.retired() || !handoffs_need_watching(worker) ||
      !idle_counts.napping.compare_exchange_strong(nobody, 1)) {
    worker.nap = 0;
    return HD_FOREVER;
  }
  worker.nap = std::clamp(worker.nap * 2, kFirstNap, kLongestNap);
  return platform::now() + worker.nap;
}

}  // namespace

void wake_any_worker() {
  // A worker may come to rest just after the scan, while a waker trusts our place among the
  // searchers. So that place comes with a wake token, and we look again after giving it up.
  if (!any_active_worker_rests() || idle_counts.searching.load() != 0) return;
  acquire_wake_token();
  while (any_active_worker_rests() && !workers.halting.load()) {
    int32_t nobody = 0;
    if (!idle_counts.searching.compare_exchange_strong(nobody, 1) || wake_a_searcher()) break;
    idle_counts.searching.fetch_sub(1);
  }
  release_wake_token();
}

void wake_worker(Worker& worker) {
  for (Rest how; (how = worker.rest.load()) != Rest::kAwake;) {
    if ((how == Rest::kVacant && workers.halting.load()) || try_wake(worker, how, false)) return;
  }
}

bool start_searching(Worker& worker) {
  if (worker.searching) return true;
  const int32_t busy = static_cast<int32_t>(workers.created.load()) - idle_counts.idle.load();
  if (2 * idle_counts.searching.load() >= busy) return false;
  idle_counts.searching.fetch_add(1);
  worker.searching = true;
  return true;
}

void stop_searching_with_work(Worker& worker) {
  worker.nap = 0;
  if (!std::exchange(worker.searching, false)) return;
  // Wakers have been counting on this search, and it has taken care of only one thread.
  if (idle_counts.searching.fetch_sub(1) != 1 || idle_counts.idle.load() == 0) return;
  const auto holds_next = [](Worker& other) { return other.next.load() != nullptr; };
  if (has_shared_work() || std::ranges::any_of(all_workers(), holds_next) ||
      (events_are_awaited() && !event_seat_is_taken())) {
    wake_any_worker();
  }
}

void rest(Worker& worker, ThreadList& woken, hd_time latest) {
  EventSource* events = worker.retired() ? nullptr : take_event_seat();
  const Rest how = events != nullptr ? Rest::kPolling : Rest::kSleeping;
  announce_rest(worker, how);

  const bool sleeps = !must_stay_awake(worker);
  bool notified = false;
  bool napped = false;
  if (sleeps) {
    const hd_time nap_end = start_nap(worker);
    const hd_time deadline = std::min({latest, nap_end, worker.timers.earliest()});
    napped = nap_end != HD_FOREVER;
    release_wake_token();
    if (events != nullptr) {
      events->collect(deadline);
    } else if (Parker* parker = parker_of(worker)) {
      parker->park(deadline);
    } else {
      notified = worker.wakeup.wait(deadline);
    }
  }
  const bool woke_itself = !notified && claim(worker, how);
  if (!notified && !woke_itself) worker.wakeup.wait();
  if (!sleeps) release_wake_token();  // The claim has brought a new one.
  if (woke_itself && (napped || !sleeps)) {
    // It has a reason to look, however many others are searching.
    worker.searching = true;
    idle_counts.searching.fetch_add(1);
  }
  if (napped) idle_counts.napping.store(0);

  start_running(worker);
  if (events != nullptr) {
    if (sleeps) events->dispatch(woken);
    leave_event_seat();
  }
}

bool vacate(Worker& worker) {
  const bool has_duties =
      !worker.timers.empty() || (events_are_awaited() && !event_seat_is_taken());
  if (worker.has_local_work() || (has_duties && !is_driven_by_host(worker))) return false;
  announce_rest(worker, Rest::kVacant);
  const bool needed = must_stay_awake(worker) && claim(worker, Rest::kVacant);
  release_wake_token();
  return !needed;
}

Worker* occupy_vacant_worker(Thread& thread) {
  for (Worker& worker : active_workers()) {
    if (may_run_on(thread, worker) && (policy == nullptr || policy->may_occupy(thread, worker)) &&
        occupy_if_vacant(worker)) {
      if (policy != nullptr) policy->note_running(worker, &thread);
      return &worker;
    }
  }
  return nullptr;
}

bool occupy_if_vacant(Worker& worker) {
  return worker.rest.load() == Rest::kVacant && claim(worker, Rest::kVacant);
}

void count_new_idle_worker() { idle_counts.idle.fetch_add(1); }

void reset_idle_counts(int32_t idle) {
  idle_counts.idle.store(idle);
  idle_counts.searching.store(0);
  idle_counts.napping.store(0);
}

}  // namespace heddle::sched
