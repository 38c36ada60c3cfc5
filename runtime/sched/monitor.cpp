#include "sched/monitor.h"

#include <algorithm>
#include <memory>

#include "platform/os_thread.h"
#include "sched/carrierless.h"
#include "sched/deadlock.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/foreign.h"
#include "sched/inspector.h"
#include "sched/seeded.h"

namespace heddle::sched {

constinit MonitorPlan monitor_plan;

namespace {

using platform::kMicrosecond;
using platform::kMillisecond;

constexpr hd_time kFirstForeignLook = 50 * kMicrosecond;
constexpr hd_time kLongestForeignLook = 500 * kMicrosecond;
constexpr hd_time kEventLook = kMillisecond;
constexpr hd_time kSignalRepeat = kMillisecond;
constexpr hd_time kSeededLook = 20 * kMillisecond;
constexpr hd_time kTrimBreak = kMillisecond;
constexpr hd_time kTrimInterval = 250 * kMillisecond;

constinit std::atomic<void (*)()> monitor_errand{nullptr};
constinit std::atomic<bool (*)(bool)> memory_errand{nullptr};

// Follows a Ticker, to tell for how long it has stood still.
class Watch {
 public:
  hd_time still_for(const Ticker& ticker, hd_time now) {
    if (const uint32_t count = ticker.read(); count != count_ || since_ == 0) {
      count_ = count;
      since_ = now;
    }
    return now - since_;
  }

 private:
  uint32_t count_ = 0;
  hd_time since_ = 0;
};

class Monitor {
 public:
  std::atomic<bool> stopping{false};

  void wake() {
    wakeup_.notify();
    platform::fence_after_atomic_update();  // Pairs with sleep_in_poller.
    if (!is_in_poller_.load()) return;
    wakers_.fetch_add(1);
    if (is_in_poller_.load()) wake_event_seat();
    wakers_.fetch_sub(1);
  }

  void run() {
    platform::use_precise_timers();
    next_trim_ = seeded ? HD_FOREVER : platform::now() + kTrimInterval;
    while (!stopping.load()) {
      const hd_time now = platform::now();
      hd_time next = seeded ? look_under_seed(now) : look(now);
      // Under a seed timers are not the monitor's, so it names no time for them to be earlier than.
      monitor_plan.next_look.store(!watches_workers_ ? HD_FOREVER : seeded ? 0 : next);
      // A worker that woke during the look found nobody to tell.
      if (!watches_workers_ && !all_idle()) continue;
      // One that a host drives may even be idle again, and have left the policy a timer.
      if (!watches_workers_ && !seeded && policy != nullptr) {
        const PauseExclusion exclusion;
        next = std::min(next, policy->mind(now));
      }
      sleep(std::min(next, next_trim_));
      monitor_plan.next_look.store(0, std::memory_order_relaxed);
    }
    // A signal handler may be about to use the poller, which a shutdown is about to free.
    for (platform::Backoff backoff; wakers_.load() != 0;) backoff.pause();
  }

 private:
  struct Watches {
    Watch slices;
    Watch switches;
    Watch foreign_calls;
  };

  static bool all_idle() {
    return idle_counts.idle.load() == static_cast<int32_t>(workers.created.load());
  }

  // One quiet look comes before the sleep, so that a program that is idle for moments at a time
  // does not have to wake the monitor each time. Returns whether any worker is awake.
  bool note_activity() {
    const bool active = !all_idle();
    watches_workers_ = std::exchange(was_active_, active) || active;
    return active;
  }

  // With every worker idle, the seat is free only if none of them can sleep in it, as those that a
  // host drives cannot.
  void sleep(hd_time deadline) {
    if (EventSource* events = watches_workers_ || seeded ? nullptr : take_event_seat()) {
      sleep_in_poller(*events, deadline);
      leave_event_seat();
    } else {
      wakeup_.wait(deadline);
    }
  }

  void sleep_in_poller(EventSource& events, hd_time deadline) {
    // `wake` notifies and then reads the flag, so at least one of us sees the other.
    is_in_poller_.store(true);
    platform::full_fence();
    events.collect(wakeup_.wait(HD_NO_WAIT) ? HD_NO_WAIT : deadline);
    is_in_poller_.store(false);
    const PauseExclusion exclusion;
    deliver([&](ThreadList& woken) { events.dispatch(woken); });
  }

