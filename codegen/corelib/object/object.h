// The layout of objects, classes and modules; checked casts; instance variables.
#pragma once

#include "corelib/object/heap.h"
#include "corelib/object/value.h"

namespace rb {

struct Class;
struct IvarCell;
struct SymbolTable;

// The start of every Ruby object in the heap.
struct HeapObject {
  // Classes are aligned to 16 bytes, so the header stays a pointer into its class with this set.
  static constexpr uintptr_t kFrozenBit = 8;

  uintptr_t header;  // The class (the singleton class, once there is one), plus kFrozenBit.

  Class* klass() const { return reinterpret_cast<Class*>(load(header) & ~kFrozenBit); }
  bool frozen() const { return (__atomic_load_n(&header, __ATOMIC_RELAXED) & kFrozenBit) != 0; }
  void freeze() { __atomic_fetch_or(&header, kFrozenBit, __ATOMIC_RELAXED); }
};

// An object with room for instance variables. A plain object (also an exception or a Struct) is
// followed by its class's `slot_count` inline slots, each kUndef until it is assigned.
// A built-in type that derives from HeapObject alone keeps its variables in a slower side table.
struct Object : HeapObject {
  IvarCell* more_ivars;  // The variables that have no slot; usually null.

  Value* slots() { return reinterpret_cast<Value*>(this + 1); }
};

// Identifies the C++ type of a class's instances.
struct NativeType {
  const char* name;  // Of the first class defined with it.
  bool is_object;    // Whether it derives from Object.
};
template <class T>
inline NativeType native_type = {nullptr, std::is_base_of_v<Object, T>};

enum class Visibility : uint8_t { kPublic, kProtected, kPrivate };

// Makes an instance that `initialize` has not yet seen.
using Allocator = Value (*)(Class* klass);

// An immutable list in collected memory.
template <class T>
struct FixedList {
  size_t size;

