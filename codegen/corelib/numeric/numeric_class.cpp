// The class Numeric: what any subclass gets from its own operators.
#include <cmath>

#include "corelib/array/array.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/kernel/boot.h"
#include "corelib/numeric/internal.h"
#include "corelib/string/internal.h"

namespace rb {
namespace {

bool is_zero(Value self) { return equal(self, fixnum(0)); }
bool is_negative(Value self) { return send(self, "<"_sym, fixnum(0)).truthy(); }
bool is_positive(Value self) { return send(self, ">"_sym, fixnum(0)).truthy(); }

Array* coerce(Value self, Value other) {
  if (class_of(self) == class_of(other)) return array_of(other, self);
  return array_of(float_new(convert_to_float(other)), float_new(convert_to_float(self)));
}

Value floor_divide(Value self, Value divisor) {
  if (equal(fixnum(0), divisor)) raise_zero_division();
  return send(send(self, "/"_sym, divisor), "floor"_sym);
}

Value modulo(Value self, Value divisor) {
  return send(self, "-"_sym, send(divisor, "*"_sym, send(self, "div"_sym, divisor)));
}

Value quotient(Value self, Value divisor) {
  if (!is_float(divisor)) raise_unsupported_number("Rational");
  return send(self, "fdiv"_sym, divisor);
}

Value step(Value self, Args args, Block block) {
  Args positional = args;
  const Keywords options = take_keywords(positional);
  check_arity(positional.size(), 0, 2);
  options.permit({"to"_sym, "by"_sym});
  const Value to = options.get("to"_sym, kUndef);
  const Value by = options.get("by"_sym, kUndef);
  if (!positional.empty() && !to.is_undef()) raise(eArgumentError, "to is given twice");
  if (positional.size() > 1 && !by.is_undef()) raise(eArgumentError, "step is given twice");
  const Value limit = !positional.empty() ? positional[0] : to.is_undef() ? kNil : to;
  Value stride = positional.size() > 1 ? positional[1] : by;
  if (stride.is_undef() || stride.is_nil()) stride = fixnum(1);
  if (is_zero(stride)) raise(eArgumentError, "step can't be 0");
  if (!block) {
    if (!is_a(stride, cNumeric)) return enumerator_for(self, "step"_sym, args);
    return new_arithmetic_sequence(self, "step"_sym, args, self, limit, stride);
  }
  step_numbers(self, limit, stride, false, block);
  return self;
}

// `round` and its kin are those of the number as a Float.
Value call_on_float(Value self, Args args, Proc*, const Method* method) {
  return send_args(float_new(convert_to_float(self)), method->name, args);
}

void define_numeric() {
  include_module(cNumeric, mComparable);
  def(cNumeric, "coerce", coerce);
  def(cNumeric, {"+@", "dup", "real"}, [](Value self) { return self; });
  def(cNumeric, {"conj", "conjugate"}, [](Value self) { return self; });
  def(cNumeric, {"imag", "imaginary"}, [](Value) { return 0; });
  def(cNumeric, "-@", [](Value self) { return coerce_and_send(fixnum(0), "-"_sym, self); });
  def(cNumeric, "<=>", [](Value self, Value other) { return self == other ? fixnum(0) : kNil; });
  def(cNumeric, "eql?", [](Value self, Value other) {
    return real_class_of(self) == real_class_of(other) && equal(self, other);
  });
  def(cNumeric, {"abs", "magnitude"},
      [](Value self) { return is_negative(self) ? send(self, "-@"_sym) : self; });
  def(cNumeric, "abs2", [](Value self) { return send(self, "*"_sym, self); });
  def(cNumeric, "div", floor_divide);
  def(cNumeric, {"%", "modulo"}, modulo);
  def(cNumeric, "divmod", [](Value self, Value divisor) {
    return array_of(floor_divide(self, divisor), modulo(self, divisor));
  });
  def(cNumeric, "fdiv", [](Value self, Value divisor) {
    return number_divide(float_new(convert_to_float(self)), divisor);
  });
  def(cNumeric, "quo", quotient);
  def(cNumeric, "remainder", numeric_remainder);
  def(cNumeric, "zero?", is_zero);
  def(cNumeric, "nonzero?",
      [](Value self) { return send(self, "zero?"_sym).truthy() ? kNil : self; });
  def(cNumeric, "positive?", is_positive);
  def(cNumeric, "negative?", is_negative);
  def(cNumeric, "integer?", [](Value) { return false; });
  def(cNumeric, "real?", [](Value) { return true; });
  def(cNumeric, "finite?", [](Value) { return true; });
  def(cNumeric, "infinite?", [](Value) { return kNil; });
  def(cNumeric, "to_int", [](Value self) { return send(self, "to_i"_sym); });
  def(cNumeric, "step", step);
  for (const char* name : {"round", "floor", "ceil", "truncate"}) {
    binding::add_native(cNumeric, name, binding::Placement::kPublic, call_on_float, nullptr, -1);
  }
}

}  // namespace

Value numeric_remainder(Value self, Value divisor) {
  const Value rest = send(self, "%"_sym, divisor);
  const bool signs_differ =
      (is_negative(self) && is_positive(divisor)) || (is_positive(self) && is_negative(divisor));
  if (is_zero(rest) || !signs_differ) return rest;
  return is_float(divisor) && std::isinf(float_value(divisor)) ? self
                                                               : send(rest, "-"_sym, divisor);
}

void init_numeric() {
  init_bignums();
  define_numeric();
  define_integer();
  define_float();
  for (Class* klass : {cInteger, cFloat, cSymbol})
    undef_method(singleton_class_of(klass), "new"_sym);
  define_number_conversions();
  define_math();
  define_random();
  watch_builtin_to_s();
}

}  // namespace rb
