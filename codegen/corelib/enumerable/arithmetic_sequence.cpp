// Stepping through numbers, and Enumerator::ArithmeticSequence.
#include "corelib/enumerable/arithmetic_sequence.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "corelib/array/methods.h"
#include "corelib/enumerable/internals.h"
#include "corelib/enumerable/order.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/range/range.h"
#include "corelib/string/builder.h"

namespace rb {
namespace {

Class* cArithmeticSequence;

// Each is computed from its index, so that rounding errors do not add up.
class FloatSteps {
 public:
  static bool apply_to(const Progression& steps) {
    return is_float(steps.begin) || is_float(steps.end) || is_float(steps.step);
  }

  explicit FloatSteps(const Progression& steps)
      : begin_(to_double(steps.begin)),
        step_(to_double(steps.step)),
        end_(steps.end.is_nil() ? std::copysign(HUGE_VAL, step_) : to_double(steps.end)),
        exclude_end_(steps.exclude_end) {}

  double count() const {
    if (step_ == 0) return HUGE_VAL;
    if (std::isinf(step_)) return is_before(end_, begin_) ? 0 : 1;
    const double spans = (end_ - begin_) / step_;
    // How far rounding can have moved `spans`.
    const double magnitude = std::fabs(begin_) + std::fabs(end_) + std::fabs(end_ - begin_);
    const double tolerance = std::min(magnitude / std::fabs(step_) * DBL_EPSILON, 0.5);
    if (!(exclude_end_ ? spans > 0 : spans >= 0)) return 0;
    double last = std::floor(spans + tolerance);
    if (exclude_end_) last = spans < 1 ? 0 : std::floor(spans - tolerance);
    const double next = (last + 1) * step_ + begin_;
    const bool next_fits = exclude_end_ ? is_before(next, end_) : !is_before(end_, next);
    return last + (next_fits ? 2 : 1);
  }

  double at(double index) const {
    if (std::isinf(step_)) return begin_;
    const double number = index * step_ + begin_;
    return !exclude_end_ && step_ != 0 && is_before(end_, number) ? end_ : number;
  }

 private:
  bool is_before(double left, double right) const {
    return step_ > 0 ? left < right : left > right;
  }

