// A worker: the right to run green threads, with the queues and caches that go with it. One carrier
// (an OS thread) holds it at a time, and alone touches the fields that are not atomic.
#pragma once

#include <atomic>
#include <span>

#include "context/stack.h"
#include "sched/run_queue.h"
#include "sched/settings.h"
#include "sched/thread_table.h"
#include "sched/timers.h"
#include "sched/world.h"

namespace heddle::sched {

// A count that one thread advances and others watch for change.
class Ticker {
 public:
  uint32_t read() const { return static_cast<uint32_t>(total()); }
  uint64_t total() const { return count_.load(std::memory_order_relaxed); }
  void advance() { count_.store(total() + 1, std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> count_{0};
};

// Why a thread left its worker; what remains to be done once its registers are saved.
enum class Departure : uint8_t { kNone, kWaits, kYields, kPreempted, kEnded };

struct alignas(128) Worker {
  // Bits of `requests`.
  enum : uint32_t {
    kPause = 1 << 0,       // Stop for a pause.
    kPreempt = 1 << 1,     // The slice is over.
    kLookAround = 1 << 2,  // At the next switch, see to timers and the shared queues.
    kMakeRoom = 1 << 3,    // kPreempt, if a thread from outside or a more urgent one waits.
    // Never served, and only under a policy: the poll word stays poisoned, so that every poll comes
    // to Policy::count_poll.
    kCountPolls = 1 << 8,
  };
  // Values of `activity`. Any other is the address of the Carrier that is in a foreign call.
  enum : uintptr_t {
    kAway = 0,     // Asleep, or between carriers.
    kRunning = 1,  // May be touching the heap: a pause waits for it.
    kStopped = 2,  // Waiting for a pause to end.
  };
  // Values of `rest`: how an idle worker is to be woken. See idle.h.
  enum class Rest : uint8_t { kAwake, kSleeping, kPolling, kVacant };

  Worker() { activity.store(kAway); }

  // Read by thieves.
  RunQueue queue;
  std::atomic<Thread*> next{nullptr};  // Runs next, in what is left of the current slice.
  Ticker switches;
  Ticker handoffs;  // Uses of `next`.

  // The carrier's, on the path of every switch.
  alignas(64) std::atomic<uint32_t> requests{0};
  Ticker slices;
  Carrier* carrier = nullptr;
  hd_tls* tls = nullptr;  // The carrier's. Written under `poll_word_lock`.
  Thread* current = nullptr;
  Thread* departed = nullptr;
  Departure departure = Departure::kNone;
  bool pinned_turn = false;
  bool slice_from_spent = false;
  bool thread_was_preempted = false;
  bool searching = false;
  uint32_t index = 0;
  Thread* chosen = nullptr;           // Picked already, but it takes the carrier's loop to run it.
  Thread* changed_threads = nullptr;  // See note_roots_changed.
  SharedQueue pinned;
  context::Context ended_context;  // An ended thread's, until its stack is freed.
  context::Stack ended_stack;
  Mutator* mutator = nullptr;

  hd_time spent_turn_due = 0;
  uint32_t random_state = 0;
  uint32_t selections = 0;     // Counts the random draws of hd_select.
  uint32_t handoffs_seen = 0;  // Of the other workers, at the end of the last search.
  hd_time nap = 0;
  hd_time stole_at = 0;   // 0 unless it is running the threads of its last theft.
  hd_time hold_back = 0;  // How long it last stayed away, after a theft that did not pay.
  uint32_t switches_at_theft = 0;

  // For statistics.
  Ticker preemptions;
  Ticker steals;

  // A foreign call that an earlier run of the runtime left behind may be looking at this word. The
  // union spares it an initialization, which would not be atomic.
  union {
    alignas(64) std::atomic<uintptr_t> activity;
  };
  Ticker foreign_calls;
  std::atomic<Rest> rest{Rest::kVacant};
  platform::Event wakeup;
  // Keeps `tls` from going away under poison().
  platform::RankedSpinLock<platform::LockRank::kLeaf> poll_word_lock;
  Timers timers;

  RecordCache records;
  context::StackCache stacks;

  bool has_local_work() const {
    return chosen != nullptr || next.load(std::memory_order_relaxed) != nullptr || !queue.empty() ||
           !pinned.empty();
  }
  bool retired() const;

  // Sends the running thread's next poll down its slow path. The thread may be restoring its limit
  // at that moment and erase this, so whoever needs an answer repeats it until there is one.
  void poison();
  void request(uint32_t what) {
    requests.fetch_or(what);
    poison();
  }
};

// What all workers share.
struct Workers {
  // Workers from `active` up to `created` are retired: they fire the timers that they still have,
  // and pass on every thread.
  std::atomic<uint32_t> active{0};
  std::atomic<uint32_t> created{0};
  std::atomic<bool> closing{false};  // Shutdown has begun: no thread is spawned.
  std::atomic<bool> halting{false};  // Shutdown is ending: no thread is run.
  // Static storage, because a foreign call that outlives a shutdown looks at its worker once more.
  Worker* all = nullptr;

  alignas(64) SharedQueue injected;  // Made ready by someone with no worker.
  alignas(64) SharedQueue spent;     // Preempted. They run when nothing else would, or in turns.
};
extern constinit Workers workers;

inline bool Worker::retired() const { return index >= workers.active.load(); }
inline std::span<Worker> all_workers() { return {workers.all, workers.created.load()}; }
inline std::span<Worker> active_workers() { return {workers.all, workers.active.load()}; }

// Creates the workers that are missing, vacant. False if memory ran out.
bool resize_workers(uint32_t count);
void destroy_workers();
// In a forked child: empties every queue and timer set, and vacates every worker but `own`.
void reset_workers_after_fork(Worker& own);

}  // namespace heddle::sched
