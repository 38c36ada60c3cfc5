#include "diag/observation.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "diag/debugger.h"
#include "diag/statistics.h"
#include "diag/trace.h"
#include "platform/clock.h"
#include "sched/current.h"
#include "sched/worker.h"

namespace heddle::diag {
namespace {

using sched::Thread;
using statistics::Measure;

// What is known of a thread while it does not run. Whoever makes it ready writes `readiness`, and
// the worker that it leaves `parked_on_mutex_at`. The worker that runs it next takes both, ordered
// after them by the run queue and by Thread::parking.
struct Absence {
  trace::Readiness readiness;
  hd_time parked_on_mutex_at = 0;
};

// An Absence for each thread record, made a page at a time.
class AbsenceTable {
 public:
  // Null if memory ran out.
  Absence* find(const Thread& thread) {
    std::atomic<Page*>& slot = pages_[thread.index / kPageSize];
    Page* page = slot.load(std::memory_order_acquire);
    if (page == nullptr) {
      auto* created = platform::create<Page>();
      if (slot.compare_exchange_strong(page, created)) {
        page = created;
      } else {
        platform::destroy(created);
      }
    }
    return page != nullptr ? &(*page)[thread.index % kPageSize] : nullptr;
  }

  void clear() {
    for (std::atomic<Page*>& slot : pages_) {
      if (slot.load() == nullptr) continue;
      platform::destroy(slot.exchange(nullptr));
    }
  }

 private:
  static constexpr size_t kPageSize = 8192;
  using Page = std::array<Absence, kPageSize>;

  std::atomic<Page*> pages_[sched::kMaxThreads / kPageSize] = {};
};

struct Observation {
  platform::Lock switch_lock;            // Orders changes of `timing_since`. A leaf.
  std::atomic<hd_time> timing_since{0};  // 0 while timing is off.
  std::atomic<pid_t> unfinished_in{0};   // The process that still owes a trace or statistics.
  bool exit_handler_installed = false;
  AbsenceTable absences;
};
constinit Observation observation;

// What began before timing was switched on may be left over from an earlier time.
void measure(Measure what, hd_time start, hd_time end, uint32_t worker = 0) {
  const hd_time since = observation.timing_since.load(std::memory_order_relaxed);
  if (since != 0 && start >= since) statistics::record(what, end - start, worker);
}

void note_readiness(const Thread& thread, bool spawned) {
  Absence* absence = thread.has(Thread::kHost) ? nullptr : observation.absences.find(thread);
  if (absence == nullptr) return;
  if (spawned) *absence = {};  // The record's last thread may have been dropped in mid-wait.
  absence->readiness = {.at = sched::observer::clock(), .spawned = spawned};
  if (const Thread* waker = sched::running_thread()) {
    absence->readiness.waker = waker->running_worker().index;
  }
}

void note_arrival(uint32_t worker, Thread& thread, hd_time now) {
  Absence absence;
  if (Absence* recorded = observation.absences.find(thread)) std::swap(absence, *recorded);
  measure(Measure::kRunQueueDelay, absence.readiness.at, now, worker);
  measure(Measure::kLockWait, absence.parked_on_mutex_at, now, worker);
  trace::begin_slice(worker, thread, now, absence.readiness);
}

void note_requeueing(const sched::Worker& worker, hd_time now, const char* reason) {
  if (Absence* absence = observation.absences.find(*worker.departed)) absence->readiness = {now};
  trace::end_slice(worker.index, now, reason);
}

void note_wait(const sched::Worker& worker, hd_time now) {
  const sched::WaitReason& reason = worker.departed->reason;
  if (Absence* absence = observation.absences.find(*worker.departed)) {
    absence->parked_on_mutex_at = reason.kind == sched::WaitReason::Kind::kMutex ? now : 0;
  }
  trace::end_slice(worker.index, now, "blocked", reason.what);
}

void settle_up(trace::Caller caller) {
  // The child of a plain fork() inherits the exit handler, but not the debt.
  if (observation.unfinished_in.load() == 0) return;
  if (pid_t self = getpid(); !observation.unfinished_in.compare_exchange_strong(self, 0)) return;
  trace::finish(caller);
  if (sched::settings.stats != 0) statistics::print();
}

}  // namespace

const char* start_observing() {
  describe_layout_to_debuggers();
  const hd_options& settings = sched::settings;
  if (settings.trace == nullptr && settings.stats == 0) return nullptr;
  if (const int error = settings.trace != nullptr ? trace::start(settings.trace) : 0) {
    static constinit char line[384] = {};
    std::snprintf(line, sizeof line, "HEDDLE_TRACE=%.*s: cannot write the trace: %s",
                  static_cast<int>(std::min<size_t>(std::strcspn(settings.trace, "\n"), 256)),
                  settings.trace, std::strerror(error));
    return line;
  }
  hd_stats_set_timing(settings.stats != 0);
  observation.unfinished_in.store(getpid());
  platform::set_last_rites([] { settle_up(trace::Caller::kDying); });
  if (!std::exchange(observation.exit_handler_installed, true)) std::atexit(hd_before_exit);
  return nullptr;
}

void stop_observing() {
  trace::stop();
  hd_stats_set_timing(false);
  observation.absences.clear();
  statistics::reset();
}

void observe_child_of_fork(Thread& self) {
  std::construct_at(&observation.switch_lock);
  if (observation.unfinished_in.load() != 0) observation.unfinished_in.store(getpid());
  trace::restart_after_fork(self);
}

void save_trace_at_fault() { trace::flush(trace::Caller::kDying); }

}  // namespace heddle::diag

