#include "sched/search.h"

#include <algorithm>

#include "platform/clock.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/monitor.h"
#include "sched/observer.h"
#include "sched/pause.h"
#include "sched/seeded.h"
#include "sched/spark_pool.h"

namespace heddle::sched {
namespace {

constexpr unsigned kStealRounds = 4;
// Between rounds, and how long a thread may sit in a busy worker's `next` slot.
constexpr hd_time kStealPatience = 3 * platform::kMicrosecond;

// What a theft must yield in running time to have been worth it: so much, and so much per thread.
constexpr hd_time kPriceOfTheft = 8 * platform::kMicrosecond;
constexpr hd_time kPricePerThread = platform::kMicrosecond;
constexpr hd_time kFirstHoldBack = 50 * platform::kMicrosecond;
constexpr hd_time kLongestHoldBack = 800 * platform::kMicrosecond;
constexpr unsigned kMostHoldBacksInARow = 16;

void spin_for(hd_time duration) {
  for (const hd_time end = platform::now() + duration; platform::now() < end;)
    platform::cpu_relax();
}

// The first thread is for the caller to run, so it is not worth waking another worker for.
Thread* adopt(Worker& worker, ThreadList& woken) {
  Thread* first = woken.pop();
  while (first != nullptr &&
         (first->has(Thread::kHost | Thread::kUnderPolicy) || !may_run_on(*first, worker))) {
    inject(*first);
    first = woken.pop();
  }
  enqueue(worker, woken);
  return first;
}

Thread* take_injected(Worker& worker) {
  constexpr size_t kLargestBatch = 64;
  ThreadList share;
  for (size_t count = std::min(workers.injected.size() / workers.active.load() + 1, kLargestBatch);
       count > 0; --count) {
    if (Thread* thread = workers.injected.pop()) share.push(*thread);
  }
  return adopt(worker, share);
}

Thread* take_spent(Worker& worker) {
  Thread* thread = workers.spent.pop();
  if (thread == nullptr) return nullptr;
  worker.slice_from_spent = true;
  worker.spent_turn_due = platform::now() + 2 * slice_length();
  if (!workers.spent.empty()) wake_any_worker();
  return thread;
}

// The thread in the `next` slot was to share the slice that is now over.
void end_slice(Worker& worker, bool thread_was_preempted) {
  if (Thread* thread = worker.next.exchange(nullptr)) {
    if (thread_was_preempted) {
      ThreadList threads;
      threads.push(*thread);
      enqueue(worker, threads);
    } else {
      workers.spent.push(*thread);  // One of a pair that has been handing the worker to and fro.
    }
  }
  if (worker.slice_from_spent || workers.spent.size() <= 1) {
    worker.spent_turn_due = platform::now() + slice_length();
  }
  if (thread_was_preempted || (!workers.spent.empty() && worker.has_local_work()))
    wake_any_worker();
}

void serve_requests(Worker& worker) {
  if (worker.requests.load(std::memory_order_relaxed) == 0) return;
  const uint32_t requests = worker.requests.exchange(0);
  if ((requests & Worker::kPause) != 0) stop_if_pausing(worker);
  const bool preempted = std::exchange(worker.thread_was_preempted, false);
  if (preempted || (requests & Worker::kPreempt) != 0) end_slice(worker, preempted);
}

void pass_everything_on(Worker& retired, ThreadList& threads) {
  if (Thread* thread = std::exchange(retired.chosen, nullptr)) threads.push(*thread);
  while (Thread* thread = pick_local(retired)) threads.push(*thread);
  inject(threads);
}

Thread* find_by_policy(Worker& worker) {
  // The policy counts this one as running already, so the worker's requests are for it.
  if (Thread* thread = std::exchange(worker.chosen, nullptr)) return thread;
  if ((worker.requests.fetch_and(Worker::kCountPolls) & Worker::kPause) != 0)
    stop_if_pausing(worker);
  ThreadList woken;
  if (seeded) pass_switch(woken);
  if (!worker.timers.empty()) worker.timers.fire_due(platform::now(), woken);
  inject(woken);
  worker.slices.advance();
  if (!worker.retired()) return policy->pick(worker);
  policy->note_running(worker, nullptr);
  return nullptr;
}

uint32_t next_random(Worker& worker) {
  uint32_t state = worker.random_state;
  state ^= state << 13;
  state ^= state >> 17;
  state ^= state << 5;
  return worker.random_state = state;
}

// A `next` slot is robbed only if its worker has stayed on one thread for a while.
Thread* steal_next(Worker& victim) {
  Thread* thread = victim.next.load(std::memory_order_relaxed);
  if (thread == nullptr) return nullptr;
  const uint32_t switches = victim.switches.read();
  spin_for(kStealPatience);
  return victim.switches.read() == switches && victim.next.compare_exchange_strong(thread, nullptr)
             ? thread
             : nullptr;
}

void count_theft(Worker& thief, const Worker& victim) {
  thief.steals.advance();
  if (observer::active()) observer::stole(thief, victim);
}

Thread* note_theft(Worker& thief, const Worker& victim, Thread& first) {
  count_theft(thief, victim);
  thief.stole_at = platform::now();
  thief.switches_at_theft = thief.switches.read();
  return &first;
}

// Moving a thread to another core costs its victim more than running a tiny one would. A thief
// whose last haul was all that tiny stays away for a moment, still counting as a searcher.
void hold_back_if_theft_did_not_pay(Worker& thief) {
  const hd_time stole_at = std::exchange(thief.stole_at, 0);
  if (stole_at == 0) return;
  const hd_time now = platform::now();
  const uint32_t threads_run = thief.switches.read() - thief.switches_at_theft;
  if (now - stole_at > kPriceOfTheft + kPricePerThread * threads_run) {
    thief.hold_back = 0;
    return;
  }
  thief.hold_back = std::clamp(2 * thief.hold_back, kFirstHoldBack, kLongestHoldBack);
  thief.activity.store(Worker::kAway);
  // After many such hauls it stays away for as long as the others' threads remain tiny.
  const unsigned most = thief.hold_back == kLongestHoldBack ? kMostHoldBacksInARow : 1;
  for (unsigned round = 0; round < most; ++round) {
    const uint32_t before = total_switches();
    platform::Event().wait(std::min(platform::now() + thief.hold_back, thief.timers.earliest()));
    if (kPricePerThread * (total_switches() - before) < thief.hold_back || has_other_work(thief) ||
        events_are_awaited()) {
      break;
    }
  }
  start_running(thief);
}

Thread* steal(Worker& thief) {
  hold_back_if_theft_did_not_pay(thief);
  const std::span<Worker> victims = all_workers();
  for (unsigned round = 1; round <= kStealRounds && victims.size() > 1; ++round) {
    const size_t start = next_random(thief) % victims.size();
    for (size_t i = 0; i < victims.size(); ++i) {
      Worker& victim = victims[(start + i) % victims.size()];
      if (&victim == &thief) continue;
      while (thief.queue.steal_from(victim.queue)) {
        if (Thread* thread = thief.queue.pop()) return note_theft(thief, victim, *thread);
      }
      if (Thread* thread = round == kStealRounds ? steal_next(victim) : nullptr) {
        return note_theft(thief, victim, *thread);
      }
    }
    if (thief.requests.load(std::memory_order_relaxed) != 0 || !workers.injected.empty()) break;
    // Spinning is for when a busy worker may soon have something to spare.
    const bool alone = idle_counts.idle.load() + idle_counts.searching.load() >=
                       static_cast<int32_t>(victims.size());
    if (round < kStealRounds && !alone) spin_for(kStealPatience);
  }
  return nullptr;
}

Thread* find_distant_thread(Worker& worker) {
  ThreadList woken;
  poll_events(woken);
  Thread* thread = adopt(worker, woken);
  if (thread != nullptr || policy != nullptr) return thread;
  // Threads that another worker keeps waiting go before those that have had their slice.
  if (!workers.spent.empty()) {
    for (Worker& victim : all_workers()) {
      if (&victim != &worker && worker.queue.steal_from(victim.queue)) thread = worker.queue.pop();
      if (thread == nullptr) continue;
      count_theft(worker, victim);
      return thread;
    }
    thread = take_spent(worker);
  }
  return thread == nullptr && start_searching(worker) ? steal(worker) : thread;
}

Thread* take_spark(Worker& worker) {
  if (policy != nullptr && !policy->takes_sparks(worker)) return nullptr;
  Thread* thread = worker.retired() ? nullptr : start_spark_thread(worker);
  if (thread == nullptr) return nullptr;
  worker.slices.advance();
  if (policy == nullptr) return thread;
  inject(*thread);
  return policy->pick(worker);
}

}  // namespace

uint32_t total_switches() {
  uint32_t switches = 0;
  for (const Worker& worker : all_workers()) switches += worker.switches.read();
  return switches;
}

bool has_other_work(Worker& worker) {
  return worker.has_local_work() || !workers.injected.empty() || !workers.spent.empty() ||
         (!worker.timers.empty() && worker.timers.earliest() <= platform::now()) ||
         worker.retired() || workers.halting.load();
}

Thread* find_nearby_thread(Worker& worker) {
  if (policy != nullptr) [[unlikely]]
    return find_by_policy(worker);
  serve_requests(worker);
  worker.slice_from_spent = false;
  ThreadList woken;
  if (!worker.timers.empty()) worker.timers.fire_due(platform::now(), woken);
  if (worker.retired()) {
    pass_everything_on(worker, woken);
    return nullptr;
  }

  Thread* thread = std::exchange(worker.chosen, nullptr);
  if (thread != nullptr) {
    enqueue(worker, woken);
    return thread;
  }
  thread = take_injected(worker);
  if (thread == nullptr && !workers.spent.empty() && platform::now() >= worker.spent_turn_due) {
    thread = take_spent(worker);
  }
  if (thread == nullptr && !worker.has_local_work()) thread = adopt(worker, woken);
  enqueue(worker, woken);
  if (thread == nullptr) return pick_local(worker);
  worker.slices.advance();
  return thread;
}

Thread* find_thread(Worker& worker) {
  while (!workers.halting.load()) {
    Thread* thread = find_nearby_thread(worker);
    if (thread == nullptr && !worker.retired()) thread = find_distant_thread(worker);
    if (thread == nullptr && !worker.has_local_work()) thread = take_spark(worker);
    if (thread == nullptr && !worker.has_local_work()) {
      ThreadList woken;
      seeded ? pass_idle_time(worker, woken) : rest(worker, woken);
      worker.slices.advance();
      thread = adopt(worker, woken);
    }
    if (thread != nullptr) {
      stop_searching_with_work(worker);
      tell_monitor_of_timer(worker.timers.earliest());
      return thread;
    }
  }
  return nullptr;
}

}  // namespace heddle::sched
