// Creates the classes that everything else takes for granted.
#include "corelib/object/model.h"

namespace rb {

Class *cBasicObject, *cObject, *cModule, *cClass, *cNilClass, *cTrueClass, *cFalseClass, *cNumeric,
    *cInteger, *cFloat, *cString, *cSymbol, *cArray, *cHash, *cRange, *cRegexp, *cProc, *cStruct,
    *cData, *mKernel, *mComparable, *mEnumerable;
Value main_object;
Class* immediate_classes[32];

namespace {

// BasicObject, Object, Module and Class are each an instance of the last.
void tie_the_knot() {
  for (Class** root : {&cBasicObject, &cObject, &cModule, &cClass}) add_root(*root);
  cBasicObject = new_root_class();
  cObject = new_class(cBasicObject);
  cModule = new_class(cObject);
  cModule->instance_type = &native_type<Class>;
  cModule->allocator = [](Class* klass) -> Value { return allocate_module(klass); };
  cClass = new_class(cModule);
  cClass->allocator = nullptr;
  native_type<Class>.name = "Module";
  native_type<Object>.name = "Object";

  for (Class* klass : {cBasicObject, cObject, cModule, cClass}) {
    store(klass, reinterpret_cast<Class*&>(klass->header), cClass);
  }
  give_metaclass(cClass);
  install_constant(cObject, intern("Object"), cObject);
  install_constant(cObject, intern("BasicObject"), cBasicObject);
  install_constant(cObject, intern("Module"), cModule);
  install_constant(cObject, intern("Class"), cClass);
  install_constant(cBasicObject, intern("BasicObject"), cBasicObject);
}

Class* define_value_class(const char* name, Class* superclass) {
  Class* klass = define_class(name, superclass);
  klass->allocator = nullptr;
  klass->layout_sealed = true;
  return klass;
}

Class* class_of_immediate(Value value) {
  if (value.is_fixnum()) return cInteger;
  if (value.is_flonum()) return cFloat;
  if (value.is_symbol()) return cSymbol;
  if (value == kTrue) return cTrueClass;
  return value == kFalse ? cFalseClass : cNilClass;
}

}  // namespace

void init_object_model() {
  tie_the_knot();
  mKernel = define_module("Kernel");
  include_module(cObject, mKernel);
  mComparable = define_module("Comparable");
  mEnumerable = define_module("Enumerable");

  cNilClass = define_value_class("NilClass", cObject);
  cTrueClass = define_value_class("TrueClass", cObject);
  cFalseClass = define_value_class("FalseClass", cObject);
  cNumeric = define_class("Numeric", cObject);
  cInteger = define_value_class("Integer", cNumeric);
  cFloat = define_value_class("Float", cNumeric);
  cSymbol = define_value_class("Symbol", cObject);
  cString = define_class("String", cObject);
  cArray = define_class("Array", cObject);
  cHash = define_class("Hash", cObject);
  cRange = define_class("Range", cObject);
  cRegexp = define_class("Regexp", cObject);
  cProc = define_class<Proc>("Proc", cObject, nullptr, nullptr);
  cStruct = define_class("Struct", cObject);
  cData = define_class("Data", cObject);
  for (uint64_t bits = 0; bits < std::size(immediate_classes); ++bits) {
    immediate_classes[bits] = class_of_immediate(Value::from_bits(bits));
  }

  add_root(main_object);
  main_object = allocate_plain(cObject);
  init_errors();
  init_control();
}

}  // namespace rb
