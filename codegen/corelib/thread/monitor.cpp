// Monitor, a mutex that its owner may enter again; its conditions; and MonitorMixin.
#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/condition_variable.h"
#include "corelib/thread/mutex.h"

namespace rb {
namespace {

struct Monitor : Object {
  Mutex* mutex;
  int64_t depth;  // Belongs to whoever holds the mutex.
};

struct MonitorCondition : Object {
  Monitor* monitor;
  ConditionVariable* condition;
};

Class* cMonitor;
Class* cMonitorCondition;
Class* mMonitorMixin;

Value allocate_monitor(Class* klass) {
  Mutex* mutex = allocate<Mutex>(cMutex);
  Monitor* monitor = allocate<Monitor>(klass);
  monitor->mutex = mutex;
  return monitor;
}

void monitor_check_owner(Monitor* self) {
  if (!mutex_is_owned(self->mutex)) raise(eThreadError, "current fiber not owner");
}

void monitor_enter(Monitor* self) {
  if (!mutex_is_owned(self->mutex)) {
    mutex_lock(self->mutex);
    self->depth = 0;
  }
  ++self->depth;
}

bool monitor_try_enter(Monitor* self) {
  if (!mutex_is_owned(self->mutex)) {
    if (!mutex_try_lock(self->mutex)) return false;
    self->depth = 0;
  }
  ++self->depth;
  return true;
}

void monitor_exit(Monitor* self) {
  monitor_check_owner(self);
  if (--self->depth == 0) mutex_unlock(self->mutex);
}

Value monitor_synchronize(Monitor* self, Block block) {
  if (!block) raise(eLocalJumpError, "no block given");
  monitor_enter(self);
  return ensure([&] { return block(); }, [&] { monitor_exit(self); });
}

bool monitor_wait_for_cond(Monitor* self, Value condition, Value timeout) {
  monitor_check_owner(self);
  const int64_t depth = self->depth;
  const auto restore_depth = [&] {
    if (mutex_is_owned(self->mutex)) self->depth = depth;
  };
  return ensure([&] { return send(condition, "wait"_sym, self->mutex, timeout); }, restore_depth)
      .truthy();
}

void condition_initialize(MonitorCondition* self, Monitor* monitor) {
  store(self, self->condition, allocate<ConditionVariable>(cConditionVariable));
  store(self, self->monitor, monitor);
}

Value monitor_new_cond(Value monitor) { return send(cMonitorCondition, "new"_sym, monitor); }

Monitor* monitor_of(const MonitorCondition* condition) {
  return cast<Monitor>(load(condition->monitor));
}

bool condition_wait(MonitorCondition* self, Optional timeout) {
  return monitor_wait_for_cond(monitor_of(self), self->condition, timeout.value_or(kNil));
}

Value condition_wake(MonitorCondition* self, Value how) {
  monitor_check_owner(monitor_of(self));
  return send(self->condition, how);
}

void define_monitor_class() {
  cMonitor = define_class<Monitor>("Monitor", cObject, nullptr, allocate_monitor);
  def(cMonitor, {"enter", "mon_enter"}, monitor_enter);
  def(cMonitor, {"try_enter", "mon_try_enter", "try_mon_enter"}, monitor_try_enter);
  def(cMonitor, {"exit", "mon_exit"}, monitor_exit);
  def(cMonitor, {"synchronize", "mon_synchronize"}, monitor_synchronize);
  def(cMonitor, "mon_locked?", [](Monitor* self) { return mutex_is_locked(self->mutex); });
  def(cMonitor, "mon_owned?", [](Monitor* self) { return mutex_is_owned(self->mutex); });
  def(cMonitor, "mon_check_owner", monitor_check_owner);
  def(cMonitor, "wait_for_cond", monitor_wait_for_cond);
  def(cMonitor, "new_cond", monitor_new_cond);
}

void define_condition_class() {
  Class* klass = define_class<MonitorCondition>("ConditionVariable", cObject, mMonitorMixin);
  cMonitorCondition = klass;
  def(klass, "initialize", condition_initialize);
  def(klass, "wait", condition_wait);
  def(klass, "wait_while", [](MonitorCondition* self, Block block) {
    while (block().truthy()) condition_wait(self, {});
  });
  def(klass, "wait_until", [](MonitorCondition* self, Block block) {
    while (!block().truthy()) condition_wait(self, {});
  });
  def(klass, "signal", [](MonitorCondition* self) { return condition_wake(self, "signal"_sym); });
  def(klass, "broadcast",
      [](MonitorCondition* self) { return condition_wake(self, "broadcast"_sym); });
}

// MonitorMixin keeps its Monitor in the same instance variables as ruby's.
void mixin_initialize_monitor(Value self) {
  if (!ivar_lookup(self, "@mon_data"_sym).is_undef()) {
    if (ivar_get(self, "@mon_initialized_by_new_cond"_sym).truthy()) return;
    if (equal(ivar_get(self, "@mon_data_owner_object_id"_sym), object_id(self))) {
      raise(eThreadError, "already initialized");
    }
  }
  ivar_set(self, "@mon_data"_sym, allocate_monitor(cMonitor));
  ivar_set(self, "@mon_data_owner_object_id"_sym, object_id(self));
}

Value mixin_new_cond(Value self) {
  if (ivar_lookup(self, "@mon_data"_sym).is_undef()) {
    mixin_initialize_monitor(self);
    ivar_set(self, "@mon_initialized_by_new_cond"_sym, kTrue);
  }
  return monitor_new_cond(ivar_get(self, "@mon_data"_sym));
}

template <SymbolLiteral Name>
Value forward_to_monitor(Value self, Block block) {
  return send_args(ivar_get(self, "@mon_data"_sym), operator""_sym < Name>(), {}, block);
}

void define_mixin() {
  Class* mixin = mMonitorMixin;
  def(mixin, "initialize", [](Value self, Args args, Block block) {
    send_super(self, mMonitorMixin, "initialize"_sym, args, block);
    send(self, "mon_initialize"_sym);
  });
  def_singleton(mixin, "extend_object", [](Value self, Value object) {
    send_super(self, class_of(self), "extend_object"_sym, {&object, 1});
    send(object, "mon_initialize"_sym);
    return object;
  });
  def_private(mixin, "mon_initialize", mixin_initialize_monitor);
  def_private(mixin, "mon_check_owner", forward_to_monitor<"mon_check_owner">);
  def(mixin, "mon_enter", forward_to_monitor<"enter">);
  def(mixin, {"mon_try_enter", "try_mon_enter"}, forward_to_monitor<"try_enter">);
  def(mixin, "mon_exit", forward_to_monitor<"exit">);
  def(mixin, {"mon_synchronize", "synchronize"}, forward_to_monitor<"synchronize">);
  def(mixin, "mon_locked?", forward_to_monitor<"mon_locked?">);
  def(mixin, "mon_owned?", forward_to_monitor<"mon_owned?">);
  def(mixin, "new_cond", mixin_new_cond);
}

}  // namespace

void define_monitor() {
  mMonitorMixin = define_module("MonitorMixin");
  define_monitor_class();
  define_condition_class();
  define_mixin();
}

}  // namespace rb
