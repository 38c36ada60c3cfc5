#include "corelib/object/global.h"

#include "corelib/object/error.h"
#include "corelib/object/model.h"

namespace rb {

Global *stdout_global, *stderr_global;

namespace {

SymbolTable* globals;  // A root, once it is not null.

// Compiled code keeps pointers to records, so one whose name is taken by an alias is kept here.
struct Displaced {
  Global* global;
  Displaced* next;
};
Displaced* displaced;  // Likewise.

}  // namespace

Global* find_global(Value name) {
  if (Global* known = table_get<Global>(globals, name)) return known;
  const ModelLock lock;
  if (Global* known = table_get<Global>(globals, name)) return known;
  if (globals == nullptr) add_root(globals);
  auto* global = allocate_record<Global>();
  *global = {.value = kUndef, .name = name};
  table_set(nullptr, globals, name, global);
  return global;
}

Global* define_global(const char* name, Value value, Global::Getter getter, Global::Setter setter) {
  Global* global = find_global(intern(name));
  store(global, global->value, value);
  global->getter = getter;
  global->setter = setter;
  return global;
}

void alias_global(Value new_name, Value old_name) {
  Global* original = find_global(old_name);
  const ModelLock lock;
  Global* previous = table_get<Global>(globals, new_name);
  if (previous != nullptr && previous != original) {
    if (displaced == nullptr) add_root(displaced);
    auto* link = allocate_record<Displaced>();
    *link = {previous, displaced};
    displaced = link;
    // The old record forwards to the original, which it keeps as its value.
    store(previous, previous->value, Value::from_bits(reinterpret_cast<uintptr_t>(original)));
    previous->getter = [](Global* self) { return as<Global>(self->value)->get(); };
    previous->setter = [](Global* self, Value value) { as<Global>(self->value)->set(value); };
  }
  table_set(nullptr, globals, new_name, original);
}

void read_only_global(Global* global, Value) {
  raise_name_error(kNil, global->name, "%s is a read-only variable", symbol_cstr(global->name));
}

Value global_names() {
  ValueBuffer names;
  table_each<Global>(globals, [&](Value name, Global*) { names.push(name); });
  return names.to_array();
}

}  // namespace rb
