// Levels, suspension, forced release and exit handlers.
#include "corelib/heddle/scheduling.h"

#include <algorithm>

#include "corelib/array/array.h"
#include "corelib/heddle/module.h"
#include "corelib/object/define.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/wait.h"
#include "heddle/control.h"

namespace rb {
namespace {

Class* eReleased;

Thread* thread_from(Optional given) {
  return given.given() ? cast<Thread>(*given) : current_thread();
}

void require_alive(hd_status status) {
  if (status == HD_STALE) raise(eThreadError, "killed thread");
}

// Nil once the thread has ended.
template <bool kEffective>
Value level_of(Value, Optional thread) {
  require_strict_priorities();
  uint32_t own = 0;
  uint32_t effective = 0;
  if (hd_priority_get(load(thread_from(thread)->handle), &own, &effective) != HD_OK) return kNil;
  return fixnum(kEffective ? effective : own);
}

int64_t set_level(Value, Thread* thread, Value given) {
  const int64_t level = level_from(given);
  require_alive(hd_priority_set(load(thread->handle), level));
  const int64_t priority =
      std::clamp(level - HD_LEVEL_DEFAULT, -kHighestPriority, kHighestPriority);
  __atomic_store_n(&thread->priority, static_cast<int16_t>(priority), __ATOMIC_RELAXED);
  give_way();
  return level;
}

void rotate(Value self, Optional level) {
  hd_priority_rotate(level_from(level.given() ? *level : level_of<true>(self, {})));
  poll();
}

Thread* suspend(Value, Optional given) {
  require_strict_priorities();
  Thread* thread = thread_from(given);
  const auto attempt = [&] { return hd_suspend(load(thread->handle), HD_FOREVER); };
  const hd_status status = wait_once(current_thread(), attempt, true);
  require_alive(status);
  should_wait_again(status);  // It cannot be interrupted, but it can be a deadlock.
  poll();
  return thread;
}

Thread* resume(Value, Thread* thread) {
  require_strict_priorities();
  const hd_status status = hd_resume(load(thread->handle));
  require_alive(status);
  if (status != HD_OK) raise(eThreadError, "the thread is not suspended");
  give_way();
  return thread;
}

bool release_wait(Value, Thread* thread) {
  const bool released = hd_release_wait(load(thread->handle)) == HD_OK;
  give_way();
  return released;
}

Value at_thread_exit(Value, Block block) {
  if (!block) raise(eArgumentError, "called without a block");
  Thread* thread = current_thread();
  if (thread == main_thread()) return send_args(mKernel, "at_exit"_sym, {}, block);
  if (thread->serial == 0) raise(eThreadError, "can't be called from a service thread");
  if (thread->exit_handlers == nullptr) store(thread, thread->exit_handlers, new_array());
  array_push(thread->exit_handlers, block.proc);
  return block.proc;
}

}  // namespace

void raise_released() { raise(eReleased, "wait released by force"); }

void run_exit_handlers(Thread* thread, Outcome& outcome) {
  while (!thread->exit_handlers->empty()) {
    Proc* handler = as<Proc>(array_pop(thread->exit_handlers));
    const Outcome handled = protect([&] { return call_proc(handler, {}); });
    if (handled.unwound) outcome = handled;
  }
}

void require_strict_priorities() {
  if (!has_strict_priorities) raise(eThreadError, "this needs HEDDLE_POLICY=priority");
}

uint32_t level_from(Value given) {
  require_strict_priorities();
  const int64_t level = to_int64(given);
  if (level < HD_LEVEL_LOWEST || level > HD_LEVEL_HIGHEST) {
    raise(eArgumentError, "level %ld is not from %d to %d", level, HD_LEVEL_LOWEST,
          HD_LEVEL_HIGHEST);
  }
  return level;
}

void define_scheduling(Class* heddle) {
  has_strict_priorities = hd_priority_in_force();
  eReleased = define_class("Released", eThreadError, heddle);
  def_singleton(heddle, "strict_priorities?", [](Value) { return has_strict_priorities; });
  def_singleton(heddle, "level", level_of<false>);
  def_singleton(heddle, "effective_level", level_of<true>);
  def_singleton(heddle, "set_level", set_level);
  def_singleton(heddle, "rotate", rotate);
  def_singleton(heddle, "suspend", suspend);
  def_singleton(heddle, "resume", resume);
  def_singleton(heddle, "suspend_count",
                [](Value, Thread* thread) { return hd_suspend_count(load(thread->handle)); });
  def_singleton(heddle, "release_wait", release_wait);
  def_singleton(heddle, "at_thread_exit", at_thread_exit);
}

}  // namespace rb
