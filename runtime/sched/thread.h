// The record of a green thread, or of a host thread that waits on the runtime's objects.
//
// Records stay in place while the runtime is started. So a stale pointer to one is safe to follow,
// and the lock-free protocols need only detect that it is stale. A free record may be zeroed, when
// its page goes back to the OS; thread_table.cpp keeps the counts that must outlive that.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <utility>

#include "context/context.h"
#include "heddle/thread.h"
#include "platform/futex.h"
#include "sched/timer_queue.h"
#include "sched/wait_list.h"

struct hd_spark;

namespace heddle::sched {

struct Carrier;
struct ExitHandler;
struct Worker;
class Timers;

// A lock that its owner's end releases. The owner keeps a list of them, latest first.
struct HeldLock {
  HeldLock* next;
};

// The objects of a wait that any one of them can end. It stays in place while the wait lasts.
struct SeveralObjects {
  const void* const* first;
  size_t count;
  size_t stride = sizeof(void*);  // In bytes, so that the pointers can be fields of larger records.
  std::span<ExtraWaiter> waiters{};  // Those that `withdraw` has to take out of their lists.

  const void* operator[](size_t index) const {
    return *reinterpret_cast<const void* const*>(reinterpret_cast<const char*>(first) +
                                                 index * stride);
  }
};

// What a thread waits for. Reports show it, and the deadlock checks take it at its word: a wait on
// heap objects can be ended only by its deadline, an interrupt, or someone who can reach them.
struct WaitReason {
  // What `object` is.
  enum class Kind : uint8_t {
    kOther,      // Anything, or null.
    kMutex,      // A sync::Mutex.
    kJoin,       // A Thread.
    kSemaphore,  // An hd_semaphore.
    kSeveral,    // A SeveralObjects.
  };

  const char* what = nullptr;
  const void* object = nullptr;
  Kind kind = Kind::kOther;
  bool interruptible = true;
};

// A thread's edge in the waits-for graph. See dependence.h.
struct Dependence {
  std::atomic<const WaitReason*> lock{nullptr};  // Cleared under Thread::lock.
  std::atomic<hd_thread> joined{0};
  std::atomic<uint32_t> serial{0};  // Each declaration has a new one.

  bool declared() const {
    return lock.load(std::memory_order_acquire) != nullptr ||
           joined.load(std::memory_order_acquire) != 0;
  }
};

// What the deadlock checks remember of a thread.
struct DeadlockNotes {
  // A thread far along its chain of dependences. See dependence.cpp. Under Thread::lock.
  struct Shortcut {
    Thread* to = nullptr;
    uint32_t from_serial = 0;
    uint32_t to_serial = 0;
    uint64_t broken_chains = 0;
  } shortcut;

  // The rest changes only in a pause, or by the thread itself. See stuck.h.

  // Its part in the last cycle that it was found on.
  struct Edge {
    const void* object = nullptr;
    hd_thread holder = 0;
    uint32_t declaration = 0;  // Dependence::serial.
  } edge;

  uint64_t stuck_wait = 0;  // The serial number of the last wait that was reported as unreachable.
  uint8_t stuck_kind = 0;   // The hd_report_kind of the last report that ended a wait.
  bool suspects_cycle = false;    // And no pause has answered that yet.
  bool is_about_to_wait = false;  // It has looked for a cycle, and will not look again.
};

// What a thread that runs an alarm's callback is to do. See sync/alarm.cpp. Under Thread::lock.
struct AlarmPlan {
  void (*callback)(void* data, uint64_t expirations) = nullptr;  // Null if no call is to come.
  hd_time deadline = 0;
  int64_t period = 0;
  Timers* timers = nullptr;  // Where its first wait's timer is, until it starts.
  bool firing = false;
};

// See gc/allocation_limit.h. Only the thread itself touches it.
struct AllocationBudget {
  uint64_t remaining = 0;
  uint64_t grace = 0;
  uint64_t charged = 0;
  uint64_t overruns = 0;
  uint64_t reading = 0;  // Of its worker's odometer, when it was last charged.
  hd_interrupts reasons = 0;
  bool awaits_handler = false;  // It has not taken the last overrun's interrupt yet.
};

// The parts that few threads need. Created under Thread::lock.
struct ThreadExtras {
  DeadlockNotes deadlock;
  char* name = nullptr;
  Timer alarm;
  Timers* alarm_timers = nullptr;  // Where the alarm was last set.
  hd_interrupts alarm_reasons = 0;
  AlarmPlan alarm_plan;
  hd_spark* awaited_spark = nullptr;  // See sync/spark.cpp.
  AllocationBudget allocation;
  ExitHandler* exit_handlers = nullptr;  // The latest first. Only the thread itself adds one.
  platform::Event host_wakeup;           // What a host thread sleeps on.
};

struct alignas(64) Thread {
  // Bits of `flags`, beside the public HD_THREAD_* ones.
  static constexpr uint16_t kHost = 1 << 8;          // Stands for a host thread, and has no stack.
  static constexpr uint16_t kEndsProcess = 1 << 9;   // The main thread of a forked child.
  static constexpr uint16_t kUnderPolicy = 1 << 10;  // See policy.h.
  static constexpr uint16_t kHasExitHandlers = 1 << 11;
  static constexpr uint16_t kMayExceedHeapLimit = 1 << 13;  // See gc::pacer::heap_grace.
  static constexpr uint16_t kTransacts = 1 << 14;           // It has called hd_atomically.
  static constexpr uint16_t kMetered = 1 << 15;             // It has an allocation limit.
  enum class Life : uint8_t { kFree, kLive, kEnded, kNeverRan };

