// What a range can answer from its ends: membership, overlap, extremes and binary search.
#include <bit>
#include <cmath>

#include "corelib/array/methods.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/enumerable/order.h"
#include "corelib/numeric/arithmetic.h"
#include "corelib/range/methods.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

// Whether nothing lies from `begin` to `end`. Nil stands for no bound.
bool is_empty_span(Value begin, Value end, bool exclude_end) {
  if (begin.is_nil() || end.is_nil()) return false;
  return partial_order(begin, end) > (exclude_end ? -1 : 0);
}

bool is_empty(const Range* range) {
  return is_empty_span(range->begin, range->end, range->exclude_end);
}

bool covers_range(Range* self, Range* other) {
  if (!self->end.is_nil() && other->end.is_nil()) return false;
  if (!self->begin.is_nil() && other->begin.is_nil()) return false;
  if (is_empty(other)) return false;
  if (!other->begin.is_nil() && !range_covers(self, other->begin)) return false;
  if (self->end.is_nil()) return !other->end.is_nil() || other->exclude_end || !self->exclude_end;

  const int order = partial_order(self->end, other->end);
  if (order == kUnordered) return false;
  if (self->exclude_end && !other->exclude_end) return order > 0;
  if (order >= 0 || self->exclude_end == other->exclude_end) return order >= 0;
  // The other's end lies outside but is excluded, so its greatest member decides.
  const Value greatest =
      rescue(eTypeError, [&] { return send(other, "max"_sym); }, [](Value) { return kNil; });
  return !greatest.is_nil() && partial_order(greatest, self->end) <= 0;
}

bool overlaps(Range* self, Range* other) {
  const bool beginless = self->begin.is_nil() && other->begin.is_nil();
  if (beginless && !self->end.is_nil() && !other->end.is_nil()) {
    return partial_order(self->end, other->end) != kUnordered;
  }
  return !is_empty_span(other->begin, self->end, self->exclude_end) &&
         !is_empty_span(self->begin, other->end, other->exclude_end) && !is_empty(self) &&
         !is_empty(other);
}

// Whether membership means lying between the ends, rather than being among the successors.
bool is_linear(Value bound) {
  if (is_a(bound, cNumeric)) return true;
  const Value time_class = const_find(cObject, "Time"_sym);
  return is<Class>(time_class) && is_a(bound, as<Class>(time_class));
}

bool includes(Range* self, Value value) {
  if (is_linear(self->begin) || is_linear(self->end)) return range_covers(self, value);
  if (self->begin.is_nil() || self->end.is_nil()) {
    raise(eTypeError, "cannot determine inclusion in beginless/endless ranges");
  }
  if (is<String>(self->begin) && is<String>(self->end)) {
    value = try_convert(value, cString, "to_str"_sym);
    if (value.is_nil()) return false;
    if (as<String>(self->begin)->size() == 1 && as<String>(self->end)->size() == 1) {
      return as<String>(value)->size() == 1 && range_covers(self, value);
    }
  }
  return send_super(self, cRange, "include?"_sym, Args(&value, 1)).truthy();
}

Value minimum(Range* self, Args args, Block block) {
  check_arity(args.size(), 0, 1);
  if (self->begin.is_nil()) raise(eRangeError, "cannot get the minimum of beginless range");
  if (block) {
    if (!self->end.is_nil()) return send_super(self, cRange, "min"_sym, args, block);
    raise(eRangeError, "cannot get the minimum of endless range with custom comparison method");
  }
  if (!args.empty()) return send(self, "first"_sym, args[0]);
  return is_empty(self) ? kNil : self->begin;
}