  double begin_;
  double step_;
  double end_;
  bool exclude_end_;
};

void each_fixnum_step(const Progression& steps, FunctionRef<bool(Value)> visit) {
  const int64_t step = steps.step.as_fixnum();
  const int64_t direction = step < 0 ? -1 : 1;
  const int64_t last = steps.end.as_fixnum() - (steps.exclude_end ? direction : 0);
  for (int64_t number = steps.begin.as_fixnum(); (last - number) * direction >= 0; number += step) {
    if (!visit(fixnum(number))) return;
    poll();
  }
}

Progression progression_of(Enumerator* self) {
  const Args parts = self->parts->elements();
  return {parts[0], parts[1], parts[2], parts[3].truthy()};
}

// The number at `index`, which is an Integer.
Value number_at(const Progression& steps, Value index) {
  if (FloatSteps::apply_to(steps)) return float_new(FloatSteps(steps).at(to_double(index)));
  return add_values(steps.begin, send(steps.step, "*"_sym, index));
}

Value first(Enumerator* self, Optional count) {
  const Progression steps = progression_of(self);
  if (!count.given()) {
    return steps.begin.is_nil() || count_steps(steps) == fixnum(0) ? kNil : steps.begin;
  }
  int64_t wanted = to_int64(*count);
  if (wanted < 0) raise(eArgumentError, "attempt to take negative size");
  Array* numbers = new_array();
  if (wanted == 0) return numbers;
  each_step(steps, [&](Value number) {
    array_append(numbers, number);
    return --wanted > 0;
  });
  return numbers;
}

Value last(Enumerator* self, Optional count) {
  const Progression steps = progression_of(self);
  const Value size = count_steps(steps);
  if (!is_integer(size)) {
    raise(eRangeError, "cannot get the last element of endless arithmetic sequence");
  }
  const Value wanted = fixnum(count.given() ? checked_array_size(to_int64(*count)) : 1);
  Array* numbers = new_array();
  for (int64_t left = (order_of(size, wanted) < 0 ? size : wanted).as_fixnum(); left > 0; --left) {
    array_append(numbers, number_at(steps, integer_subtract(size, fixnum(left))));
  }
  return count.given() ? numbers : array_at(numbers, 0);
}

Value inspect_sequence(Enumerator* self) {
  const bool parenthesized = is<Range>(self->shown.receiver);
  StringBuilder out;
  out.append(parenthesized ? "((" : "(");
  out.append_inspect(self->shown.receiver);
  out.append(parenthesized ? ")." : ".");
  out.append(symbol_name(self->shown.name));
  append_arguments(out, self->shown);
  out.append(')');
  return out.finish();
}

}  // namespace

void each_step(const Progression& steps, FunctionRef<bool(Value)> visit) {
  if (steps.begin.is_nil()) raise(eTypeError, "can't iterate from NilClass");
  if (steps.begin.is_fixnum() && steps.end.is_fixnum() && steps.step.is_fixnum() &&
      steps.step != fixnum(0)) {
    return each_fixnum_step(steps, visit);
  }
  if (FloatSteps::apply_to(steps)) {
    const FloatSteps floats(steps);
    const double count = floats.count();
    for (int64_t index = 0; index < count && visit(float_new(floats.at(index))); ++index) poll();
    return;
  }
  const int direction = order_of(steps.step, fixnum(0));
  const bool endless = steps.end.is_nil() || direction == 0;
  for (Value number = steps.begin;; number = add_values(number, steps.step), poll()) {
    const int beyond = endless ? -1 : direction * order_of(number, steps.end);
    if (beyond > 0 || (beyond == 0 && steps.exclude_end) || !visit(number)) return;
  }
}

Value count_steps(const Progression& steps) {
  if (FloatSteps::apply_to(steps)) {
    const double count = FloatSteps(steps).count();
    return std::isfinite(count) ? integer_from_double(count) : float_new(count);
  }
  if (steps.end.is_nil() || steps.step == fixnum(0)) return infinite_size({}, {});
  const Value spans = send(send(steps.end, "-"_sym, steps.begin), "div"_sym, steps.step);
  if (order_of(spans, fixnum(0)) < 0) return fixnum(0);
  const bool ends_on_excluded = steps.exclude_end && equal(number_at(steps, spans), steps.end);
  return ends_on_excluded ? spans : add_values(spans, fixnum(1));
}

void step_numbers(Value begin, Value end, Value step, bool exclude_end, Block block) {
  each_step({begin, end, step, exclude_end}, [&](Value number) {
    block(number);
    return true;
  });
}

bool get_progression(Value value, Progression* progression) {
  if (!is_a(value, cArithmeticSequence)) return false;
  *progression = progression_of(as<Enumerator>(value));
  return true;
}

Value new_arithmetic_sequence(Value receiver, Value method, Args args, Value begin, Value end,
                              Value step, bool exclude_end) {
  auto* sequence = allocate<Enumerator>(cArithmeticSequence);
  store(sequence, sequence->parts, array_of(begin, end, step, boolean(exclude_end)));
  assign_call(sequence, sequence->shown, DeferredCall::of(receiver, method, args));
  assign_call(sequence, sequence->call, DeferredCall::of(sequence, "each"_sym, {}));
  return sequence;
}

void define_arithmetic_sequence() {
  Class* klass = define_class<Enumerator>("ArithmeticSequence", cEnumerator, cEnumerator, nullptr);
  cArithmeticSequence = klass;
  def(klass, "begin", [](Enumerator* self) { return progression_of(self).begin; });
  def(klass, "end", [](Enumerator* self) { return progression_of(self).end; });
  def(klass, "step", [](Enumerator* self) { return progression_of(self).step; });
  def(klass, "exclude_end?", [](Enumerator* self) { return progression_of(self).exclude_end; });
  def(klass, "size", [](Enumerator* self) { return count_steps(progression_of(self)); });
  def(klass, "first", first);
  def(klass, "last", last);
  def(klass, "inspect", inspect_sequence);
  def(klass, "each", [](Enumerator* self, Block block) {
    const Progression steps = progression_of(self);
    if (block) step_numbers(steps.begin, steps.end, steps.step, steps.exclude_end, block);
    return self;
  });
  def(klass, {"==", "===", "eql?"}, [](Enumerator* self, Value other) {
    return is_a(other, cArithmeticSequence) &&
           array_equal(self->parts, as<Enumerator>(other)->parts);
  });
  def(klass, "hash", [](Enumerator* self) { return hash_result(array_hash(self->parts)); });
}

}  // namespace rb
