// The class Fiber: its methods, and fiber storage.
#include "corelib/hash/hash.h"
#include "corelib/object/define.h"
#include "corelib/thread/classes.h"
#include "corelib/thread/fiber_switch.h"
#include "corelib/thread/inspection.h"
#include "corelib/thread/interrupts.h"
#include "heddle/diag.h"

namespace rb {
namespace {

Fiber* initialized(Fiber* fiber) {
  if (fiber->thread == nullptr) raise(eFiberError, "uninitialized fiber");
  return fiber;
}

// A private copy of storage that the program supplies.
Value storage_from(Value given) {
  if (given.is_nil()) return kNil;
  if (!is<Hash>(given)) raise(eTypeError, "storage must be a hash");
  if (is_frozen(given)) raise(eFrozenError, "storage must not be frozen");
  for (const HashPair entry : HashEntries(as<Hash>(given))) {
    if (!entry.key.is_symbol()) raise_wrong_type(entry.key, "Symbol");
  }
  return hash_dup(as<Hash>(given));
}

void check_storage_access(const Fiber* fiber) {
  if (fiber != current_fiber()) {
    raise(eArgumentError, "Fiber storage can only be accessed from the Fiber it belongs to");
  }
}

Hash* fiber_storage(Fiber* self) {
  check_storage_access(self);
  return self->storage.is_nil() ? nullptr : hash_dup(as<Hash>(self->storage));
}

Value fiber_set_storage(Fiber* self, Value given) {
  check_storage_access(self);
  store(self, self->storage, storage_from(given));
  return given;
}

Value storage_get(Value, Value key) {
  const Value name = to_symbol(key);
  const Value storage = current_fiber_storage();
  return storage.is_nil() ? kNil : hash_get(as<Hash>(storage), name);
}

Value storage_set(Value, Value key, Value value) {
  const Value name = to_symbol(key);
  Fiber* fiber = current_fiber();
  Hash* changed = fiber->storage.is_nil() ? new_hash() : hash_dup(as<Hash>(fiber->storage));
  if (value.is_nil()) {
    hash_delete(changed, name);
  } else {
    hash_set(changed, name, value);
  }
  store(fiber, fiber->storage, changed);
  return value;
}

void fiber_initialize(Fiber* self, Keywords keywords, Block block) {
  keywords.permit({"blocking"_sym, "storage"_sym});
  if (!block) raise(eArgumentError, "tried to create Proc object without a block");
  if (self->thread != nullptr) raise(eFiberError, "cannot initialize twice");
  const Value storage = keywords.get("storage"_sym, kTrue);
  self->is_blocking = keywords.get("blocking"_sym).truthy();
  initialize_fiber(self, block.proc,
                   storage == kTrue ? current_fiber_storage() : storage_from(storage));
}

Value run_as_blocking(Value, Block block) {
  Fiber* fiber = current_fiber();
  const bool was_blocking = std::exchange(fiber->is_blocking, true);
  return ensure([&] { return block(fiber); }, [&] { fiber->is_blocking = was_blocking; });
}

const char* status_name(const Fiber* fiber) {
  switch (fiber->status) {
    case FiberStatus::kCreated: return "created";
    case FiberStatus::kResumed: return "resumed";
    case FiberStatus::kSuspended: return fiber->resumed ? "suspended by resuming" : "suspended";
    case FiberStatus::kTerminated: break;
  }
  return "terminated";
}

String* fiber_inspect(Fiber* self) {
  StringBuilder out;
  append_identity(out, initialized(self));
  append_origin(out, self->origin);
  out.append(" (");
  out.append(status_name(self));
  out.append(")>");
  return out.finish();
}

Value backtrace_of(Fiber* fiber, Args slice, FrameForm form) {
  const auto capture = [&](void** frames, size_t room) -> size_t {
    switch (initialized(fiber)->status) {
      case FiberStatus::kResumed: return hd_backtrace(fiber->thread->handle, frames, room);
      case FiberStatus::kSuspended: return hd_fiber_backtrace(fiber->stack, frames, room);
      default: return 0;
    }
  };
  return stack_backtrace(capture, slice, form);
}

// There is no scheduler interface, so there is never a scheduler.
void define_scheduler_queries() {
  def_singleton(cFiber, {"scheduler", "current_scheduler"}, [](Value) { return kNil; });
  def_singleton(cFiber, "schedule",
                [](Value, Args) { raise(eRuntimeError, "No scheduler is available!"); });
}

}  // namespace

void define_fiber() {
  cFiber = define_class<Fiber>("Fiber", cObject);
  def(cFiber, "initialize", fiber_initialize);
  def(cFiber, "raise", [](Fiber* self, Args args) {
    return fiber_raise(initialized(self), exception_to_send(args));
  });
  def(cFiber, "kill", [](Fiber* self) {
    fiber_kill(initialized(self));
    return self;
  });
  def(cFiber, "alive?", [](Fiber* self) { return fiber_alive(initialized(self)); });
  def(cFiber, "blocking?", [](Fiber* self) { return initialized(self)->is_blocking; });
  def(cFiber, "storage", fiber_storage);
  def(cFiber, "storage=", fiber_set_storage);
  def(cFiber, {"inspect", "to_s"}, fiber_inspect);
  def(cFiber, "backtrace",
      [](Fiber* self, Args slice) { return backtrace_of(self, slice, FrameForm::kString); });
  def(cFiber, "backtrace_locations",
      [](Fiber* self, Args slice) { return backtrace_of(self, slice, FrameForm::kLocation); });

  def_singleton(cFiber, "current", [](Value) { return current_fiber(); });
  def_singleton(cFiber, "[]", storage_get);
  def_singleton(cFiber, "[]=", storage_set);
  def_singleton(cFiber, "blocking", run_as_blocking);
  def_singleton(cFiber, "blocking?",
                [](Value) { return current_fiber()->is_blocking ? fixnum(1) : kFalse; });
  define_fiber_switches();
  define_scheduler_queries();
}

}  // namespace rb
