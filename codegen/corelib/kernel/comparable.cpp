// Comparable.
#include "corelib/kernel/kernel.h"
#include "corelib/range/range.h"

namespace rb {
namespace {

bool comparable_equal(Value self, Value other) {
  if (self == other) return true;
  // `<=>` may be written in terms of `==`.
  const Value order =
      guard_recursion("=="_sym, self, other, [&] { return send(self, "<=>"_sym, other); });
  return !order.is_nil() && !order.is_undef() && comparison_sign(order, self, other) == 0;
}

Value clamp(Value self, Value first, Optional second) {
  Value least = first;
  Value most = second.value_or(kNil);
  if (!second.given()) {
    const Range* range = cast<Range>(first);
    least = range->begin;
    most = range->end;
    if (range->exclude_end && !most.is_nil()) {
      raise(eArgumentError, "cannot clamp with an exclusive range");
    }
  }
  if (!least.is_nil() && !most.is_nil() && compare(least, most) > 0) {
    raise(eArgumentError, "min argument must be less than or equal to max argument");
  }
  if (!least.is_nil()) {
    const int order = compare(self, least);
    if (order <= 0) return order == 0 ? self : least;
  }
  return most.is_nil() || compare(self, most) <= 0 ? self : most;
}

}  // namespace

void init_comparable() {
  def(mComparable, "==", comparable_equal);
  def(mComparable, "<", [](Value self, Value other) { return compare(self, other) < 0; });
  def(mComparable, "<=", [](Value self, Value other) { return compare(self, other) <= 0; });
  def(mComparable, ">", [](Value self, Value other) { return compare(self, other) > 0; });
  def(mComparable, ">=", [](Value self, Value other) { return compare(self, other) >= 0; });
  def(mComparable, "between?", [](Value self, Value least, Value most) {
    return compare(self, least) >= 0 && compare(self, most) <= 0;
  });
  def(mComparable, "clamp", clamp);
}

}  // namespace rb
