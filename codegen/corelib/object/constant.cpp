// Constants and class variables.
//
// A site caches a constant's value in one word. Every site that holds a value is listed with the
// constant's name, and is emptied when a constant of that name is set, removed or mixed in
// anywhere.
#include "corelib/object/error.h"
#include "corelib/object/lookalike.h"
#include "corelib/object/model.h"
#include "corelib/object/symbol_info.h"

namespace rb {

struct ConstantCache {
  Value* word;
  ConstantCache* next;
};

namespace {

enum class ObjectConstants : uint8_t { kVisible, kHidden };

struct Found {
  const Constant* constant = nullptr;
  Class* owner = nullptr;

  Value value() const { return constant != nullptr ? constant->value : kUndef; }
  bool is_public() const { return constant != nullptr && !constant->is_private; }
};

Found find_own(Class* module, Value name) {
  return {table_get<Constant>(module->constants, name), module};
}

Found find_in_ancestors(Class* module, Value name, ObjectConstants object_constants) {
  // A class's own constants come before those of the modules that it prepends.
  if (const Found own = find_own(module, name); own.constant != nullptr) return own;
  for (Class* ancestor : *load(module->ancestors)) {
    if (ancestor == cObject && object_constants == ObjectConstants::kHidden) continue;
    if (const Found found = find_own(ancestor, name); found.constant != nullptr) return found;
  }
  if (module->is_module && object_constants == ObjectConstants::kVisible) {
    return find_in_ancestors(cObject, name, object_constants);
  }
  return {};
}

Class* innermost(const LexicalScope* scope) { return scope != nullptr ? scope->module : cObject; }

Found find_lexically(const LexicalScope* scope, Value name) {
  for (const LexicalScope* next = scope; next != nullptr; next = next->outer) {
    if (const Found found = find_own(next->module, name); found.constant != nullptr) return found;
  }
  Class* module = innermost(scope);
  if (module->is_singleton && is<Class>(module->attached)) {
    const Found found = find_in_ancestors(module, name, ObjectConstants::kHidden);
    if (found.constant != nullptr) return found;
    module = as<Class>(module->attached);
  }
  return find_in_ancestors(module, name, ObjectConstants::kVisible);
}

// With the model lock held.
Value remember(Value name, Value* word, Value value) {
  if (load(*word).is_undef() || load(*word).is_nil()) {
    ConstantCache*& caches = symbol_info(name).constant_caches;
    caches = new ConstantCache{word, caches};
  }
  __atomic_store_n(&word->bits, value.bits, __ATOMIC_RELEASE);
  return value;
}

// With the model lock held. A null constant removes the entry.
void set_entry(Class* module, Value name, const Constant* constant) {
  table_set(module, module->constants, name, constant);
  invalidate_constant_caches(name);
}

const Constant* new_constant(Value value, bool is_private) {
  auto* constant = allocate_lookalike<Constant>();
  *constant = {value, is_private};
  return constant;
}

const char* qualified_name(const Class* outer, Value name) {
  if (outer == cObject) return symbol_cstr(name);
  TextBuffer path;
  path << module_name(outer) << "::" << symbol_name(name);
  return path.c_str();
}

// A module is named by the first constant that holds it. Under an anonymous module the name is
// provisional, until that one is named too.
void name_module(Class* outer, Value name, Value value) {
  Class* module = try_as<Class>(value);
  if (module == nullptr || module->has_permanent_name || module->is_singleton) return;
  const bool is_permanent = outer == cObject || outer->has_permanent_name;
  if (!is_permanent && !load(module->name).is_nil()) return;
  store(module, module->name, intern(qualified_name(outer, name)));
  if (!is_permanent) return;
  module->has_permanent_name = true;
  table_each<Constant>(module->constants, [&](Value inner_name, Constant* inner) {
    name_module(module, inner_name, inner->value);
  });
}

ClassVariable* find_class_variable(Class* module, Value name) {
  for (Class* ancestor : *load(module->ancestors)) {
    if (auto* found = table_get<ClassVariable>(ancestor->class_variables, name)) return found;
  }
  if (module->is_singleton && is<Class>(module->attached)) {
    return find_class_variable(as<Class>(module->attached), name);
  }
  return nullptr;
}

}  // namespace

void invalidate_constant_caches(Value name) {
  ConstantCache*& caches = symbol_info(name).constant_caches;
  while (ConstantCache* cache = caches) {
    __atomic_store_n(&cache->word->bits, kUndef.bits, __ATOMIC_RELEASE);
    caches = cache->next;
    delete cache;
  }
}

const LexicalScope* new_lexical_scope(Class* module, const LexicalScope* outer) {
  auto* scope = allocate_lookalike<LexicalScope>();
  *scope = {module, outer};
  return scope;
}

Value const_find_own(Class* module, Value name) { return find_own(module, name).value(); }

Value const_find_inherited(Class* module, Value name) {
  return find_in_ancestors(module, name, ObjectConstants::kVisible).value();
}

Value const_find_lexical(const LexicalScope* scope, Value name) {
  return find_lexically(scope, name).value();
}

Value const_get_lexical(const LexicalScope* scope, Value name) {
  const Value value = const_find_lexical(scope, name);
  return value.is_undef() ? send(innermost(scope), "const_missing"_sym, name) : value;
}

Value const_find(Class* module, Value name) {
  const Found found = find_in_ancestors(module, name, ObjectConstants::kHidden);
  return found.is_public() ? found.value() : kUndef;
}

Value const_get(Class* module, Value name) {
  const Value value = const_find(module, name);
  return value.is_undef() ? send(module, "const_missing"_sym, name) : value;
}

Value const_get_lexical_cached(const LexicalScope* scope, Value name, Value* cache) {
  {
    const ModelLock lock;
    const Value value = const_find_lexical(scope, name);
    if (!value.is_undef()) return remember(name, cache, value);
  }
  return const_get_lexical(scope, name);
}

Value const_get_cached(Class* module, Value name, Value* cache) {
  {
    const ModelLock lock;
    const Value value = const_find(module, name);
    if (!value.is_undef()) return remember(name, cache, value);
  }
  return const_get(module, name);
}

void raise_const_missing(Class* module, Value name) {
  const Found found = find_in_ancestors(module, name, ObjectConstants::kHidden);
  if (found.constant != nullptr && found.constant->is_private) {
    raise_name_error(found.owner, name, "private constant %s::%s referenced",
                     module_name(found.owner), symbol_cstr(name));
  }
  raise_name_error(module, name, "uninitialized constant %s", qualified_name(module, name));
}

void install_constant(Class* module, Value name, Value value) {
  const ModelLock lock;
  name_module(module, name, value);
  const Constant* old = find_own(module, name).constant;
  set_entry(module, name, new_constant(value, old != nullptr && old->is_private));
}

void const_set(Class* module, Value name, Value value) {
  check_modifiable(module);
  if (find_own(module, name).constant != nullptr) {
    warn("already initialized constant %s", qualified_name(module, name));
  }
  install_constant(module, name, value);
  if (const Method* hook = find_method(module->klass(), "const_added"_sym)) {
    call_method(hook, module, Args(&name, 1));
  }
}

Value remove_constant(Class* module, Value name) {
  check_modifiable(module);
  const Value value = const_find_own(module, name);
  if (value.is_undef()) {
    const bool is_inherited = !const_find_inherited(module, name).is_undef();
    raise_name_error(module, name, "%s %s::%s%s", is_inherited ? "cannot remove" : "constant",
                     module_name(module), symbol_cstr(name), is_inherited ? "" : " not defined");
  }
  const ModelLock lock;
  set_entry(module, name, nullptr);
  return value;
}

void set_constant_private(Class* module, Value name, bool is_private) {
  check_modifiable(module);
  {
    const ModelLock lock;
    if (const Constant* constant = find_own(module, name).constant) {
      set_entry(module, name, new_constant(constant->value, is_private));
      return;
    }
  }
  raise_name_error(module, name, "constant %s::%s not defined", module_name(module),
                   symbol_cstr(name));
}

Value cvar_find(Class* module, Value name) {
  const ClassVariable* variable = find_class_variable(module, name);
  return variable != nullptr ? load(variable->value) : kUndef;
}

Value cvar_get(Class* module, Value name) {
  const Value value = cvar_find(module, name);
  if (value.is_undef()) {
    raise_name_error(module, name, "uninitialized class variable %s in %s", symbol_cstr(name),
                     module_name(module));
  }
  return value;
}

void cvar_set(Class* module, Value name, Value value) {
  check_modifiable(module);
  if (ClassVariable* variable = find_class_variable(module, name)) {
    store(variable, variable->value, value);
    return;
  }
  auto* added = allocate_lookalike<ClassVariable>();
  added->value = value;
  const ModelLock lock;
  if (ClassVariable* variable = find_class_variable(module, name)) {
    store(variable, variable->value, value);
  } else {
    table_set(module, module->class_variables, name, added);
  }
}

}  // namespace rb