  // The collector's roots, beside the stack.
  struct Roots {
    hd_thread_head head;
    void* value;       // The argument, then the result.
    void* message;     // What a wait sends or has received.
    void* fiber;       // The running fiber, once the thread has any.
    void* root_fiber;  // The fiber that stands for the thread's own stack.
  } roots{};

  // The running stack, or a fiber's in its place.
  context::Context context;
  uintptr_t stack_limit = 0;
  context::Stack stack;

  // The worker that runs it or ran it last. Others read it only as a hint.
  std::atomic<Worker*> worker{nullptr};
  // Set while it may run on one OS thread only: if it is bound, or is back from a foreign call.
  Carrier* carrier = nullptr;
  Thread* next_ready = nullptr;  // Links a ThreadList, or the free records.

  std::atomic<uint64_t> wait_state{0};  // See wait.h.
  std::atomic<hd_interrupts> pending{0};
  std::atomic<hd_interrupts> mask{0};

  std::atomic<uint16_t> flags{0};      // Only the thread itself changes them once it has started.
  std::atomic<bool> unclaimed{false};  // Not started, and whoever clears this may start it.
  std::atomic<bool> changed{false};    // On a list of threads whose roots may have changed.
  std::atomic<bool> in_foreign_call{false};
  std::atomic<bool> parking{false};  // Waiting, but its registers are not saved yet.
  bool inside_wait = false;          // From arming a wait until that wait returns.
  context::StackClass stack_class = 0;
  uint8_t home = 0;  // A pinned thread's worker.
  uint32_t preemption_disabled = 0;

  Waiter waiter;
  WaitReason reason;  // Of the current wait, or else the last.

  // A plain wait and its wake-up touch nothing from here on.
  hd_time waiting_since = 0;  // For a mutex.
  Dependence dependence;
  const void* spawn_site = nullptr;  // A return address.
  Timer timer;
  HeldLock* held_locks = nullptr;
  hd_entry entry = nullptr;
  Thread* next_changed = nullptr;
  Thread* nested = nullptr;  // See set_nested_thread.

  // `lock` guards what follows. A handle is valid while its generation is the record's.
  platform::RankedSpinLock<platform::LockRank::kThread> lock;
  std::atomic<Life> life{Life::kFree};
  bool detached = false;
  bool permit = false;
  std::atomic<uint32_t> generation{0};
  uint32_t index = 0;
  WaitList joiners;
  WaitList permit_waiter;
  ThreadExtras* extras = nullptr;

  bool has(uint16_t any_of) const { return (flags.load(std::memory_order_relaxed) & any_of) != 0; }
  void add_flags(uint16_t added) { flags.fetch_or(added, std::memory_order_relaxed); }
  void remove_flags(uint16_t removed) {
    flags.fetch_and(static_cast<uint16_t>(~removed), std::memory_order_relaxed);
  }
  Worker& running_worker() const { return *worker.load(std::memory_order_relaxed); }
  hd_thread handle() const {
    return uint64_t{generation.load(std::memory_order_relaxed)} << 32 | index;
  }
  hd_interrupts unmasked_interrupts() const {
    return pending.load() & ~mask.load(std::memory_order_relaxed);
  }
};

static_assert(offsetof(Thread, roots.head) == 0, "hd_tls.thread points at the record");

// A first-in first-out list of threads that are in no other queue.
class ThreadList {
 public:
  bool empty() const { return first_ == nullptr; }
  Thread& front() const { return *first_; }

  void push(Thread& thread) {
    thread.next_ready = nullptr;
    (first_ != nullptr ? last_->next_ready : first_) = &thread;
    last_ = &thread;
  }

  Thread* pop() {
    Thread* thread = first_;
    if (thread != nullptr) first_ = thread->next_ready;
    return thread;
  }

 private:
  Thread* first_ = nullptr;
  Thread* last_ = nullptr;
};

// Implemented by the mutex, in `sync`.
// Releases the locks of a thread that is ending.
void release_held_locks(Thread& owner);
// Withdraws a thread that will never run again from the mutex that it was waiting for.
void abandon_mutex_wait(Thread& waiter);
// The owner of a mutex a moment ago, or null.
Thread* mutex_owner(const void* mutex);

// Implemented by the semaphore, for a thread whose wait there is over, and that is not ready yet:
// if it got nothing, those behind it are served now. The caller holds no lock of the scheduler.
void give_up_place_in_semaphore(Thread& waiter, ThreadList& woken);

// Implemented by the collector, for a running thread that is kMetered: it has got a worker, or is
// about to leave one.
void start_metering(Thread& self);
void stop_metering(Thread& self);

// The one thread that can end a wait, if there is such a thread. The wait's object must stay in
// place meanwhile, as it does in a pause and for the waiter itself.
inline Thread* holder_of(const WaitReason& reason) {
  switch (reason.kind) {
    case WaitReason::Kind::kMutex: return mutex_owner(reason.object);
    case WaitReason::Kind::kJoin: return static_cast<Thread*>(const_cast<void*>(reason.object));
    default: return nullptr;
  }
}

}  // namespace heddle::sched
