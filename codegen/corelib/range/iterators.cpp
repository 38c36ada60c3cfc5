// Walking a range: each, reverse_each, step, and the methods that take its members.
#include <cmath>

#include "corelib/enumerable/arithmetic_sequence.h"
#include "corelib/enumerable/order.h"
#include "corelib/enumerable/traverse.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/range/methods.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

using Visit = FunctionRef<bool(Value)>;

[[noreturn]] void raise_not_iterable(Value bound) {
  raise(eTypeError, "can't iterate from %s", class_name_of(bound));
}

// Visits `begin`, `next(begin)`, ... for as long as they do not pass the end in `direction`.
template <class Next>
void walk(const Range* range, int direction, const Next& next, Visit visit) {
  for (Value member = range->begin;; member = next(member), poll()) {
    const int order = range->end.is_nil() ? -direction : partial_order(member, range->end);
    if (order == kUnordered || order == direction || (order == 0 && range->exclude_end)) return;
    if (!visit(member) || order == 0) return;
  }
}

void each_string(String* first, String* last, bool exclude_end, Visit visit) {
  const auto forward = [](void* data, String* member) {
    return (*static_cast<Visit*>(data))(member);
  };
  string_upto(first, last, exclude_end, forward, &visit);
}

bool has_text_bounds(const Range* range) {
  const Value end = range->end;
  if (range->begin.is_symbol()) return end.is_symbol() || end.is_nil();
  return is<String>(range->begin) && (is<String>(end) || end.is_nil());
}

Value range_size(Value self, Args) {
  const Range* range = as<Range>(self);
  if (is_integer(range->begin)) {
    if (!range->end.is_nil() && !is_a(range->end, cNumeric)) return kNil;
    return count_steps({range->begin, range->end, fixnum(1), range->exclude_end});
  }
  if (!responds_to(range->begin, "succ"_sym)) raise_not_iterable(range->begin);
  return kNil;
}

Value reverse_size(Value self, Args args) {
  const Range* range = as<Range>(self);
  if (range->end.is_nil()) raise_not_iterable(range->end);
  if (!range->begin.is_nil()) return range_size(self, args);
  if (!is_integer(range->end)) raise_not_iterable(range->end);
  return infinite_size(self, args);
}

Range* each(Range* self, Block block) {
  Slice members{};
  if (range_of_fixnums(self, &members)) {
    for (int64_t i = 0; i < members.count; ++i, poll()) block(fixnum(members.start + i));
    return self;
  }
  range_each(self, [&](Value member) {
    block(member);
    return true;
  });
  return self;
}

Value reverse_each(Range* self, Block block) {
  if (self->end.is_nil()) raise_not_iterable(self->end);
  if (!is_integer(self->end) || !(is_integer(self->begin) || self->begin.is_nil())) {
    return send_super(self, cRange, "reverse_each"_sym, {}, block);
  }
  step_numbers(range_last_integer(self), self->begin, fixnum(-1), false, block);
  return self;
}

// Steps by `+`, as for a range of Times.
void step_by_addition(const Range* range, Value step, Block block) {
  const auto next = [&](Value member) { return add_values(member, step); };
  int direction = 1;
  if (!range->end.is_nil()) {
    const int span = partial_order(range->end, range->begin);
    if (span == kUnordered) return;
    if (span != 0 && partial_order(next(range->begin), range->begin) != span) return;
    if (span != 0) direction = span;
  }
  walk(range, direction, next, [&](Value member) {
    block(member);
    return true;
  });
}

// Range#step and #%, which `name` tells apart.
Value step(Range* self, Value name, Args args, Block block) {
  check_arity(args.size(), 0, 1);
  const bool numeric_begin = is_a(self->begin, cNumeric);
  const bool numeric_end = is_a(self->end, cNumeric);
  const bool numeric =
      numeric_begin ? numeric_end || self->end.is_nil() : self->begin.is_nil() && numeric_end;
  if (args.empty() && !numeric && !has_text_bounds(self)) {
    raise(eArgumentError, "step is required for non-numeric ranges");
  }
  const Value stride = args.empty() ? fixnum(1) : args[0];
  if (numeric_begin && equal(stride, fixnum(0))) raise(eArgumentError, "step can't be 0");
  const bool arithmetic = numeric && is_a(stride, cNumeric);

  if (!block) {
    if (arithmetic) {
      return new_arithmetic_sequence(self, name, args, self->begin, self->end, stride,
                                     self->exclude_end);
    }
    if (!self->begin.is_nil()) return enumerator_for(self, name, args);
    raise(eArgumentError, "#step for non-numeric beginless ranges is meaningless");
  }
  if (self->begin.is_nil()) {
    raise(eArgumentError, "#step iteration for beginless ranges is meaningless");
  }
  if (arithmetic) {
    step_numbers(self->begin, self->end, stride, self->exclude_end, block);
  } else if (has_text_bounds(self) && stride.is_fixnum()) {
    int64_t skip = 1;
    range_each(self, [&](Value member) {
      if (--skip != 0) return true;
      block(member);
      skip = stride.as_fixnum();
      return true;
    });
  } else {
    step_by_addition(self, stride, block);
  }
  return self;
}

