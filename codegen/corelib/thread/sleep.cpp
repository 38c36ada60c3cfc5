// Sleeping, waking and passing.
#include "corelib/thread/sleep.h"

#include <algorithm>

#include "corelib/entry/entry.h"
#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/interrupts.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/thread_list.h"
#include "corelib/thread/wait.h"
#include "heddle/deadlock.h"
#include "heddle/runtime.h"

namespace rb {
namespace {

constexpr int64_t kNanosecondsPerSecond = 1'000'000'000;
constexpr int64_t kIdleSleep = kNanosecondsPerSecond / 4;

bool ignores_deadlock;

// A wake-up counts only if it comes after this begins. The waker adds to the count and then
// interrupts, so a sleep that misses the new count is interrupted and reads it again.
void sleep_until(hd_time deadline) {
  Thread* thread = current_thread();
  const uint64_t wakeups_before =
      thread->wakeups_at_wait != 0 ? thread->wakeups_at_wait - 1 : load(thread->wakeups);
  thread->wakeups_at_wait = 0;
  if (load(thread->pending) != nullptr) handle_interrupts(Occasion::kBlocking);
  blocking_wait(
      [&] { return load(thread->wakeups) != wakeups_before ? HD_OK : hd_sleep_until(deadline); },
      deadline == HD_FOREVER);
}

// Even with no limit it is no deadlock: a signal may be what it waits for.
Value kernel_sleep(Value, Optional interval) {
  const hd_time start = hd_now();
  const hd_time deadline = deadline_from_interval(interval.value_or(kNil));
  if (deadline == HD_NO_WAIT) hd_yield();
  hd_deadlock_clear_stack();
  // The runtime collects while a program idles, and must not find a past peak in these frames.
  // Other threads sleep in crowds, and cannot afford to touch a second page of their stacks.
  if (deadline >= start + kIdleSleep && current_thread() == main_thread()) {
    entry::rb_clear_near_stack();
  }
  sleep_until(std::min(deadline, kFarFuture));
  return seconds_since(start);
}

void thread_stop(Value) {
  if (current_thread() == main_thread() && living_threads()->size() == 1) {
    raise(eThreadError, "stopping only thread\n\tnote: use sleep to stop forever");
  }
  sleep_until(HD_FOREVER);
}

Thread* thread_wakeup(Thread* self) {
  if (!is_alive(self)) raise(eThreadError, "killed thread");
  wake_thread(self);
  give_way();
  return self;
}

void pass() {
  hd_yield();
  poll();
}

Value set_ignore_deadlock(Value, Value on) {
  if (__atomic_exchange_n(&ignores_deadlock, on.truthy(), __ATOMIC_RELAXED) != on.truthy()) {
    on.truthy() ? hd_wake_token_acquire() : hd_wake_token_release();
  }
  return on;
}

}  // namespace

void wake_thread(Thread* thread) {
  if (thread == current_thread()) return;
  __atomic_add_fetch(&thread->wakeups, 1, __ATOMIC_RELEASE);
  hd_interrupt(thread->handle, kInterruptWakeup);
}

Value seconds_since(hd_time start) {
  return fixnum((hd_now() - start + kNanosecondsPerSecond / 2) / kNanosecondsPerSecond);
}

void define_sleep() {
  def_module_function(mKernel, "sleep", kernel_sleep);
  def_singleton(cThread, "stop", thread_stop);
  def_singleton(cThread, "pass", [](Value) { pass(); });
  def_singleton(cThread, "ignore_deadlock", [](Value) { return load(ignores_deadlock); });
  def_singleton(cThread, "ignore_deadlock=", set_ignore_deadlock);
  def(cThread, "wakeup", thread_wakeup);
  def(cThread, "run", [](Thread* self) {
    thread_wakeup(self);
    pass();
    return self;
  });
}

}  // namespace rb
