// The object model's internals, shared by corelib/object and the reflection in corelib/kernel.
#pragma once

#include "corelib/object/buffer.h"
#include "corelib/object/control.h"
#include "corelib/object/module.h"
#include "corelib/object/symbol_table.h"

namespace rb {

// Serialises every change to classes, constants, globals and the side table, and the lookups whose
// outcomes are cached. Its holder may allocate, but runs no Ruby code and takes no interrupt.
class ModelLock {
 public:
  ModelLock();
  ~ModelLock();
  ModelLock(const ModelLock&) = delete;
  ModelLock& operator=(const ModelLock&) = delete;

 private:
  hd_interrupts saved_mask_;
};

template <class T>
FixedList<T>* new_fixed_list(const ValueBuffer& values) {
  static_assert(sizeof(T) == sizeof(Value));
  auto* list = allocate_record<FixedList<T>>(values.size() * sizeof(T));
  list->size = values.size();
  auto* element = reinterpret_cast<Value*>(list->begin());
  for (const Value value : values) *element++ = value;
  return list;
}

// Creates the core classes, the exception classes and `main`.
void init_object_model();
void init_errors();
void init_control();

// Classes (class.cpp).
Class* allocate_module(Class* klass);
Class* new_root_class();
void give_metaclass(Class* klass);
void check_inheritable(Value superclass);
// Raises FrozenError for a frozen class, and for the singleton class of a frozen object.
void check_modifiable(Class* module);
void direct_subclasses(Class* klass, ValueBuffer& out);
// With the model lock held: visits `module` and all that have it among their ancestors.
void each_descendant(Class* module, FunctionRef<void(Class*)> visit);
// A class or module with the same contents, as `dup` makes.
Class* copy_module(Class* source);
// Gives `object` a copy of the methods and mixins of a singleton class.
void copy_singleton_class(Value object, Class* source);

// Methods (method.cpp).
// With the model lock held: drops the resolutions in and below `module` that no longer hold.
void revalidate_resolutions(Class* module);
// Adds a copy of `method` as it is, and calls no hook.
const Method* install_method(Class* owner, Value name, const Method& method);
void remove_method(Class* owner, Value name);
void make_module_function(Class* owner, Value name);
// The method that `name` finds in `module`, or for a module in Object; or else raises NameError.
const Resolution* resolve_existing(Class* module, Value name);
// Method#owner
Class* defining_module(const Method* method);
Method reader_method(Value variable);
Method writer_method(Value variable);
Method proc_method(Proc* body);
int method_arity(const Method* method);
int signature_arity(const Signature& signature, bool strict);
Proc* copy_proc(const Proc* proc);
// The symbol whose `to_proc` this is, or nil.
Value symbol_of_proc(const Proc* proc);
// What BasicObject#method_missing raises.
[[noreturn]] void raise_method_missing(Value receiver, Value name, Args args);
// Kernel#respond_to?
bool responds_by_default(Value receiver, Value name, bool include_private);
// The arguments of a call with `first` before them. `storage` must be empty.
Args prepend_argument(Value first, Args args, ValueBuffer& storage);

// Constants and class variables (constant.cpp).
struct Constant {
  Value value;
  bool is_private;
};
struct ClassVariable {
  Value value;
};
// With the model lock held.
void invalidate_constant_caches(Value name);
// const_set without the checks, the warning and the hook.
void install_constant(Class* module, Value name, Value value);
// As Module#const_get looks: in the ancestors, Object included. kUndef if there is none.
Value const_find_inherited(Class* module, Value name);
Value const_find_own(Class* module, Value name);
Value remove_constant(Class* module, Value name);
void set_constant_private(Class* module, Value name, bool is_private);
[[noreturn]] void raise_const_missing(Class* module, Value name);

// The first half of `dup` and `clone`. A value that has no copies is returned itself.
Value copy_without_initializing(Value value);

// Instance variables (ivar.cpp).
// The names that are set, without the hidden ones.
void ivar_names(Value object, ValueBuffer& out);
// Also the hidden ones, but for the object's id.
void copy_ivars(Value target, Value source);

}  // namespace rb