Array* to_a(Range* self) {
  if (self->end.is_nil()) raise(eRangeError, "cannot convert endless range to an array");
  Slice members{};
  if (self->klass() != cRange || !range_of_fixnums(self, &members)) return collect_elements(self);
  if (members.count > static_cast<int64_t>(kMaxRequestedSize)) raise(eRangeError, "range too big");
  Array* numbers = new_array_of_size(members.count);
  Value* slots = unshared_slots(numbers);
  for (int64_t i = 0; i < members.count; ++i) slots[i] = fixnum(members.start + i);
  return numbers;
}

Value first(Range* self, Optional count) {
  if (self->begin.is_nil()) raise(eRangeError, "cannot get the first element of beginless range");
  if (!count.given()) return self->begin;
  if (to_int64(*count) < 0) raise(eArgumentError, "negative array size (or size too big)");
  return send_super(self, cRange, "first"_sym, Args(&count.value, 1));
}

Value last(Range* self, Optional count) {
  if (self->end.is_nil()) raise(eRangeError, "cannot get the last element of endless range");
  if (!count.given()) return self->end;
  if (!is_integer(self->begin) || !is_integer(self->end))
    return send(to_a(self), "last"_sym, *count);
  const int64_t wanted = to_int64(*count);
  if (wanted < 0) raise(eArgumentError, "negative array size");
  const Value high = range_last_integer(self);
  const Value low = integer_subtract(high, integer_new(wanted - 1));
  return to_a(new_range(integer_compare(low, self->begin) < 0 ? self->begin : low, high));
}

Value count(Range* self, Args args, Block block) {
  if (args.empty() && !block) {
    if (self->begin.is_nil() || self->end.is_nil()) return infinite_size(self, args);
    if (is_integer(self->begin) && is_integer(self->end)) return range_size(self, args);
  }
  return send_super(self, cRange, "count"_sym, args, block);
}

}  // namespace

void range_each(Range* range, Visit visit) {
  Slice members{};
  if (range_of_fixnums(range, &members)) {
    for (int64_t i = 0; i < members.count && visit(fixnum(members.start + i)); ++i) poll();
  } else if (is_integer(range->begin)) {
    const bool endless = is_float(range->end) && float_value(range->end) == HUGE_VAL;
    const Range bounds = {{}, range->begin, endless ? kNil : range->end, range->exclude_end, true};
    walk(&bounds, 1, [](Value member) { return integer_add(member, fixnum(1)); }, visit);
  } else if (is<String>(range->begin) && is<String>(range->end)) {
    each_string(as<String>(range->begin), as<String>(range->end), range->exclude_end, visit);
  } else if (range->begin.is_symbol() && range->end.is_symbol()) {
    each_string(symbol_to_string(range->begin), symbol_to_string(range->end), range->exclude_end,
                [&](Value name) { return visit(string_to_symbol(as<String>(name))); });
  } else if (responds_to(range->begin, "succ"_sym)) {
    walk(range, 1, [](Value member) { return send(member, "succ"_sym); }, visit);
  } else {
    raise_not_iterable(range->begin);
  }
}

void define_range_iterators() {
  def_iterator<range_size>(cRange, "each", each);
  def_iterator<reverse_size>(cRange, "reverse_each", reverse_each);
  def(cRange, "step",
      [](Range* self, Args args, Block block) { return step(self, "step"_sym, args, block); });
  def(cRange, "%", [](Range* self, Value stride, Block block) {
    return step(self, "%"_sym, Args(&stride, 1), block);
  });
  def(cRange, {"to_a", "entries"}, to_a);
  def(cRange, "to_set", [](Range* self, Args args, Block block) {
    if (self->end.is_nil()) raise(eRangeError, "cannot convert endless range to a set");
    return send_super(self, cRange, "to_set"_sym, args, block);
  });
  def(cRange, "size", [](Range* self) { return range_size(self, {}); });
  def(cRange, "count", count);
  def(cRange, "first", first);
  def(cRange, "last", last);
}

}  // namespace rb