Value maximum(Range* self, Args args, Block block) {
  check_arity(args.size(), 0, 1);
  if (self->end.is_nil()) raise(eRangeError, "cannot get the maximum of endless range");
  const bool integers = is_integer(self->end) && (is_integer(self->begin) || self->begin.is_nil());
  if (integers && !block && !args.empty()) {
    if (to_int64(args[0]) < 0) raise(eArgumentError, "negative array size (or size too big)");
    return send(send(self, "reverse_each"_sym), "first"_sym, args[0]);
  }
  if (block || !args.empty() || (self->exclude_end && !is_a(self->end, cNumeric))) {
    if (!self->begin.is_nil()) return send_super(self, cRange, "max"_sym, args, block);
    raise(eRangeError, "cannot get the maximum of beginless range with custom comparison method");
  }
  if (is_empty_span(self->begin, self->end, false)) return kNil;
  if (!self->exclude_end) return self->end;
  if (!is_integer(self->end)) raise(eTypeError, "cannot exclude non Integer end value");
  if (is_empty(self)) return kNil;
  if (!integers) raise(eTypeError, "cannot exclude end value with non Integer begin value");
  return range_last_integer(self);
}

// Numbers Floats in their order, with neighbours one apart.
int64_t float_rank(double number) {
  const auto magnitude = std::bit_cast<int64_t>(std::fabs(number));
  return number < 0 ? -magnitude : magnitude;
}

Value float_of_rank(int64_t rank) {
  const auto magnitude = std::bit_cast<double>(rank < 0 ? -rank : rank);
  return float_new(rank < 0 ? -magnitude : magnitude);
}

Value search_floats(const Range* range, Block block) {
  const int64_t low = float_rank(range->begin.is_nil() ? -HUGE_VAL : to_double(range->begin));
  const int64_t high = float_rank(range->end.is_nil() ? HUGE_VAL : to_double(range->end));
  int64_t found = 0;
  const auto probe = [&](int64_t rank) { return block(float_of_rank(rank)); };
  if (!binary_search(low, high - (range->exclude_end ? 1 : 0), probe, &found)) return kNil;
  return float_of_rank(found);
}

// A nil bound is first replaced by probing at doubling distances from the other.
Value search_integers(Value low, Value high, Block block) {
  Value found;
  Value reach = fixnum(1);
  while (low.is_nil() || high.is_nil() || integer_compare(low, high) <= 0) {
    Value middle;
    if (low.is_nil() || high.is_nil()) {
      middle = low.is_nil() ? integer_subtract(high, reach) : integer_add(low, reach);
      reach = integer_shift(reach, 1);
    } else {
      middle = integer_shift(integer_add(low, high), -1);
    }
    const SearchVerdict verdict = search_verdict(block(middle));
    if (verdict == SearchVerdict::kFound) return middle;
    if (verdict == SearchVerdict::kHereOrBefore) found = middle;
    if (verdict == SearchVerdict::kAfter) {
      low = integer_add(middle, fixnum(1));
    } else {
      high = integer_subtract(middle, fixnum(1));
    }
    poll();
  }
  return found;
}

Value binary_search_range(Range* self, Block block) {
  if (is_float(self->begin) || is_float(self->end)) return search_floats(self, block);
  const bool searchable = is_integer(self->begin) ? is_integer(self->end) || self->end.is_nil()
                                                  : self->begin.is_nil() && is_integer(self->end);
  if (!searchable) raise(eTypeError, "can't do binary search for %s", class_name_of(self->begin));
  return search_integers(self->begin, self->end.is_nil() ? kNil : range_last_integer(self), block);
}

}  // namespace

bool range_covers(Range* range, Value value) {
  if (!range->begin.is_nil() && partial_order(range->begin, value) > 0) return false;
  return range->end.is_nil() || partial_order(value, range->end) <= (range->exclude_end ? -1 : 0);
}

void define_range_queries() {
  def(cRange, "===", range_covers);
  def(cRange, "cover?", [](Range* self, Value value) {
    return is<Range>(value) ? covers_range(self, as<Range>(value)) : range_covers(self, value);
  });
  def(cRange, {"include?", "member?"}, includes);
  def(cRange, "overlap?", overlaps);
  def(cRange, "min", minimum);
  def(cRange, "max", maximum);
  def(cRange, "minmax", [](Range* self, Block block) -> Value {
    if (block) return send_super(self, cRange, "minmax"_sym, {}, block);
    const Value least = send(self, "min"_sym);
    return array_of(least, send(self, "max"_sym));
  });
  def_iterator(cRange, "bsearch", binary_search_range);
}

}  // namespace rb
