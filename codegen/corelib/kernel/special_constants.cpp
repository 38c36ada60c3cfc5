// NilClass, TrueClass and FalseClass.
#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/kernel/kernel.h"
#include "corelib/numeric/float.h"
#include "corelib/string/string.h"

namespace rb {

void init_special_constants() {
  for (Class* klass : {cNilClass, cTrueClass, cFalseClass}) {
    undef_method(singleton_class_of(klass), "new"_sym);
    def(klass, "&", [](Value self, Value other) { return self.truthy() && other.truthy(); });
    def(klass, "|", [](Value self, Value other) { return self.truthy() || other.truthy(); });
    def(klass, "^", [](Value self, Value other) { return self.truthy() != other.truthy(); });
  }
  def(cTrueClass, {"to_s", "inspect"},
      [](Value) { return freeze(string_new("true", Encoding::kUsAscii)); });
  def(cFalseClass, {"to_s", "inspect"},
      [](Value) { return freeze(string_new("false", Encoding::kUsAscii)); });

  def(cNilClass, "to_s", [](Value) { return freeze(string_new("", Encoding::kUsAscii)); });
  def(cNilClass, "inspect", [](Value) { return string_new("nil"); });
  def(cNilClass, "to_a", [](Value) { return new_array(); });
  def(cNilClass, "to_h", [](Value) { return new_hash(); });
  def(cNilClass, "to_i", [](Value) { return 0; });
  def(cNilClass, "to_f", [](Value) { return float_new(0.0); });
  def(cNilClass, "nil?", [](Value) { return true; });
  def(cNilClass, "=~", [](Value, Value) {});
}

}  // namespace rb