  // Returns when to look next.
  hd_time look(hd_time now) {
    const PauseExclusion exclusion;
    const hd_time slice = slice_length();
    next_look_ = HD_FOREVER;
    saw_foreign_call_ = false;
    const bool active = note_activity();
    if (watches_workers_) {
      look_by(now + std::clamp(slice / 4, std::min(slice, 250 * kMicrosecond), 5 * kMillisecond));
      if (next_trim_ == HD_FOREVER) next_trim_ = now + kTrimInterval;
    }

    for (Worker& worker : all_workers()) {
      if (worker.rest.load() != Worker::Rest::kAwake) continue;
      mind_foreign_call(worker, now);
      mind_slice(worker, now, slice);
      mind_timers(worker, now);
      if (worker.next.load() != nullptr) announce_handoff();
    }
    run_monitor_errand();
    if (policy != nullptr) look_by(policy->mind(now));
    mind_events(now);
    make_room_for_injected(now);
    plan_for_foreign_calls(now);
    if (!active) look_by(inspect_idle_program(now));
    if (signal_interrupted_calls()) look_by(now + kSignalRepeat);
    if (now >= next_trim_) {
      const bool stacks_remain = context::age_stack_pool();
      const auto errand = memory_errand.load();
      const bool errand_remains = errand != nullptr && errand(!active);
      next_trim_ = stacks_remain || errand_remains ? now + kTrimInterval : HD_FOREVER;
      trimming_ = true;
    }
    trimming_ = trimming_ && context::trim_stack_pool();
    if (trimming_) look_by(platform::now() + kTrimBreak);
    look_by(mind_carrierless_workers(now));
    return next_look_;
  }

  // The worker sees to everything itself, at steps of its own choosing, unless it is idle or in a
  // foreign call. See seeded.h.
  hd_time look_under_seed(hd_time now) {
    const PauseExclusion exclusion;
    Worker& worker = workers.all[0];
    const bool active = note_activity();
    const uintptr_t activity = worker.activity.load();
    const hd_time quiet =
        watches_[0].foreign_calls.still_for(worker.foreign_calls, platform::real_now());
    if (quiet >= kSeededForeignPatience) take_worker_from_foreign_call(worker, activity);
    if (!active || (is_foreign(activity) && quiet >= kSeededLook)) run_monitor_errand();
    if (!active) policy->mind(now);
    if (signal_interrupted_calls()) return now + kSignalRepeat;
    return watches_workers_ ? now + kSeededLook : HD_FOREVER;
  }

  void look_by(hd_time time) { next_look_ = std::min(next_look_, time); }

  void mind_slice(Worker& worker, hd_time now, hd_time slice) {
    const hd_time used = watches_[worker.index].slices.still_for(worker.slices, now);
    if (used >= slice || (worker.retired() && worker.activity.load() == Worker::kRunning)) {
      worker.request(Worker::kPreempt);
    } else {
      look_by(now + slice - used);
      if (!workers.spent.empty()) worker.requests.fetch_or(Worker::kLookAround);
    }
  }

  void mind_foreign_call(Worker& worker, hd_time now) {
    const uintptr_t activity = worker.activity.load();
    const hd_time quiet = watches_[worker.index].foreign_calls.still_for(worker.foreign_calls, now);
    saw_foreign_call_ = saw_foreign_call_ || quiet == 0 || is_foreign(activity);
    if (quiet < kFirstForeignLook || !is_foreign(activity)) return;
    if (policy != nullptr && !policy->takes_from_foreign_call(worker, quiet)) return;
    if (take_worker_from_foreign_call(worker, activity)) foreign_look_ = kFirstForeignLook;
  }

  // Looks are frequent while calls turn out to block, and rarer while they all return quickly.
  void plan_for_foreign_calls(hd_time now) {
    monitor_plan.minding_foreign_calls.store(saw_foreign_call_, std::memory_order_relaxed);
    if (saw_foreign_call_) look_by(now + foreign_look_);
    foreign_look_ =
        saw_foreign_call_ ? std::min(foreign_look_ * 2, kLongestForeignLook) : kFirstForeignLook;
  }

