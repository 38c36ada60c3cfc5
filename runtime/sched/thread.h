// The record of a green thread, or of a host thread that waits on the runtime's objects.
//
// Records are never freed while the runtime is started, only reused. So a stale pointer to one is
// safe to follow, and the lock-free protocols need only detect that it is stale.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "context/context.h"
#include "heddle/thread.h"
#include "platform/futex.h"
#include "sched/timer_queue.h"
#include "sched/wait_list.h"

namespace heddle::sched {

struct Carrier;
struct Worker;
class Timers;

// A lock that its owner's end releases. The owner keeps a list of them, latest first.
struct HeldLock {
  HeldLock* next;
};

// What a thread waits for. The scheduler only records it; reports read it.
struct WaitReason {
  enum class Kind : uint8_t { kOther, kMutex, kJoin };  // What `object` is.

  const char* what = nullptr;
  const void* object = nullptr;
  Kind kind = Kind::kOther;
  bool interruptible = true;
};

// The parts that few threads need. Created under Thread::lock.
struct ThreadExtras {
  char* name = nullptr;
  Timer alarm;
  Timers* alarm_timers = nullptr;  // Where the alarm was last set.
  hd_interrupts alarm_reasons = 0;
  platform::Event host_wakeup;  // What a host thread sleeps on.
};

struct alignas(64) Thread {
  // Bits of `flags`, beside the public HD_THREAD_* ones.
  static constexpr uint16_t kHost = 1 << 8;         // Stands for a host thread, and has no stack.
  static constexpr uint16_t kEndsProcess = 1 << 9;  // The main thread of a forked child.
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

  Waiter waiter;
  WaitReason reason;          // Of the current wait, or else the last.
  hd_time waiting_since = 0;  // For a mutex.
  Timer timer;
  HeldLock* held_locks = nullptr;
  hd_entry entry = nullptr;
  Thread* next_changed = nullptr;
  Thread* nested = nullptr;  // See set_nested_thread.
  uint32_t preemption_disabled = 0;

  // `lock` guards what follows. A handle is valid while its generation is the record's.
  platform::SpinLock lock;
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

// Implemented by the mutex: the scheduler's only calls up into `sync`.
// Releases the locks of a thread that is ending.
void release_held_locks(Thread& owner);
// Withdraws a thread that will never run again from the mutex that it was waiting for.
void abandon_mutex_wait(Thread& waiter);

}  // namespace heddle::sched
