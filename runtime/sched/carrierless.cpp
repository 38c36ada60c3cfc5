#include "sched/carrierless.h"

#include <memory>

#include "platform/fatal.h"
#include "sched/carrier.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/monitor.h"
#include "sched/policy.h"
#include "sched/seeded.h"

namespace heddle::sched {
namespace {

constexpr hd_time kRetryInterval = 2 * platform::kMillisecond;
constexpr hd_time kPatience = 5'000 * platform::kMillisecond;
constexpr const char* kRefusal = "the OS refuses to start a thread for a worker";

struct Carrierless {
  std::atomic<bool> marks[kMaxWorkers];  // Setting one hands that worker to the monitor.
  std::atomic<bool> any;                 // Set after a mark, and cleared before they are read.
  std::atomic<bool> has_warned;

  // The monitor's.
  hd_time next_retry;
  hd_time last_progress;
  uint32_t switches;
};
constinit Carrierless carrierless{};

void pass_threads_on(Worker& worker) {
  ThreadList threads;
  if (Thread* thread = std::exchange(worker.chosen, nullptr)) threads.push(*thread);
  if (Thread* thread = worker.next.exchange(nullptr)) threads.push(*thread);
  while (Thread* thread = worker.queue.pop()) threads.push(*thread);
  stop_searching_with_work(worker);  // Wakers must not count on its search.
  inject(threads);
}

// A thread that is bound, or back from a foreign call, has an OS thread of its own.
bool lend_to_ready_carrier(Worker& worker) {
  const Thread* taker = nullptr;
  ThreadList others;
  for (size_t left = workers.injected.size(); left > 0; --left) {
    Thread* thread = workers.injected.pop();
    if (thread == nullptr) break;
    if (taker == nullptr && thread->carrier != nullptr) {
      taker = thread;
    } else {
      others.push(*thread);
    }
  }
  inject(others);
  if (taker != nullptr) offer_worker(*taker, worker);
  return taker != nullptr;
}

bool has_nothing_to_run_yet(const Worker& worker) {
  return worker.pinned.empty() && workers.injected.empty() && workers.spent.empty() &&
         (policy == nullptr || !policy->has_work_for(worker)) &&
         (!worker.timers.empty() || events_are_awaited());
}

bool is_making_progress() {
  uint32_t switches = 0;
  bool running = false;
  bool needed = false;
  for (const Worker& worker : all_workers()) {
    switches += worker.switches.read() + worker.foreign_calls.read();
    running = running || worker.activity.load() == Worker::kRunning;
    needed = needed || (carrierless.marks[worker.index].load() && !has_nothing_to_run_yet(worker));
  }
  return std::exchange(carrierless.switches, switches) != switches || running || !needed;
}

}  // namespace

void leave_to_monitor(Worker& worker) {
  if (seeded || !start_monitor()) {
    if (workers.halting.load()) return;
    platform::fatal("%s", kRefusal);
  }
  if (!carrierless.has_warned.exchange(true)) platform::warn("%s; going on with fewer", kRefusal);
  carrierless.marks[worker.index].store(true);
  carrierless.any.store(true);
  wake_monitor();
}

hd_time mind_carrierless_workers(hd_time now) {
  if (!carrierless.any.load()) {
    carrierless.last_progress = 0;
    return HD_FOREVER;
  }
  if (now < carrierless.next_retry) return carrierless.next_retry;
  carrierless.any.store(false);
  for (Worker& worker : all_workers()) {
    if (!carrierless.marks[worker.index].exchange(false)) continue;
    pass_threads_on(worker);
    if (!lend_to_ready_carrier(worker)) release_worker(worker);
  }
  if (is_making_progress() || carrierless.last_progress == 0) carrierless.last_progress = now;
  if (now - carrierless.last_progress > kPatience) {
    platform::fatal("%s, and no other can run the threads that are ready", kRefusal);
  }
  return carrierless.next_retry = now + kRetryInterval;
}

void forget_carrierless_workers() { std::construct_at(&carrierless); }

}  // namespace heddle::sched
