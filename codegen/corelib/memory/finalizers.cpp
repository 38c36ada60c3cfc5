#include "corelib/memory/finalizers.h"

#include "corelib/array/array.h"
#include "corelib/kernel/program.h"
#include "corelib/memory/classes.h"
#include "corelib/memory/weak_table.h"
#include "corelib/object/define.h"
#include "corelib/string/string.h"
#include "corelib/thread/wait.h"

namespace rb {
namespace {

// What is to be done for one object. It does not refer to the object.
struct Finalization {
  Value object_id;
  Array* callables;  // Whoever runs one removes it first.
};

// Attaches its Finalization to each object that has one.
WeakTable* finalizable;

void run_callable(Value callable, Value id) {
  const Outcome outcome = protect([&] { return send(callable, "call"_sym, id); });
  if (!outcome.unwound || !is_exception(outcome.value)) return;
  protect([&] {
    warn("Exception in finalizer %s", inspect_cstr(callable));
    write_error(to_s(error_report(outcome.value))->view());
    return kNil;
  });
}

void finalize(const Finalization* finalization) {
  for (;;) {
    const Value callable = array_shift(finalization->callables);
    if (callable.is_nil()) return;
    run_callable(callable, finalization->object_id);
  }
}

void finalize_collected(void* finalization) {
  attach_service_thread();
  finalize(static_cast<Finalization*>(finalization));
}

// An object may be collected meanwhile, so the runtime's thread is awaited last.
void finalize_everything() {
  finalizable->for_each([](Value, const WeakEntry& entry) {
    finalize(static_cast<Finalization*>(entry.key.attached()));
  });
  protect([] {
    await_finalizers();
    return kNil;
  });
}

Finalization* existing_finalization(Value object) {
  const WeakEntry* entry = finalizable->find_identical(object);
  return entry != nullptr ? static_cast<Finalization*>(entry->key.attached()) : nullptr;
}

Finalization* add_finalization(Value object) {
  become_multithreaded();
  const Value id = object_id(object);
  Array* callables = new_array();
  auto* finalization = allocate_record<Finalization>();
  *finalization = {id, callables};
  finalizable->insert(WeakTable::identity_hash(object), WeakValue::to(object, finalization), {});
  // HD_INVALID is for a static object, which only the program's exit finalizes.
  if (hd_finalizer_add(object.as_heap(), finalize_collected, finalization) == HD_NO_MEMORY) {
    raise_no_memory();
  }
  return finalization;
}

Array* define_finalizer(Value, Value object, Optional given, Block block) {
  if (!object.is_heap()) {
    raise(eArgumentError, "cannot define finalizer for %s", class_name_of(object));
  }
  check_frozen(object);
  if (!given.given() && !block)
    raise(eArgumentError, "tried to create Proc object without a block");
  const Value callable = given.value_or(block.proc);
  if (!responds_to(callable, "call"_sym, true)) {
    raise(eArgumentError, "wrong type argument %s (should be callable)", class_name_of(callable));
  }
  if (is<Proc>(callable) && as<Proc>(callable)->self == object) {
    warn("finalizer references object to be finalized");
  }
  Finalization* finalization = existing_finalization(object);
  if (finalization == nullptr) finalization = add_finalization(object);
  if (!array_includes(finalization->callables, callable)) {
    array_push(finalization->callables, callable);
  }
  hd_keep_alive(object.as_heap());
  return array_of(fixnum(0), callable);
}

Value undefine_finalizer(Value, Value object) {
  check_frozen(object);
  if (const Finalization* finalization = existing_finalization(object)) {
    array_clear(finalization->callables);
  }
  return object;
}

}  // namespace

void await_finalizers() {
  blocking_wait([] {
    const hd_status status = hd_finalizers_wait(HD_FOREVER);
    return status == HD_DEADLOCK ? HD_OK : status;
  });
}

void define_finalizers(Class* object_space) {
  add_root(finalizable);
  finalizable = allocate_record<WeakTable>();
  program_hooks.run_finalizers = finalize_everything;
  def_module_function(object_space, "define_finalizer", define_finalizer);
  def_module_function(object_space, "undefine_finalizer", undefine_finalizer);
}

}  // namespace rb