  T* begin() { return reinterpret_cast<T*>(this + 1); }
  T* end() { return begin() + size; }
};

struct RecordLayout;
struct WeakList;
struct SuperResolution;

// A class or a module. Its tables are read without a lock and changed under the model lock.
struct Class : Object {
  const NativeType* instance_type;
  Allocator allocator;  // Null if it cannot be instantiated.
  uint32_t slot_count;  // Of a plain instance.
  bool is_module;
  bool is_singleton;
  bool layout_sealed;  // It has had an instance or a subclass: no more slots.
  bool has_permanent_name;
  SymbolTable* resolutions;      // Name to Resolution: the lookups done on its instances.
  Class* superclass;             // Null for modules and BasicObject.
  FixedList<Class*>* ancestors;  // In method resolution order.
  FixedList<Class*>* mixins;     // The part of `ancestors` before the superclass's.
  FixedList<Value>* slot_names;  // Symbols. A subclass's list starts with its superclass's.
  SymbolTable* slot_indices;     // The inverse of slot_names.
  SymbolTable* methods;
  SymbolTable* constants;
  SymbolTable* class_variables;
  SuperResolution* super_resolutions;
  WeakList* dependents;               // Direct subclasses, and whatever mixes it in.
  Value name;                         // A symbol with the full path, or nil.
  Value attached;                     // Of a singleton class: its one instance.
  const RecordLayout* record_layout;  // The members of a Struct or Data class.
  // What a bare `private` or `module_function` has set for the body that is running.
  Visibility default_visibility;
  bool defines_module_functions;
  bool has_side_ivars;  // Some instance has had variables in the side table.
};

// All of these exist before any area's start-up function runs; the areas add the methods.
// An area that owns one gives it its C++ type with set_instance_type.
extern Class *cBasicObject, *cObject, *cModule, *cClass, *cNilClass, *cTrueClass, *cFalseClass,
    *cNumeric, *cInteger, *cFloat, *cString, *cSymbol, *cArray, *cHash, *cRange, *cRegexp, *cProc,
    *cStruct, *cData, *mKernel, *mComparable, *mEnumerable;

// The top level's `self`.
extern Value main_object;

// The class of each value that is not in the heap, indexed by its low five bits.
extern Class* immediate_classes[32];

// Where method lookup starts: the singleton class, if there is one.
inline Class* class_of(Value value) {
  return value.is_heap() ? value.as_heap()->klass() : immediate_classes[value.bits & 31];
}

// What `value.class` returns.
inline Class* real_class_of(Value value) {
  Class* klass = class_of(value);
  while (klass->is_singleton) klass = klass->superclass;
  return klass;
}

// Whether `ancestor` is `klass` or among its ancestors.
bool inherits(const Class* klass, const Class* ancestor);
inline bool is_a(Value value, const Class* klass) {
  const Class* own = class_of(value);
  return own == klass || inherits(own, klass);
}

// Whether the value's C++ type is exactly T, as it is for instances of Ruby subclasses too.
template <class T>
bool is(Value value) {
  return value.is_heap() && value.as_heap()->klass()->instance_type == &native_type<T>;
}
// Unchecked.
template <class T>
T* as(Value value) {
  return reinterpret_cast<T*>(value.bits);
}
// Null if it is no T.
template <class T>
T* try_as(Value value) {
  return is<T>(value) ? as<T>(value) : nullptr;
}
// "wrong argument type X (expected Y)"
[[noreturn]] void raise_wrong_type(Value value, const char* expected);
// Raises TypeError if it is no T. It tries no conversion.
template <class T>
T* cast(Value value) {
  if (!is<T>(value)) [[unlikely]]
    raise_wrong_type(value, native_type<T>.name);
  return as<T>(value);
}

// A zeroed instance of `klass`, traced. No constructor runs.
template <class T>
T* allocate(Class* klass, size_t extra_bytes = 0) {
  T* object = allocate_record<T>(extra_bytes);
  object->header = reinterpret_cast<uintptr_t>(klass);
  return object;
}
// The same for an object with no pointers, whose class is built in and never a singleton class.
template <class T>
T* allocate_leaf(Class* klass, size_t extra_bytes = 0) {
  T* object = static_cast<T*>(allocate_untraced(sizeof(T) + extra_bytes));
  object->header = reinterpret_cast<uintptr_t>(klass);
  return object;
}
// The allocator of plain objects.
Value allocate_plain(Class* klass);
// `klass.allocate`
Value allocate_instance(Class* klass);

inline bool is_frozen(Value value) { return !value.is_heap() || value.as_heap()->frozen(); }
inline Value freeze(Value value) {
  if (value.is_heap()) value.as_heap()->freeze();
  return value;
}
[[noreturn]] void raise_frozen(Value value);
inline void check_frozen(const HeapObject* object) {
  if (object->frozen()) [[unlikely]]
    raise_frozen(object);
}
inline void check_frozen(Value value) {
  if (is_frozen(value)) [[unlikely]]
    raise_frozen(value);
}

// Gives inline slots, after the inherited ones and in order, to those of `names` that have none.
// It does nothing once the layout is sealed, or if the instances are not plain objects.
void declare_slots(Class* klass, const Value* names, size_t count);
// The index of a variable in Object::slots(), or -1. Once it has one, that never changes.
int slot_index(const Class* klass, Value name);

// Instance variables of any object. A name without "@" is hidden from Ruby code.
Value ivar_lookup(Value object, Value name);  // kUndef if it is unset.
inline Value ivar_get(Value object, Value name) {
  const Value value = ivar_lookup(object, name);
  return value.is_undef() ? kNil : value;
}
void ivar_set(Value object, Value name, Value value);  // Raises FrozenError.
void ivar_set_even_if_frozen(Value object, Value name, Value value);
// Where the object keeps a variable that has no slot, for the rest of its life; null if it has
// never been set. The word is kUndef while the variable is removed, and is written with `store`.
Value* find_ivar_cell(Object* object, Value name);

}  // namespace rb
