#include "corelib/thread/mutex.h"

#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/interrupts.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/sleep.h"
#include "corelib/thread/wait.h"
#include "heddle/deadlock.h"

namespace rb {

Class* cMutex;

namespace {

// A thread that was interrupted while it waited gives the mutex back and attends to that first.
hd_status wait_for_lock(Mutex* mutex) {
  const hd_status status = hd_mutex_lock(&mutex->lock, HD_FOREVER);
  if (status != HD_OK || hd_interrupt_pending() == 0) return status;
  hd_mutex_unlock(&mutex->lock);
  return HD_INTERRUPTED;
}

[[gnu::noinline]] void lock_contended(Mutex* mutex) {
  if (mutex_is_owned(mutex)) raise(eThreadError, "deadlock; recursive locking");
  if (blocking_wait([&] { return wait_for_lock(mutex); }, true) != HD_OK) {
    raise(eThreadError,
          "deadlock; lock already owned by another fiber belonging to the same thread");
  }
  store(mutex, mutex->owner, fiber_state());
}

[[noreturn]] void raise_not_owner(const Mutex* mutex) {
  raise(eThreadError, "Attempt to unlock a mutex which is %s",
        mutex_is_locked(mutex) ? "locked by another thread/fiber" : "not locked");
}

void disown(Mutex* mutex) {
  if (!mutex_is_owned(mutex)) [[unlikely]]
    raise_not_owner(mutex);
  __atomic_store_n(&mutex->owner, nullptr, __ATOMIC_RELAXED);
}

// After a condition wait. The others on a cycle are unwinding too, so the mutex can be had after
// all. Without it, the unlock in `synchronize` would put its own error in the deadlock's place.
bool holds_after_deadlock(Mutex* mutex, const Thread* thread) {
  if (hd_mutex_owner(&mutex->lock) == thread->handle) return true;
  if (hd_deadlock_cause() != HD_REPORT_CYCLE) return false;
  lock_uninterruptibly(&mutex->lock);
  return true;
}

Value mutex_synchronize(Mutex* self, Block block) {
  if (!block) raise(eThreadError, "must be called with a block");
  mutex_lock(self);
  return ensure([&] { return block(); }, [&] { mutex_unlock(self); });
}

Value mutex_sleep(Mutex* self, Optional interval) {
  hd_condition never_signalled{};
  return mutex_wait(self, &never_signalled, interval.value_or(kNil));
}

}  // namespace

bool mutex_try_lock(Mutex* mutex) {
  if (hd_mutex_lock(&mutex->lock, HD_NO_WAIT) != HD_OK) return false;
  store(mutex, mutex->owner, fiber_state());
  return true;
}

void mutex_lock(Mutex* mutex) {
  if (current_thread()->in_trap) [[unlikely]]
    raise(eThreadError, "can't be called from trap context");
  if (!mutex_try_lock(mutex)) [[unlikely]]
    lock_contended(mutex);
}

void mutex_unlock(Mutex* mutex) {
  disown(mutex);
  hd_mutex_unlock(&mutex->lock);
  give_way();
}

// As in ruby, any interrupt ends the wait, also one that a mask then holds back. To wait again
// could miss a signal that came while the mutex was being retaken.
Value mutex_wait(Mutex* mutex, hd_condition* condition, Value interval) {
  const hd_time start = hd_now();
  const hd_time deadline = deadline_from_interval(interval);
  Thread* thread = current_thread();
  if (load(thread->pending) != nullptr || hd_interrupt_pending() != 0) {
    handle_interrupts(Occasion::kBlocking);
  }
  disown(mutex);
  const auto wait = [&] { return hd_condition_wait(condition, &mutex->lock, deadline); };
  const hd_status status = wait_once(thread, wait, deadline == HD_FOREVER);
  if (status != HD_DEADLOCK || holds_after_deadlock(mutex, thread)) {
    store(mutex, mutex->owner, fiber_state());
  }
  if (status == HD_TIMED_OUT) return kNil;
  if (status != HD_OK) should_wait_again(status);
  return seconds_since(start);
}

void define_mutex() {
  cMutex = define_class<Mutex>("Mutex", cObject, cThread);
  define_const(cObject, "Mutex", cMutex);
  def(cMutex, "lock", [](Mutex* self) {
    mutex_lock(self);
    return self;
  });
  def(cMutex, "unlock", [](Mutex* self) {
    mutex_unlock(self);
    return self;
  });
  def(cMutex, "try_lock", mutex_try_lock);
  def(cMutex, "locked?", [](Mutex* self) { return mutex_is_locked(self); });
  def(cMutex, "owned?", [](Mutex* self) { return mutex_is_owned(self); });
  def(cMutex, "synchronize", mutex_synchronize);
  def(cMutex, "sleep", mutex_sleep);
}

}  // namespace rb
