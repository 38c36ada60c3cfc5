// Method tables and lookup.
//
// Each class remembers its lookups as Resolutions. After any change, and still under the model
// lock, the lookups that it may have affected are done again, and those whose outcome differs are
// dropped. So a change costs call sites nothing unless they would call another method.
#include <algorithm>

#include "corelib/object/backtrace.h"
#include "corelib/object/define.h"
#include "corelib/object/lookalike.h"
#include "corelib/object/model.h"
#include "corelib/object/symbol_info.h"

namespace rb {

struct Watcher {
  uint8_t* flag;
  Watcher* next;
};

struct SuperResolution {
  Class* owner;
  Value name;
  Resolution* resolution;
  SuperResolution* next;
};

namespace {

// A module can be among a class's ancestors twice. What `super` finds at its second place is a copy
// of the method whose owner is one of these, so that the next `super` goes on from there.
struct Occurrence : Class {
  size_t ancestors_after;

  static const Occurrence* from(const Class* owner) {
    const bool is_occurrence = owner->is_module && !owner->attached.is_nil();
    return is_occurrence ? static_cast<const Occurrence*>(owner) : nullptr;
  }
};

// A heap copy of `method`. The body of a define_method gets a copy too, which knows its method.
Method* new_method(const Method& method) {
  auto* copy = allocate_record<Method>();
  *copy = method;
  if (method.kind == MethodKind::kProc) {
    Proc* body = copy_proc(as<Proc>(method.data));
    body->is_lambda = true;
    body->method = copy;
    store(copy, copy->data, body);
  }
  return copy;
}

const Method* at_later_occurrence(Method method, size_t ancestors_after) {
  auto* occurrence = allocate_record<Occurrence>();
  *static_cast<Class*>(occurrence) = *method.owner;
  occurrence->attached = method.owner;
  occurrence->ancestors_after = ancestors_after;
  method.owner = occurrence;
  return new_method(method);
}

Class** position_after(FixedList<Class*>* ancestors, const Class* owner) {
  if (const Occurrence* occurrence = Occurrence::from(owner)) {
    return ancestors->end() - std::min(occurrence->ancestors_after, ancestors->size);
  }
  Class** position = std::find(ancestors->begin(), ancestors->end(), owner);
  // A module's method can be bound to an object that does not include the module.
  return position == ancestors->end() ? ancestors->begin() : position + 1;
}

// Looks in the ancestors of `klass` that follow `after`, or in all of them if that is null.
Resolution look_up(Class* klass, const Class* after, Value name) {
  FixedList<Class*>* ancestors = klass->ancestors;
  Class** const start = after != nullptr ? position_after(ancestors, after) : ancestors->begin();
  Resolution found = {.klass = klass, .slot = -1};
  const Method* nearest = nullptr;
  for (Class** next = start; next != ancestors->end(); ++next) {
    const Method* method = table_get<Method>((*next)->methods, name);
    if (method == nullptr) continue;
    if (method->kind == MethodKind::kUndefined) break;
    if (nearest == nullptr) nearest = method;
    if (method->kind == MethodKind::kInherited) continue;
    const bool is_repeated = std::find(ancestors->begin(), start, *next) != start;
    found.entry = method->entry;
    found.method = is_repeated ? at_later_occurrence(*method, ancestors->end() - next - 1) : method;
    found.visibility = nearest->visibility;
    if (method->kind == MethodKind::kReader || method->kind == MethodKind::kWriter) {
      found.slot = slot_index(klass, method->data);
    }
    break;
  }
  return found;
}

Resolution* new_resolution(Class* klass, const Class* after, Value name) {
  symbol_info(name).was_resolved = true;
  const Resolution found = look_up(klass, after, name);
  auto* resolution = allocate_lookalike<Resolution>();
  // Field by field: padding copied from the stack could look like a pointer to the collector.
  resolution->klass = found.klass;
  resolution->entry = found.entry;
  resolution->method = found.method;
  resolution->slot = found.slot;
  resolution->visibility = found.visibility;
  return resolution;
}

bool holds(const Resolution* resolution) {
  return resolution != nullptr && load(resolution->klass) != nullptr;
}

void revalidate(Resolution* resolution, const Class* after, Value name) {
  if (!holds(resolution)) return;
  const Resolution now = look_up(resolution->klass, after, name);
  if (now.method == resolution->method && now.visibility == resolution->visibility &&
      now.slot == resolution->slot) {
    return;
  }
  store(resolution, resolution->klass, nullptr);
  for (const Watcher* watcher = resolution->watchers; watcher != nullptr; watcher = watcher->next) {
    __atomic_store_n(watcher->flag, 1, __ATOMIC_RELEASE);
  }
}

// With the model lock held.
Resolution* resolve_locked(Class* klass, Value name) {
  auto* resolution = table_get<Resolution>(klass->resolutions, name);
  if (holds(resolution)) return resolution;
  resolution = new_resolution(klass, nullptr, name);
  table_set(klass, klass->resolutions, name, resolution);
  return resolution;
}

[[gnu::noinline]] const Resolution* resolve_slowly(Class* klass, Value name) {
  const ModelLock lock;
  return resolve_locked(klass, name);
}

SuperResolution* find_super_resolution(Class* klass, const Class* owner, Value name) {
  SuperResolution* link = load(klass->super_resolutions);
  while (link != nullptr && (link->owner != owner || link->name != name)) link = link->next;
  return link;
}

// With the model lock held. A null method removes the entry.
void set_entry(Class* owner, Value name, const Method* method) {
  table_set(owner, owner->methods, name, method);
  if (!symbol_info(name).was_resolved) return;
  each_descendant(owner, [&](Class* klass) {
    revalidate(table_get<Resolution>(klass->resolutions, name), nullptr, name);
    for (SuperResolution* link = klass->super_resolutions; link != nullptr; link = link->next) {
      if (link->name == name) revalidate(link->resolution, link->owner, name);
    }
  });
}

bool is_always_private(Value name) {
  return name == "initialize"_sym || name == "initialize_copy"_sym ||
         name == "initialize_dup"_sym || name == "initialize_clone"_sym ||
         name == "respond_to_missing?"_sym;
}

Method as_defined_in(Class* owner, Value name, Method method) {
  method.owner = owner;
  method.name = name;
  if (!owner->is_singleton && is_always_private(name)) method.visibility = Visibility::kPrivate;
  return method;
}

void call_hook(Class* owner, Value hook, Value singleton_hook, Value name) {
  const Value receiver = owner->is_singleton ? owner->attached : owner;
  const Method* method =
      find_method(class_of(receiver), owner->is_singleton ? singleton_hook : hook);
  if (method != nullptr) call_method(method, receiver, Args(&name, 1));
}

void announce_added(Class* owner, Value name) {
  call_hook(owner, "method_added"_sym, "singleton_method_added"_sym, name);
}

}  // namespace

const Resolution* resolve(Class* klass, Value name) {
  const auto* resolution = table_get<Resolution>(klass->resolutions, name);
  return holds(resolution) ? resolution : resolve_slowly(klass, name);
}

const Resolution* resolve_super(Class* klass, Class* owner, Value name) {
  if (const SuperResolution* link = find_super_resolution(klass, owner, name)) {
    const Resolution* resolution = load(link->resolution);
    if (holds(resolution)) return resolution;
  }
  const ModelLock lock;
  SuperResolution* link = find_super_resolution(klass, owner, name);
  if (link == nullptr) {
    link = allocate_lookalike<SuperResolution>();
    *link = {.owner = owner, .name = name, .next = klass->super_resolutions};
    store(klass, klass->super_resolutions, link);
  }
  if (!holds(link->resolution)) store(link, link->resolution, new_resolution(klass, owner, name));
  return link->resolution;
}

const Resolution* resolve_existing(Class* module, Value name) {
  const Resolution* resolution = resolve(module, name);
  if (resolution->method == nullptr && module->is_module) resolution = resolve(cObject, name);
  if (resolution->method == nullptr) {
    raise_name_error(module, name, "undefined method '%s' for %s '%s'", symbol_cstr(name),
                     module->is_module ? "module" : "class", module_name(module));
  }
  return resolution;
}

void watch_method(Class* klass, Value name, uint8_t* flag) {
  const ModelLock lock;
  Resolution* resolution = resolve_locked(klass, name);
  auto* watcher = allocate_record<Watcher>();
  *watcher = {flag, resolution->watchers};
  store(resolution, resolution->watchers, watcher);
}

void revalidate_resolutions(Class* module) {
  each_descendant(module, [](Class* klass) {
    table_each<Resolution>(klass->resolutions, [](Value name, Resolution* resolution) {
      revalidate(resolution, nullptr, name);
    });
    for (SuperResolution* link = klass->super_resolutions; link != nullptr; link = link->next) {
      revalidate(link->resolution, link->owner, link->name);
    }
  });
}

const Method* install_method(Class* owner, Value name, const Method& method) {
  const Method* copy = new_method(method);
  const ModelLock lock;
  set_entry(owner, name, copy);
  return copy;
}

const Method* add_method(Class* owner, Value name, const Method& method) {
  check_modifiable(owner);
  const Method* copy = install_method(owner, name, as_defined_in(owner, name, method));
  announce_added(owner, name);
  return copy;
}

Class* defining_module(const Method* method) {
  return Occurrence::from(method->owner) != nullptr ? as<Class>(method->owner->attached)
                                                    : method->owner;
}

void add_method_in_body(Class* owner, Value name, const Method& method) {
  const bool is_module_function = owner->defines_module_functions;
  Method defined = method;
  defined.visibility = is_module_function ? Visibility::kPrivate : owner->default_visibility;
  add_method(owner, name, defined);
  if (is_module_function) {
    defined.visibility = Visibility::kPublic;
    add_method(singleton_class_of(owner), name, defined);
  }
}

void alias_method(Class* owner, Value new_name, Value old_name) {
  check_modifiable(owner);
  const Resolution* original = resolve_existing(owner, old_name);
  Method alias = *original->method;
  alias.visibility = is_always_private(new_name) ? Visibility::kPrivate : original->visibility;
  install_method(owner, new_name, alias);
  announce_added(owner, new_name);
}

void undef_method(Class* owner, Value name) {
  check_modifiable(owner);
  resolve_existing(owner, name);
  install_method(owner, name, {.owner = owner, .name = name, .kind = MethodKind::kUndefined});
  call_hook(owner, "method_undefined"_sym, "singleton_method_undefined"_sym, name);
}

void remove_method(Class* owner, Value name) {
  check_modifiable(owner);
  const Method* method = table_get<Method>(owner->methods, name);
  if (method == nullptr || method->kind == MethodKind::kUndefined) {
    raise_name_error(owner, name, "method '%s' not defined in %s", symbol_cstr(name),
                     module_name(owner));
  }
  {
    const ModelLock lock;
    set_entry(owner, name, nullptr);
  }
  call_hook(owner, "method_removed"_sym, "singleton_method_removed"_sym, name);
}

void set_visibility(Class* owner, Value name, Visibility visibility) {
  check_modifiable(owner);
  const Resolution* current = resolve_existing(owner, name);
  const Method* own = table_get<Method>(owner->methods, name);
  if ((own != nullptr ? own->visibility : current->visibility) == visibility) return;
  Method changed = {.owner = owner, .name = name, .kind = MethodKind::kInherited};
  if (own != nullptr) changed = *own;
  changed.visibility = visibility;
  install_method(owner, name, changed);
}

void make_module_function(Class* owner, Value name) {
  Method copy = *resolve_existing(owner, name)->method;
  copy.visibility = Visibility::kPublic;
  add_method(singleton_class_of(owner), name, copy);
  set_visibility(owner, name, Visibility::kPrivate);
}

Method reader_method(Value variable) {
  const MethodEntry entry = [](Value self, Args args, Proc*, const Method* method) {
    check_arity(args.size(), 0, 0);
    return ivar_get(self, method->data);
  };
  return {.entry = entry, .data = variable, .arity = 0, .kind = MethodKind::kReader};
}

Method writer_method(Value variable) {
  const MethodEntry entry = [](Value self, Args args, Proc*, const Method* method) {
    check_arity(args.size(), 1, 1);
    ivar_set(self, method->data, args[0]);
    return args[0];
  };
  return {.entry = entry, .data = variable, .arity = 1, .kind = MethodKind::kWriter};
}

Method proc_method(Proc* body) {
  const MethodEntry entry = [](Value self, Args args, Proc* block, const Method* method) {
    Proc* proc = as<Proc>(method->data);
    return proc->entry(self, args, block, proc);
  };
  return {.entry = entry,
          .data = body,
          .signature = body->signature,
          .arity = body->arity,
          .kind = MethodKind::kProc};
}

int method_arity(const Method* method) {
  return method->signature != nullptr ? signature_arity(*method->signature, true) : method->arity;
}

void binding::add_native(Class* owner, const MethodNames& names, Placement placement,
                         MethodEntry entry, const void* function, int arity) {
  const auto add_to = [&](Class* target, Visibility visibility) {
    const Method method = {.entry = entry,
                           .function = function,
                           .arity = arity,
                           .kind = MethodKind::kNative,
                           .visibility = visibility};
    const ModelLock lock;
    for (const char* text : names.names) {
      if (text == nullptr) break;
      const Value name = intern(text);
      const Method* defined = new_method(as_defined_in(target, name, method));
      set_entry(target, name, defined);
      if (text == names.names[0]) register_native_frame(defined);
    }
  };
  if (placement == Placement::kPublic) add_to(owner, Visibility::kPublic);
  if (placement == Placement::kPrivate || placement == Placement::kModuleFunction) {
    add_to(owner, Visibility::kPrivate);
  }
  if (placement == Placement::kSingleton || placement == Placement::kModuleFunction) {
    add_to(singleton_class_of(owner), Visibility::kPublic);
  }
}

}  // namespace rb
