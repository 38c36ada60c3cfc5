#include "corelib/thread/thread_group.h"

#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/thread_list.h"

namespace rb {
namespace {

ThreadGroup* default_group;

void check_open(const ThreadGroup* group, const char* direction) {
  if (group->frozen()) raise(eThreadError, "can't move %s the frozen thread group", direction);
  if (load(group->is_enclosed)) {
    raise(eThreadError, "can't move %s the enclosed thread group", direction);
  }
}

ThreadGroup* thread_group_add(ThreadGroup* self, Thread* thread) {
  check_open(self, "to");
  check_open(load(thread->group), "from");
  store(thread, thread->group, self);
  return self;
}

Array* thread_group_list(ThreadGroup* self) {
  Array* members = new_array();
  array_each(living_threads(), [&](Value thread) {
    if (load(as<Thread>(thread)->group) == self) array_push(members, thread);
  });
  return members;
}

}  // namespace

ThreadGroup* default_thread_group() { return default_group; }

void define_thread_group() {
  Class* klass = define_class<ThreadGroup>("ThreadGroup", cObject);
  add_root(default_group);
  default_group = allocate<ThreadGroup>(klass);
  define_const(klass, "Default", default_group);
  store(main_thread(), main_thread()->group, default_group);

  def(cThread, "group", [](Thread* self) { return load(self->group); });
  def(klass, "add", thread_group_add);
  def(klass, "list", thread_group_list);
  def(klass, "enclosed?", [](ThreadGroup* self) { return load(self->is_enclosed); });
  def(klass, "enclose", [](ThreadGroup* self) {
    __atomic_store_n(&self->is_enclosed, true, __ATOMIC_RELAXED);
    return self;
  });
}

}  // namespace rb
