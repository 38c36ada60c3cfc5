// Instance, class and global variables, constants and `$~`, for generated code.
#include "corelib/array/array.h"
#include "corelib/entry/entry.h"
#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/regexp/regexp.h"

namespace rb::entry {
namespace {

// Where `self` keeps the variable, if that is at one offset from every instance of its class.
Value* find_place(Value self, VariableSite* site) {
  if (!self.is_heap()) return nullptr;
  Class* klass = self.as_heap()->klass();
  const auto key = reinterpret_cast<uintptr_t>(klass);
  uintptr_t cached = load(site->klass);
  if (cached == key) return reinterpret_cast<Value*>(self.bits + site->offset);
  const int slot = slot_index(klass, site->name);
  Value* place = slot >= 0 ? as<Object>(self)->slots() + slot : nullptr;
  // A singleton class has one instance, and keeps it alive.
  if (place == nullptr && klass->is_singleton && klass->instance_type->is_object) {
    place = find_ivar_cell(as<Object>(self), site->name);
  }
  if (place != nullptr && cached == 0 &&
      __atomic_compare_exchange_n(&site->klass, &cached, kClaimed, false, __ATOMIC_RELAXED,
                                  __ATOMIC_RELAXED)) {
    site->offset = static_cast<intptr_t>(reinterpret_cast<uintptr_t>(place) - self.bits);
    __atomic_store_n(&site->klass, key, __ATOMIC_RELEASE);
  }
  return place;
}

struct MatchCell {
  Value match;
  uintptr_t owner;
};

// It is odd, so that it does not keep the fiber alive.
uintptr_t fiber_key() { return reinterpret_cast<uintptr_t>(fiber_state()) | 1; }

Class* class_variable_owner(const LexicalScope* scope) {
  while (scope != nullptr && scope->module->is_singleton) scope = scope->outer;
  if (scope == nullptr) raise(eRuntimeError, "class variable access from toplevel");
  return scope->module;
}

Class* to_module(Value value) {
  if (!is_a(value, cModule)) raise(eTypeError, "%s is not a class/module", inspect_cstr(value));
  return as<Class>(value);
}

}  // namespace

Value rb_get_variable(Value self, VariableSite* site) {
  const Value* slot = find_place(self, site);
  const Value value = slot != nullptr ? load(*slot) : ivar_lookup(self, site->name);
  return value.is_undef() ? kNil : value;
}

void rb_set_variable(Value self, VariableSite* site, Value value) {
  Value* slot = find_place(self, site);
  if (slot == nullptr) return ivar_set(self, site->name, value);
  check_frozen(self.as_heap());
  store(nullptr, *slot, value);
}

Flag rb_has_variable(Value self, Value name) { return !ivar_lookup(self, name).is_undef(); }

void rb_raise_frozen(Value object) { raise_frozen(object); }

Value rb_get_class_variable(const LexicalScope* scope, Value name) {
  return cvar_get(class_variable_owner(scope), name);
}

void rb_set_class_variable(const LexicalScope* scope, Value name, Value value) {
  cvar_set(class_variable_owner(scope), name, value);
}

Flag rb_has_class_variable(const LexicalScope* scope, Value name) {
  return !cvar_find(scope != nullptr ? class_variable_owner(scope) : cObject, name).is_undef();
}

Value rb_get_global(Global* global) { return global->get(); }

void rb_set_global(Global* global, Value value) { global->set(value); }

Flag rb_has_global(Global* global) noexcept { return global->defined(); }

Value rb_get_constant(const LexicalScope* scope, Value name, Value* cache) {
  const Value cached = load(*cache);
  return cached.is_undef() ? const_get_lexical_cached(scope, name, cache) : cached;
}

Value rb_get_constant_in(Value owner, Value name, Value* cache) {
  if (cache == nullptr) return const_get(to_module(owner), name);
  const Value cached = load(*cache);
  return cached.is_undef() ? const_get_cached(to_module(owner), name, cache) : cached;
}

Flag rb_has_constant(const LexicalScope* scope, Value name) {
  return !const_find_lexical(scope, name).is_undef();
}

Flag rb_has_constant_in(Value owner, Value name) {
  return is_a(owner, cModule) && !const_find(as<Class>(owner), name).is_undef();
}

void rb_set_constant(Value owner, Value name, Value value) {
  const_set(to_module(owner), name, value);
}

Value rb_innermost_module(const LexicalScope* scope) noexcept {
  return scope != nullptr ? scope->module : cObject;
}

Value rb_module_nesting(const LexicalScope* scope) {
  Array* nesting = new_array();
  for (; scope != nullptr; scope = scope->outer) array_push(nesting, scope->module);
  return nesting;
}

void rb_clear_match() noexcept { set_last_match(kUndef); }

Value rb_take_match(Value current, Value receiver) noexcept {
  const Value match = last_match();
  const bool can_match =
      receiver.is_undef() || receiver.is_symbol() || is<String>(receiver) || is_regexp(receiver);
  if (can_match && !match.is_undef()) return match;
  set_last_match(current);
  return current;
}

void rb_publish_match(Value match) noexcept { set_last_match(match); }

Value* rb_new_match_cell() {
  auto* cell = allocate_record<MatchCell>();
  cell->owner = fiber_key();
  return &cell->match;
}

Value* rb_own_match_cell(Value* cell) {
  if (reinterpret_cast<MatchCell*>(cell)->owner == fiber_key()) return cell;
  Value* copy = rb_new_match_cell();
  *copy = load(*cell);
  return copy;
}

Value rb_match_group(Value match, int64_t index) { return match_group(match, index); }

Value rb_match_before(Value match) { return match_before(match); }

Value rb_match_after(Value match) { return match_after(match); }

Value rb_match_last_group(Value match) { return match_last_group(match); }

}  // namespace rb::entry
