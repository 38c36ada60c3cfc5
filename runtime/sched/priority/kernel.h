// The state of the strict-priority policy, and the one way to change it.
//
// A strict order among all threads is a global fact, so one lock guards all of it. Every change is
// made inside a Decision, which then works out which workers are running the wrong thread.
//
// Invariants, outside a Decision:
//   K1. A thread is in one place: waiting, queued, seated, held or dormant.
//   K2. A seat is `wanted` if its worker would choose something else than it has, and that worker
//       has then been asked, or is about to be, once.
//   K3. A thread's level is the highest of its base, its boost and its lenders' levels.
//
// Lock order: Thread::lock, then the kernel's lock. That sleeps when contended, because its holder
// may have a lower OS priority than whoever wants it.
#pragma once

#include <bitset>

#include "sched/priority/ready_queue.h"
#include "sched/worker.h"

namespace heddle::sched::priority {

struct Band;
struct Seat;

// What the policy knows of a thread. It lies in a side table and, like a record, is never freed
// while the runtime is started.
struct Standing {
  enum class Place : uint8_t {
    kWaiting,  // Or not started, or in a foreign call that has lost its worker.
    kQueued,
    kSeated,
    kHeld,     // Ready but for its suspension.
    kDormant,  // A band's callback runner, between callbacks.
    kEnded,
  };

  hd_thread handle = 0;
  Place place = Place::kWaiting;
  Level base = HD_LEVEL_DEFAULT;
  Level boost = kNoLevel;  // While it has signals to handle.
  Level level = HD_LEVEL_DEFAULT;

  Waiter entry;  // In `queue`.
  ReadyQueue* queue = nullptr;
  int64_t ticket = 0;  // Orders the threads of one level across queues.
  Seat* seat = nullptr;
  bool turn_is_over = false;    // Once preempted, it goes to the back.
  bool keeps_its_turn = false;  // It was preempted in a foreign call, and comes back to the front.
  bool goes_dormant = false;
  bool runs_callbacks = false;
  Band* keeps_from_passes = nullptr;  // See HostDrive::entered.
  hd_time slice_used = 0;
  uint64_t polls = 0;  // Since it last yielded for them. The thread's own, without the lock.

  uint64_t suspensions = 0;
  bool suspended_itself = false;  // Cleared by a deadlock that ends the suspension.
  WaitList suspenders;            // They wait for it to leave its seat.

  // See inheritance.h.
  Standing* heir = nullptr;
  Waiter loan;  // In the heir's `lenders`.
  WaitList lenders;
  WaitList* line = nullptr;

  Thread& thread() const { return *entry.thread; }
};

// A worker, as the policy sees it.
struct Seat {
  Standing* occupant = nullptr;
  bool wanted = false;
  hd_time occupied_at = 0;  // Kept only if there are slices.
  std::atomic<int> os_thread_id{0};
  ReadyQueue own;  // The threads of its band, or those that are pinned to it.
};

struct Kernel {
  platform::RankedLock<platform::LockRank::kPolicy> lock;
  int64_t last_ticket = 0;
  bool frozen = false;  // The executor is being borrowed: nothing is seated.
  platform::Event all_still;
  std::atomic<bool> closing{false};
  ReadyQueue shared;
  Seat seats[kMaxWorkers];
};
extern constinit Kernel kernel;

// Holds the kernel's lock. Not a safepoint.
class Decision {
 public:
  Decision() { kernel.lock.lock(); }
  Decision(const Decision&) = delete;
  // Restores K2, unlocks, and then asks the workers and makes `woken` ready.
  ~Decision();

  ThreadList woken;
};

inline Seat& seat_of(const Worker& worker) { return kernel.seats[worker.index]; }

// Of a green thread. The thread itself needs no lock to find its own.
Standing& standing_of(const Thread& thread);

// `park` for a wait that was armed inside a Decision, with the thread's waiter in a list or a line
// that the kernel's lock guards.
hd_status park_in_kernel(Thread& self, hd_time deadline);

// The rest needs the lock.

// Gives a new green thread its standing, or a host thread, unless it has one. Null if memory ran
// out.
Standing* enrol(Thread& thread);
// Null unless the handle names a green thread that has not ended.
Standing* find_standing(hd_thread handle);
void for_each_standing(FunctionRef<void(Standing&)> visit);

enum class End : uint8_t { kFront, kBack };
// For a thread that is ready and in no place. It is held instead if it is suspended.
void enqueue(Standing& standing, End end);
void dequeue(Standing& standing);
// The thread that the seat's worker would take next, or null.
Standing* first_for(const Seat& seat);
// The same, within one level.
Standing* first_for(const Seat& seat, Level level);

void take_seat(Decision& decision, Standing& standing, Worker& worker);
void leave_seat(Decision& decision, Standing& standing);
// Whether the occupant has to go, whatever else is ready.
bool must_leave(const Seat& seat);
void resume_fully(Standing& standing);

// At shutdown; and in a forked child, which keeps the table.
void clear_kernel();
void free_standings();

}  // namespace heddle::sched::priority
