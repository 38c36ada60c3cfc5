#include "corelib/thread/condition_variable.h"

#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/mutex.h"
#include "corelib/thread/priority.h"
#include "corelib/thread/sleep.h"

namespace rb {

Class* cConditionVariable;

struct Sleeper {
  Sleeper* older;
  Thread* thread;  // Cleared by whoever ends the wait.
};

namespace {

Thread* claim(Sleeper* sleeper) {
  return __atomic_exchange_n(&sleeper->thread, nullptr, __ATOMIC_ACQ_REL);
}

Sleeper* add_sleeper(ConditionVariable* self) {
  auto* sleeper = allocate_record<Sleeper>();
  sleeper->thread = current_thread();
  Sleeper* newest = nullptr;
  do {
    newest = load(self->sleepers);
    Sleeper* older = newest;
    while (older != nullptr && load(older->thread) == nullptr) older = load(older->older);
    sleeper->older = older;
  } while (!compare_and_store(self, self->sleepers, newest, sleeper));
  return sleeper;
}

bool wake_oldest_sleeper(ConditionVariable* self) {
  for (;;) {
    Sleeper* oldest = nullptr;
    for (Sleeper* each = load(self->sleepers); each != nullptr; each = load(each->older)) {
      if (load(each->thread) != nullptr) oldest = each;
    }
    if (oldest == nullptr) return false;
    store(oldest, oldest->older, nullptr);  // Those waits have all ended.
    if (Thread* thread = claim(oldest)) {
      wake_thread(thread);
      return true;
    }
  }
}

Value condition_wait(ConditionVariable* self, Value mutex, Optional timeout) {
  const Value interval = timeout.value_or(kNil);
  if (is<Mutex>(mutex) && is_builtin(class_of(mutex), "sleep"_sym)) {
    return mutex_wait(as<Mutex>(mutex), &self->condition, interval);
  }
  // The lock lets a signaller in before its `sleep` begins, and that signal must count.
  Thread* thread = current_thread();
  thread->wakeups_at_wait = load(thread->wakeups) + 1;
  Sleeper* sleeper = add_sleeper(self);
  return ensure([&] { return send(mutex, "sleep"_sym, interval); },
                [&] {
                  claim(sleeper);
                  thread->wakeups_at_wait = 0;
                });
}

ConditionVariable* condition_signal(ConditionVariable* self) {
  if (!wake_oldest_sleeper(self)) hd_condition_signal(&self->condition);
  give_way();
  return self;
}

ConditionVariable* condition_broadcast(ConditionVariable* self) {
  for (Sleeper* each = load(self->sleepers); each != nullptr; each = load(each->older)) {
    if (Thread* thread = claim(each)) wake_thread(thread);
  }
  hd_condition_broadcast(&self->condition);
  give_way();
  return self;
}

}  // namespace

void forbid_copies(Class* klass) {
  undef_method(klass, "initialize_copy"_sym);
  def(klass, "marshal_dump",
      [](Value self) { raise(eTypeError, "can't dump %s", class_name_of(self)); });
}

void define_condition_variable() {
  cConditionVariable = define_class<ConditionVariable>("ConditionVariable", cObject, cThread);
  define_const(cObject, "ConditionVariable", cConditionVariable);
  forbid_copies(cConditionVariable);
  def(cConditionVariable, "wait", condition_wait);
  def(cConditionVariable, "signal", condition_signal);
  def(cConditionVariable, "broadcast", condition_broadcast);
}

}  // namespace rb
