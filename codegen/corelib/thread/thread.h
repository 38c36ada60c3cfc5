// Thread: a green thread of the runtime, and what Ruby adds to it.
#pragma once

#include "corelib/object/control.h"
#include "corelib/thread/spin_lock.h"

namespace rb {

struct Array;
struct Fiber;
struct InterruptMask;
struct PendingInterrupt;
struct ThreadGroup;
struct Timer;

// Why a Ruby thread is interrupted.
enum : hd_interrupts {
  kInterruptQueued = 1 << 0,      // Thread::pending has a new entry.
  kInterruptWakeup = 1 << 1,      // Thread#wakeup
  kInterruptAlarm = 1 << 2,       // One of its timers is due.
  kInterruptSignal = 1 << 3,      // For the main thread: see set_signal_dispatcher.
  kInterruptAllocation = 1 << 8,  // It has overrun its allocation limit.
};

// Whether a thread is in a wait that Ruby code asked for. Waiting for a lock of the library's own
// does not count: a program that sees "sleep" goes on to wake the thread.
enum class Waiting : uint8_t { kNo, kYes, kMayDeadlock };

// Arguments kept for a call that happens on another stack.
struct SavedArgs {
  uint32_t count;
  uint32_t has_keywords;

  // Null stands for no arguments.
  static SavedArgs* save(Args args);
  static Args restore(const SavedArgs* saved);
};

// Fields are written by the thread itself, or before it starts, unless they say otherwise.
struct Thread : Object {
  hd_thread handle;  // 0 until `initialize` starts it.
  uint64_t serial;   // Orders Thread.list.
  Proc* body;        // Null once it runs.
  SavedArgs* arguments;
  const Signature* origin;  // Where the body was written, if that is known.
  Value result;
  Value error;        // The exception that ended it.
  Value last_status;  // $?

  Fiber* root_fiber;     // Made on demand, by any thread.
  Fiber* running_fiber;  // Null until it first leaves the root.

  PendingInterrupt* pending;  // Oldest first. Any thread appends; only this one removes.
  PendingInterrupt* last_pending;
  Value last_interrupt;  // The exception or kill that it last took from `pending`.
  const InterruptMask* masks;
  Timer* timers;
  Array* exit_handlers;  // Null until it has any.
  hd_time redelivery;    // When to look at `pending` again unprompted, or 0.
  uint64_t wakeups;      // Counts calls of Thread#wakeup by other threads.
  // While ConditionVariable#wait calls a lock's own `sleep`: 1 + `wakeups` as that wait began.
  uint64_t wakeups_at_wait;

  // Any thread writes these.
  ThreadGroup* group;
  Value name;
  Value variables;  // A Hash, or nil.
  int16_t priority;
  bool reports_exception;
  bool aborts_on_exception;

  bool has_run;
  bool is_dying;  // A kill is unwinding it.
  bool in_trap;
  Waiting waiting;
  SpinLock pending_lock;  // Guards changes to `pending` and `last_pending`.

  // Its place in the list of threads, under that shard's lock.
  uint8_t shard;
  Thread* previous;
  Thread* next;
};

extern Class* cThread;

inline Thread* current_thread() { return as<Thread>(fiber_state()->thread); }
Thread* main_thread();
bool is_alive(const Thread* thread);

// Thread#raise, for an exception that is already made. It does nothing to a dead thread.
void raise_in_thread(Thread* thread, Value exception);

// After anyone has sent kInterruptSignal to main_thread()->handle, the main thread calls `dispatch`
// as ordinary code, at a poll or out of a wait, which then goes on with its first deadline. Calls
// do not nest, and inside one Mutex#lock is refused. If `dispatch` raises with signals left over,
// it must send the interrupt again.
void set_signal_dispatcher(void (*dispatch)());

// For the child of hd_fork, at once: the caller becomes the main thread and the only one.
void adopt_threads_after_fork();

// Lets the caller, a thread that was not made by Thread.new, run Ruby code. Thread.list omits it.
void attach_service_thread();

}  // namespace rb
