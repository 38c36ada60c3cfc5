// Classes and modules: creation, singleton classes and the order of ancestors.
//
// Invariants, kept under the model lock:
//   C1. ancestors = mixins + superclass->ancestors.
//   C2. A class is a dependent of its superclass and of every other module in its mixins.
//   C3. Every class that is not a singleton class has a singleton class from birth.
#include <algorithm>
#include <cinttypes>

#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/object/lookalike.h"
#include "corelib/object/model.h"

namespace rb {

// Weak, so that anonymous classes and singleton classes can be collected.
struct WeakList {
  size_t size;
  size_t capacity;

  hd_weak** items() { return reinterpret_cast<hd_weak**>(this + 1); }
};

namespace {

// The built-in classes, which C++ globals point to.
struct Pinned {
  Class* module;
  Pinned* next;
};
Pinned* pinned;

template <class Visitor>
void each_dependent(Class* module, Visitor visit) {
  WeakList* list = module->dependents;
  if (list == nullptr) return;
  for (size_t i = 0; i < list->size; ++i) {
    if (void* dependent = hd_weak_key(list->items()[i])) visit(static_cast<Class*>(dependent));
  }
}

// Replaces a full list by one that has room, without the dead entries.
void make_room_for_dependent(Class* module) {
  WeakList* old = module->dependents;
  if (old != nullptr && old->size < old->capacity) return;
  size_t alive = 0;
  each_dependent(module, [&](Class*) { ++alive; });
  const size_t capacity = alive * 2 + 2;
  auto* list = allocate_record<WeakList>(capacity * sizeof(hd_weak*));
  list->capacity = capacity;
  for (size_t i = 0; old != nullptr && i < old->size; ++i) {
    if (hd_weak_key(old->items()[i]) != nullptr) list->items()[list->size++] = old->items()[i];
  }
  store(module, module->dependents, list);
}

void add_dependent(Class* module, Class* dependent) {
  hd_weak* weak = hd_weak_create(dependent, nullptr);
  if (weak == nullptr) raise_no_memory();
  make_room_for_dependent(module);
  WeakList* list = module->dependents;
  store(list, list->items()[list->size++], weak);
}

void update_ancestors(Class* module) {
  ValueBuffer all;
  for (Class* mixin : *module->mixins) all.push(mixin);
  if (module->superclass != nullptr) {
    for (Class* ancestor : *module->superclass->ancestors) all.push(ancestor);
  }
  store(module, module->ancestors, new_fixed_list<Class*>(all));
}

Class* allocate_bare(Class* klass) {
  auto* module = allocate<Class>(klass);
  ValueBuffer itself;
  itself.push(module);
  store(module, module->mixins, new_fixed_list<Class*>(itself));
  store(module, module->ancestors, module->mixins);
  module->instance_type = &native_type<Object>;
  return module;
}

// With the model lock held.
Class* derive_class(Class* superclass) {
  Class* klass = allocate_bare(cClass);
  superclass->layout_sealed = true;
  klass->instance_type = superclass->instance_type;
  klass->allocator = superclass->allocator;
  klass->slot_count = superclass->slot_count;
  store(klass, klass->slot_names, superclass->slot_names);
  store(klass, klass->slot_indices, superclass->slot_indices);
  store(klass, klass->record_layout, superclass->record_layout);
  store(klass, klass->superclass, superclass);
  update_ancestors(klass);
  add_dependent(superclass, klass);
  return klass;
}

// With the model lock held.
Class* attach_singleton(HeapObject* object, Class* superclass) {
  Class* singleton = derive_class(superclass);
  singleton->is_singleton = true;
  singleton->layout_sealed = true;
  singleton->allocator = nullptr;
  store(singleton, singleton->attached, object);
  // Another thread may freeze the object meanwhile.
  auto& header = reinterpret_cast<Value&>(object->header);
  for (;;) {
    const Value old = load(header);
    const uint64_t bits = Value(singleton).bits | (old.bits & HeapObject::kFrozenBit);
    if (compare_and_store(object, header, old, Value::from_bits(bits))) return singleton;
  }
}

// With the model lock held.
Class* ensure_singleton(HeapObject* object) {
  Class* current = object->klass();
  if (current->is_singleton) return current;
  const Class* klass = try_as<Class>(object);
  const bool has_parent = klass != nullptr && klass->superclass != nullptr;
  return attach_singleton(object, has_parent ? ensure_singleton(klass->superclass) : current);
}

size_t index_in(FixedList<Class*>* list, const Class* module) {
  return std::find(list->begin(), list->end(), module) - list->begin();
}

void insert_mixin(Class* host, size_t position, Class* module) {
  ValueBuffer mixins;
  for (size_t i = 0; i <= host->mixins->size; ++i) {
    if (i == position) mixins.push(module);
    if (i < host->mixins->size) mixins.push(host->mixins->begin()[i]);
  }
  store(host, host->mixins, new_fixed_list<Class*>(mixins));
  add_dependent(module, host);
}

// Inserts the ancestors of `module` that `host` lacks into its mixins, from `position` on.
void splice_mixins(Class* host, size_t position, Class* module, bool is_prepended) {
  for (Class* mixin : *module->ancestors) {
    const size_t existing = index_in(host->mixins, mixin);
    const size_t searched = is_prepended ? index_in(host->mixins, host) : host->mixins->size;
    if (existing < searched) {
      position = std::max(position, existing + 1);
    } else if (is_prepended || host->superclass == nullptr || !inherits(host->superclass, mixin)) {
      insert_mixin(host, position++, mixin);
    }
  }
}

void mix_in(Class* target, Class* module, bool is_prepended) {
  check_modifiable(target);
  if (inherits(module, target)) {
    raise(eArgumentError, "cyclic %s detected", is_prepended ? "prepend" : "include");
  }
  const ModelLock lock;
  const Class* anchor = is_prepended ? *target->mixins->begin() : target;
  const auto splice = [&](Class* host) {
    const size_t index = index_in(host->mixins, anchor);
    if (index == host->mixins->size) return;
    splice_mixins(host, is_prepended ? index : index + 1, module, is_prepended && host == target);
  };
  splice(target);
  if (target->is_module) each_dependent(target, splice);
  each_descendant(target, [](Class* each) { update_ancestors(each); });
  revalidate_resolutions(target);
  for (Class* mixin : *module->ancestors) {
    table_each<Constant>(mixin->constants,
                         [](Value name, Constant*) { invalidate_constant_caches(name); });
  }
}

Class* pin(Class* module, const char* name, Class* outer) {
  install_constant(outer, intern(name), module);
  const ModelLock lock;
  if (pinned == nullptr) add_root(pinned);
  auto* link = allocate_lookalike<Pinned>();
  *link = {module, pinned};
  pinned = link;
  return module;
}

// The class or module that a `class` or `module` statement reopens, if any.
Class* find_reopened(Class* outer, Value name, bool is_module) {
  const Value existing =
      outer == cObject ? const_find_inherited(outer, name) : const_find_own(outer, name);
  if (existing.is_undef()) return nullptr;
  Class* module = try_as<Class>(existing);
  if (module == nullptr || module->is_module != is_module) {
    raise(eTypeError, "%s is not a %s", symbol_cstr(name), is_module ? "module" : "class");
  }
  return module;
}

void copy_contents(Class* target, Class* source) {
  table_each<Method>(source->methods, [&](Value name, Method* method) {
    Method copy = *method;
    if (copy.owner == source) copy.owner = target;
    install_method(target, name, copy);
  });
  const ModelLock lock;
  table_each<Constant>(source->constants, [&](Value name, Constant* constant) {
    table_set(target, target->constants, name, constant);
  });
  table_each<ClassVariable>(source->class_variables, [&](Value name, ClassVariable* variable) {
    auto* copy = allocate_lookalike<ClassVariable>();
    copy->value = load(variable->value);
    table_set(target, target->class_variables, name, copy);
  });
  const size_t own_position = index_in(source->mixins, source);
  for (size_t i = 0; i < source->mixins->size; ++i) {
    if (i != own_position) insert_mixin(target, i, source->mixins->begin()[i]);
  }
  each_descendant(target, [](Class* each) { update_ancestors(each); });
  revalidate_resolutions(target);
}

}  // namespace

bool inherits(const Class* klass, const Class* ancestor) {
  FixedList<Class*>* ancestors = load(klass->ancestors);
  return index_in(ancestors, ancestor) < ancestors->size;
}

Class* allocate_module(Class* klass) {
  Class* module = allocate_bare(klass);
  module->is_module = true;
  return module;
}

Class* new_module() { return allocate_module(cModule); }

Class* new_root_class() {
  Class* klass = allocate_bare(cClass);
  klass->allocator = allocate_plain;
  return klass;
}

Class* new_class(Class* superclass) {
  const ModelLock lock;
  Class* klass = derive_class(superclass);
  // The first few classes are made before Class is; give_metaclass completes them.
  if (cClass != nullptr) ensure_singleton(klass);
  return klass;
}

void give_metaclass(Class* klass) {
  const ModelLock lock;
  ensure_singleton(klass);
}

Class* define_class(const char* name, Class* superclass, Class* outer) {
  if (outer == nullptr) outer = cObject;
  const Value existing = const_find_own(outer, intern(name));
  return existing.is_undef() ? pin(new_class(superclass), name, outer) : cast<Class>(existing);
}

Class* define_module(const char* name, Class* outer) {
  if (outer == nullptr) outer = cObject;
  const Value existing = const_find_own(outer, intern(name));
  return existing.is_undef() ? pin(new_module(), name, outer) : cast<Class>(existing);
}

void set_instance_type(Class* klass, NativeType* type, Allocator allocator) {
  if (type->name == nullptr) type->name = symbol_cstr(intern(module_name(klass)));
  klass->instance_type = type;
  klass->allocator = allocator;
}

void check_inheritable(Value superclass) {
  const Class* klass = try_as<Class>(superclass);
  if (klass == nullptr || klass->is_module) {
    const bool is_special = superclass.is_nil() || superclass == kTrue || superclass == kFalse;
    raise(eTypeError, "superclass must be an instance of Class (given %s%s)",
          is_special ? "" : "an instance of ",
          is_special ? inspect_cstr(superclass) : class_name_of(superclass));
  }
  if (klass->is_singleton) raise(eTypeError, "can't make subclass of singleton class");
  if (klass == cClass) raise(eTypeError, "can't make subclass of Class");
}

Class* open_class(Class* outer, Value name, Value superclass, Args slots) {
  if (!superclass.is_undef()) check_inheritable(superclass);
  Class* klass = find_reopened(outer, name, false);
  if (klass != nullptr) {
    if (!superclass.is_undef() && superclass != klass->superclass) {
      raise(eTypeError, "superclass mismatch for class %s", symbol_cstr(name));
    }
    declare_slots(klass, slots.values, slots.size());
    return klass;
  }
  klass = new_class(superclass.is_undef() ? cObject : as<Class>(superclass));
  declare_slots(klass, slots.values, slots.size());
  check_modifiable(outer);
  install_constant(outer, name, klass);
  send(klass->superclass, "inherited"_sym, klass);
  send(outer, "const_added"_sym, name);
  return klass;
}

Class* open_module(Class* outer, Value name) {
  Class* module = find_reopened(outer, name, true);
  if (module == nullptr) {
    module = new_module();
    const_set(outer, name, module);
  }
  return module;
}

Class* singleton_class_of(Value value) {
  Class* current = class_of(value);
  if (current->is_singleton) return current;
  if (current == cInteger || current == cFloat || current == cSymbol) {
    raise(eTypeError, "can't define singleton");
  }
  if (!value.is_heap()) return current;
  const ModelLock lock;
  return ensure_singleton(value.as_heap());
}

const char* module_name(const Class* module) {
  const Value name = load(module->name);
  if (!name.is_nil()) return symbol_cstr(name);
  TextBuffer text;
  if (!module->is_singleton) {
    text.printf("#<%s:0x%016" PRIx64 ">", class_name_of(module), Value(module).bits);
  } else if (const Class* attached = try_as<Class>(module->attached)) {
    text << "#<Class:" << module_name(attached) << '>';
  } else {
    text.printf("#<Class:#<%s:0x%016" PRIx64 ">>", class_name_of(module->attached),
                module->attached.bits);
  }
  return text.c_str();
}

void check_modifiable(Class* module) {
  const Value subject = module->is_singleton ? module->attached : module;
  if (!is_frozen(subject) && !module->frozen()) return;
  const Value error = format_error(eFrozenError, "can't modify frozen %s: %s",
                                   class_name_of(subject), to_s_cstr(subject));
  ivar_set(error, "receiver"_sym, subject);
  raise(error);
}

void include_module(Class* target, Class* module) { mix_in(target, module, false); }

void prepend_module(Class* target, Class* module) { mix_in(target, module, true); }

void each_descendant(Class* module, FunctionRef<void(Class*)> visit) {
  // A work list, because a chain of subclasses may be longer than the stack allows.
  ValueBuffer pending;
  pending.push(module);
  while (!pending.empty()) {
    Class* next = as<Class>(pending.pop());
    visit(next);
    // By C2, whatever mixes in a dependent module is a dependent of `module` itself.
    if (next->is_module && next != module) continue;
    each_dependent(next, [&](Class* dependent) { pending.push(dependent); });
  }
}

void direct_subclasses(Class* klass, ValueBuffer& out) {
  const ModelLock lock;
  each_dependent(klass, [&](Class* dependent) {
    if (!dependent->is_singleton) out.push(dependent);
  });
}

Class* copy_module(Class* source) {
  if (source->is_singleton) raise(eTypeError, "can't copy singleton class");
  if (source == cBasicObject) raise(eTypeError, "can't copy the root class");
  Class* copy =
      source->is_module ? allocate_module(real_class_of(source)) : new_class(source->superclass);
  copy->instance_type = source->instance_type;
  copy->allocator = source->allocator;
  store(copy, copy->record_layout, source->record_layout);
  if (FixedList<Value>* names = load(source->slot_names)) {
    declare_slots(copy, names->begin(), names->size);
  }
  copy_contents(copy, source);
  if (source->klass()->is_singleton) copy_singleton_class(copy, source->klass());
  return copy;
}

void copy_singleton_class(Value object, Class* source) {
  copy_contents(singleton_class_of(object), source);
}

Value allocate_instance(Class* klass) {
  if (klass->allocator == nullptr) [[unlikely]] {
    if (klass->is_singleton) raise(eTypeError, "can't create instance of singleton class");
    raise(eTypeError, "allocator undefined for %s", module_name(klass));
  }
  return klass->allocator(klass);
}

}  // namespace rb
