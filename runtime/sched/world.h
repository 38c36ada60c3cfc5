// What the scheduler offers the collector: pauses, workers' mutator blocks and threads' roots.
#pragma once

#include <cstddef>
#include <mutex>

#include "heddle/abi.h"
#include "platform/allocator.h"
#include "platform/function_ref.h"

namespace heddle::sched {

struct Thread;

// One per worker, zero at first, and kept until shutdown even if the worker retires. Only the
// thread that the worker runs may touch it, or anyone during a pause.
struct Mutator {
  hd_mutator inlined;
  void* collector_state;
};

// The mutator of the worker that runs the caller, valid until the next safepoint. On a host thread
// it is a fatal error that names the public function `caller`.
Mutator& current_mutator(const char* caller);

// A poll for the runtime's own loops. It stops for a pause and yields at the end of a slice, but
// leaves interrupts and stack overflow to the program's next poll. Green threads only.
void poll_in_runtime();

// During a pause, or at shutdown.
void for_each_mutator(FunctionRef<void(Mutator&)> visit);

// Runs `job` on the calling green thread while every other is stopped at a safepoint, waiting or
// in a foreign call, and no host thread holds a PauseExclusion. The job's own frames are not
// roots, it has about 24 KB of stack, and it must not reach a safepoint. If another thread's pause
// comes first, this waits that one out instead and returns false. A safepoint.
bool try_pause(FunctionRef<void()> job);

inline void pause(FunctionRef<void()> job) {
  while (!try_pause(job)) {
  }
}

// Lends out the workers that a pause has stopped in mid-run: their cores are awake and their
// caches warm. Each of them calls `job` once, with as little stack as the pause's own job. They
// may come late or not at all; the destructor turns away the latecomers and waits for the rest.
class BorrowedWorkers {
 public:
  BorrowedWorkers(unsigned at_most, FunctionRef<void()> job);
  BorrowedWorkers(const BorrowedWorkers&) = delete;
  ~BorrowedWorkers();

  // How many were asked.
  unsigned count() const { return count_; }

 private:
  FunctionRef<void()> job_;
  unsigned count_;
};

// Keeps a pause from starting while a host thread touches roots, or holds a lock that a fork
// must not copy. It nests, and does nothing on a green thread, which excludes pauses by not
// reaching a safepoint.
class PauseExclusion {
 public:
  PauseExclusion() {
    HD_TLS_LOAD(green_thread_, thread);
    if (green_thread_ == nullptr) [[unlikely]]
      enter();
  }
  PauseExclusion(const PauseExclusion&) = delete;
  ~PauseExclusion() {
    if (green_thread_ == nullptr) [[unlikely]]
      leave();
  }

 private:
  static void enter();
  static void leave();

  hd_thread_head* green_thread_;
};

// Holds a lock that a pause does without, since no pause can start meanwhile.
template <typename Lock>
class ExcludingGuard {
 public:
  explicit ExcludingGuard(Lock& lock) : guard_(lock) {}

 private:
  PauseExclusion exclusion_;
  std::lock_guard<Lock> guard_;
};

enum class ThreadSet {
  kAll,
  kChanged,  // Those whose roots may have changed since the last call of take_threads.
};

// Appends to `threads`. Once per collection, during the pause.
void take_threads(ThreadSet which, platform::Vector<Thread*>& threads);

// Reports the word-aligned ranges of one thread to scan conservatively. A range may be a temporary
// that is gone when `scan` returns. During a pause, from any number of markers at once.
void visit_roots(const Thread& thread, FunctionRef<void(const void* start, size_t size)> scan);

}  // namespace heddle::sched
