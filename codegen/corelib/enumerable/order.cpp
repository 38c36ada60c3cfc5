// The shortcuts behind order.h. They all stop once any method that they stand for is redefined.
#include "corelib/enumerable/order.h"

#include "corelib/array/methods.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

bool both_are(const Class* klass, Value left, Value right) {
  return left.is_heap() && right.is_heap() && left.as_heap()->klass() == klass &&
         right.as_heap()->klass() == klass;
}

}  // namespace

Value spaceship_slow(Value left, Value right) {
  if (operators_are_builtin()) {
    if (left.is_flonum() && right.is_flonum()) {
      const double ours = left.as_flonum();
      const double theirs = right.as_flonum();
      return __builtin_isunordered(ours, theirs) ? kNil : fixnum(sign_of_difference(ours, theirs));
    }
    if (both_are(cString, left, right)) {
      return fixnum(string_compare(as<String>(left), as<String>(right)));
    }
    if (both_are(cArray, left, right)) return array_compare(as<Array>(left), as<Array>(right));
  }
  return send(left, "<=>"_sym, right);
}

bool same_value_slow(Value left, Value right) {
  if (operators_are_builtin()) {
    if (left.is_symbol()) return false;
    if (both_are(cString, left, right)) return string_equal(as<String>(left), as<String>(right));
    if (both_are(cArray, left, right)) return array_equal(as<Array>(left), as<Array>(right));
  }
  return send(left, "=="_sym, right).truthy();
}

Value add_values(Value left, Value right) {
  if (operators_are_builtin()) {
    if (left.is_fixnum() && right.is_fixnum()) {
      return integer_new(left.as_fixnum() + right.as_fixnum());
    }
    if (left.is_flonum() && right.is_flonum()) {
      return float_new(left.as_flonum() + right.as_flonum());
    }
    if (is_number(left)) return number_add(left, right);
  }
  return send(left, "+"_sym, right);
}

void watch_ordering_methods() {
  for (Class* klass : {cInteger, cFloat, cString, cArray}) {
    watch_method(klass, "<=>"_sym, &operator_redefined);
  }
  for (Class* klass : {cInteger, cSymbol, cString, cArray}) {
    watch_method(klass, "=="_sym, &operator_redefined);
  }
  for (Class* klass : {cInteger, cFloat}) watch_method(klass, "+"_sym, &operator_redefined);
}

}  // namespace rb
