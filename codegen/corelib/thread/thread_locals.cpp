// Thread#[], whose variables belong to the running fiber, and the variables of the thread itself.
// Each set is a Hash with Symbol keys, made on the first write by whichever thread writes.
#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/fiber_switch.h"
#include "corelib/thread/thread.h"

namespace rb {
namespace {

// kUndef if it is unset.
Value look_up(Value variables, Value key) {
  const Value name = to_symbol(key);
  return variables.is_nil() ? kUndef : hash_lookup(as<Hash>(variables), name);
}

Value or_nil(Value found) { return found.is_undef() ? kNil : found; }

Array* names_in(Value variables) {
  return variables.is_nil() ? new_array() : hash_keys(as<Hash>(variables));
}

Hash* writable(const void* owner, Value& variables) {
  if (load(variables).is_nil()) compare_and_store(owner, variables, kNil, new_hash());
  return as<Hash>(load(variables));
}

void check_not_frozen(Thread* thread) {
  if (!thread->frozen()) return;
  const Value error = format_error(eFrozenError, "can't modify frozen thread locals");
  ivar_set(error, "receiver"_sym, thread);
  raise(error);
}

Value locals_of(const Thread* thread) {
  const Fiber* fiber = existing_running_fiber_of(thread);
  return fiber != nullptr ? load(fiber->locals) : kNil;
}

Value thread_set_local(Thread* self, Value key, Value value) {
  const Value name = to_symbol(key);
  check_not_frozen(self);
  Fiber* fiber = running_fiber_of(self);
  Hash* locals = writable(fiber, fiber->locals);
  if (value.is_nil()) {
    hash_delete(locals, name);
  } else {
    hash_set(locals, name, value);
  }
  return value;
}

Value thread_fetch(Thread* self, Value key, Optional fallback, Block block) {
  if (block && fallback.given()) warn("block supersedes default value argument");
  const Value found = look_up(locals_of(self), key);
  if (!found.is_undef()) return found;
  if (block) return block(key);
  if (!fallback.given()) raise_key_error(self, key);
  return *fallback;
}

Value thread_variable_get(Thread* self, Value key) {
  return or_nil(look_up(load(self->variables), key));
}

Value thread_variable_set(Thread* self, Value key, Value value) {
  check_not_frozen(self);
  hash_set(writable(self, self->variables), to_symbol(key), value);
  return value;
}

}  // namespace

void define_thread_locals() {
  def(cThread, "[]", [](Thread* self, Value key) { return or_nil(look_up(locals_of(self), key)); });
  def(cThread, "[]=", thread_set_local);
  def(cThread, "fetch", thread_fetch);
  def(cThread, "key?",
      [](Thread* self, Value key) { return !look_up(locals_of(self), key).is_undef(); });
  def(cThread, "keys", [](Thread* self) { return names_in(locals_of(self)); });

  def(cThread, "thread_variable_get", thread_variable_get);
  def(cThread, "thread_variable_set", thread_variable_set);
  def(cThread, "thread_variable?",
      [](Thread* self, Value key) { return !thread_variable_get(self, key).is_nil(); });
  def(cThread, "thread_variables", [](Thread* self) { return names_in(load(self->variables)); });
}

}  // namespace rb
