// Making and changing classes and modules: mixins, methods, constants and class variables.
// Functions that change one check that it is not frozen, and call Ruby's hooks.
#pragma once

#include "corelib/object/call.h"

namespace rb {

// Anonymous. new_class does not call `inherited`.
Class* new_class(Class* superclass);
Class* new_module();

// For built-in classes: made, named under `outer` (Object if null), and kept alive for ever.
// If the constant exists already, its value is returned.
Class* define_class(const char* name, Class* superclass, Class* outer = nullptr);
Class* define_module(const char* name, Class* outer = nullptr);

// Says that the instances of `klass`, and of subclasses made from now on, are Ts. By default they
// are allocated zeroed; a null allocator forbids `new` and `allocate`.
void set_instance_type(Class* klass, NativeType* type, Allocator allocator);
template <class T>
Value allocate_zeroed(Class* klass) {
  return allocate<T>(klass);
}
template <class T>
Class* set_instance_type(Class* klass, Allocator allocator = allocate_zeroed<T>) {
  set_instance_type(klass, &native_type<T>, allocator);
  return klass;
}
template <class T>
Class* define_class(const char* name, Class* superclass, Class* outer = nullptr,
                    Allocator allocator = allocate_zeroed<T>) {
  return set_instance_type<T>(define_class(name, superclass, outer), allocator);
}

// The statements `class Outer::Name < superclass` (kUndef if none is written) and `module`. A new
// class gets `slots` (see declare_slots) before `inherited` sees it.
Class* open_class(Class* outer, Value name, Value superclass, Args slots = {});
Class* open_module(Class* outer, Value name);

// Made on demand. Raises TypeError for numbers and symbols.
Class* singleton_class_of(Value value);

// Module#to_s, and that of the value's class. The text is collected or static.
const char* module_name(const Class* module);
inline const char* class_name_of(Value value) { return module_name(real_class_of(value)); }

// These call no hooks.
void include_module(Class* target, Class* module);
void prepend_module(Class* target, Class* module);

// Puts a copy of `method` in `owner`, with its `owner` and `name` filled in.
const Method* add_method(Class* owner, Value name, const Method& method);
// add_method for `def` in a class body: it heeds a bare `private` or `module_function`.
void add_method_in_body(Class* owner, Value name, const Method& method);
void alias_method(Class* owner, Value new_name, Value old_name);
void undef_method(Class* owner, Value name);
void set_visibility(Class* owner, Value name, Visibility visibility);
// Ends the effect of a bare `private` or `module_function`; for both ends of a class body.
inline void reset_default_visibility(Class* module) {
  module->default_visibility = Visibility::kPublic;
  module->defines_module_functions = false;
}

// The class and module bodies around a piece of code, innermost first; null is the top level.
struct LexicalScope {
  Class* module;
  const LexicalScope* outer;
};
const LexicalScope* new_lexical_scope(Class* module, const LexicalScope* outer);

// `Name` and `Module::Name`. The `find` forms give kUndef where the others call `const_missing`.
Value const_get_lexical(const LexicalScope* scope, Value name);
Value const_find_lexical(const LexicalScope* scope, Value name);
Value const_get(Class* module, Value name);
Value const_find(Class* module, Value name);
// As the `get` forms, and they keep the value in `*cache`, a static word that is a root, until a
// change could alter it; they then put kUndef there. The scope or module must not vary.
Value const_get_lexical_cached(const LexicalScope* scope, Value name, Value* cache);
Value const_get_cached(Class* module, Value name, Value* cache);
void const_set(Class* module, Value name, Value value);
inline void define_const(Class* module, const char* name, Value value) {
  const_set(module, intern(name), value);
}

// `@@name` as seen from `module`. cvar_find gives kUndef where cvar_get raises NameError.
Value cvar_get(Class* module, Value name);
Value cvar_find(Class* module, Value name);
void cvar_set(Class* module, Value name, Value value);

}  // namespace rb