namespace heddle::sched::observer {

using namespace diag;

hd_time clock() { return platform::real_now(); }

void spawned(const Thread& thread) { note_readiness(thread, true); }
void woke(const Thread& thread) { note_readiness(thread, false); }

void switched(const Worker& worker) {
  const hd_time now = clock();
  switch (worker.departure) {
    case Departure::kNone: break;
    case Departure::kWaits: note_wait(worker, now); break;
    case Departure::kYields: note_requeueing(worker, now, "yielded"); break;
    case Departure::kPreempted: note_requeueing(worker, now, "preempted"); break;
    case Departure::kEnded: trace::end_slice(worker.index, now, "ended"); break;
  }
  if (worker.current != nullptr) note_arrival(worker.index, *worker.current, now);
}

void taken_from_foreign_call(const Worker& worker) {
  trace::end_slice(worker.index, clock(), "foreign call");
  trace::flush_before_rest(worker.index);
}

void back_from_foreign_call(const Worker& worker, Thread& thread) {
  note_arrival(worker.index, thread, clock());
}

void stole(const Worker& thief, const Worker& victim) {
  trace::add_steal(thief.index, victim.index);
}

void about_to_rest(const Worker& worker) { trace::flush_before_rest(worker.index); }

void renamed(hd_thread thread) { trace::rename(thread); }

void finished(Phase phase, uint32_t marker, hd_time start) {
  const hd_time now = clock();
  if (phase == Phase::kPause) measure(Measure::kPause, start, now);
  if (phase == Phase::kStopping) measure(Measure::kTimeToSafepoint, start, now);
  trace::add_phase(phase, marker, start, now);
}

}  // namespace heddle::sched::observer

using namespace heddle;
using namespace heddle::diag;

bool hd_stats_set_timing(bool timing) {
  const std::lock_guard held(observation.switch_lock);
  const bool was_timing = observation.timing_since.load() != 0;
  if (timing != was_timing) observation.timing_since.store(timing ? sched::observer::clock() : 0);
  sched::observer::switched_on.store(timing || trace::started());
  return was_timing;
}

void hd_trace_file_flush() { trace::flush(trace::Caller::kOrderly); }

void hd_before_exit() { settle_up(trace::Caller::kOrderly); }