  void mind_timers(Worker& worker, hd_time now) {
    // A worker that goes from thread to thread fires its own timers, and keeps their threads.
    const hd_time unswitched = watches_[worker.index].switches.still_for(worker.switches, now);
    if (worker.timers.earliest() <= now) {
      if (unswitched == 0) {
        worker.requests.fetch_or(Worker::kLookAround);
      } else {
        deliver([&](ThreadList& woken) { worker.timers.fire_due(now, woken); });
      }
    }
    look_by(std::max(worker.timers.earliest(), now + kTimerTolerance));
  }

  void mind_events(hd_time now) {
    if (!events_are_awaited()) return;
    if (!event_seat_is_taken()) {
      if (now >= next_event_look_) {
        next_event_look_ = now + kEventLook;
        deliver([](ThreadList& woken) { poll_events(woken); });
      }
      // A worker that found the seat taken, by us or another passer-by, is asleep beside it.
      wake_any_worker();
    }
    if (watches_workers_) look_by(now + kEventLook);
  }

  static void deliver(FunctionRef<void(ThreadList&)> wake_some) {
    ThreadList woken;
    const WakeToken token;
    wake_some(woken);
    inject(woken);
  }

  // Threads woken from outside do not wait for a slice to end: they displace threads that have been
  // running since the last look, and come first at the next switch of the others.
  void make_room_for_injected(hd_time now) {
    size_t waiting = workers.injected.size();
    if (waiting == 0) return;
    look_by(now + kTimerTolerance);
    if (idle_counts.searching.load() != 0) return;
    for (Worker& worker : all_workers()) {
      const uintptr_t activity = worker.activity.load();
      if (waiting == 0 || (activity != Worker::kRunning && !is_foreign(activity))) continue;
      if (watches_[worker.index].switches.still_for(worker.switches, now) == 0) {
        worker.requests.fetch_or(Worker::kLookAround);
      } else {
        worker.request(Worker::kMakeRoom);
        if (activity == Worker::kRunning) --waiting;  // A call may be long in returning.
      }
    }
  }

  platform::Event wakeup_;
  std::atomic<bool> is_in_poller_{false};
  std::atomic<uint32_t> wakers_{0};  // Those who may be ending that sleep.

  // The monitor's own.
  Watches watches_[kMaxWorkers];
  hd_time next_look_ = HD_FOREVER;
  hd_time next_trim_ = HD_FOREVER;
  hd_time next_event_look_ = 0;
  hd_time foreign_look_ = kFirstForeignLook;
  bool saw_foreign_call_ = false;
  bool was_active_ = false;
  bool watches_workers_ = false;  // The next look is soon enough for a worker that wakes.
  bool trimming_ = false;
};

constinit platform::RankedLock<platform::LockRank::kStartup> start_lock;
constinit platform::OsThread os_thread;
constinit Monitor monitor;

}  // namespace

bool start_monitor_thread() {
  // Also before the lock, which stop_monitor holds while the monitor itself may come here.
  if (workers.halting.load()) return false;
  const std::lock_guard held(start_lock);
  if (monitor_plan.started.load()) return true;
  if (workers.halting.load()) return false;
  forget_carrierless_workers();
  monitor.stopping.store(false);
  monitor_plan.started.store(
      os_thread.start("heddle-monitor", [](void*) { monitor.run(); }, nullptr));
  return monitor_plan.started.load();
}

void wake_monitor() {
  monitor_plan.next_look.store(0, std::memory_order_relaxed);
  monitor.wake();
}

void set_monitor_errand(void (*errand)()) { monitor_errand.store(errand); }

void set_memory_errand(bool (*errand)(bool idle)) { memory_errand.store(errand); }

void run_monitor_errand() {
  if (const auto errand = monitor_errand.load()) errand();
}

void stop_monitor() {
  const std::lock_guard held(start_lock);
  if (!monitor_plan.started.exchange(false)) return;
  monitor.stopping.store(true);
  wake_monitor();
  os_thread.join();
}

void forget_monitor() {
  std::construct_at(&start_lock);
  std::construct_at(&monitor);
  std::construct_at(&monitor_plan);
}

}  // namespace heddle::sched
