// Making, showing and comparing ranges, and using them as indices.
#include "corelib/range/range.h"

#include <algorithm>

#include "corelib/enumerable/order.h"
#include "corelib/hash/keys.h"
#include "corelib/kernel/boot.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/define.h"
#include "corelib/range/methods.h"
#include "corelib/string/builder.h"

namespace rb {
namespace {

void check_comparable(Value begin, Value end) {
  if (!begin.is_nil() && !end.is_nil() && spaceship(begin, end).is_nil()) {
    raise(eArgumentError, "bad value for range");
  }
}

Range* assign(Range* self, Value begin, Value end, bool exclude_end) {
  check_frozen(self);
  if (self->initialized) raise_name_error(self, "initialize"_sym, "'initialize' called twice");
  check_comparable(begin, end);
  store(self, self->begin, begin);
  store(self, self->end, end);
  self->exclude_end = exclude_end;
  self->initialized = true;
  return self;
}

Range* initialize(Range* self, Value begin, Value end, Optional exclude_end) {
  assign(self, begin, end, exclude_end.value_or(kFalse).truthy());
  if (self->klass() == cRange) self->freeze();
  return self;
}

std::string_view dots(const Range* range) { return range->exclude_end ? "..." : ".."; }

Value inspect_range(Range* self) {
  const Value text = guard_recursion("inspect"_sym, self, kNil, [&]() -> Value {
    const bool unbounded = self->begin.is_nil() && self->end.is_nil();
    StringBuilder out;
    if (unbounded || !self->begin.is_nil()) out.append_inspect(self->begin);
    out.append(dots(self));
    if (unbounded || !self->end.is_nil()) out.append_inspect(self->end);
    return out.finish();
  });
  return text.is_undef() ? string_new(self->exclude_end ? "(... ... ...)" : "(... .. ...)") : text;
}

String* range_to_s(Range* self) {
  StringBuilder out;
  out.append_to_s(self->begin);
  out.append(dots(self));
  out.append_to_s(self->end);
  return out.finish();
}

template <bool (*Same)(Value, Value)>
bool same_range(Range* self, Value other) {
  const Range* right = try_as<Range>(other);
  return right != nullptr && self->exclude_end == right->exclude_end &&
         Same(self->begin, right->begin) && Same(self->end, right->end);
}

// The indices that the range names in `size` elements. `start` may be negative, `count` too large.
Slice resolve_indices(const Range* range, int64_t size) {
  const auto absolute = [&](Value index) {
    const int64_t number = std::min(to_int64(index), kFixnumMax);
    return number < 0 ? std::max(number, kFixnumMin) + size : number;
  };
  const int64_t start = range->begin.is_nil() ? 0 : absolute(range->begin);
  if (start < 0) return {start, 0};
  const int64_t stop =
      range->end.is_nil() ? size : absolute(range->end) + (range->exclude_end ? 0 : 1);
  return {start, std::max<int64_t>(stop - start, 0)};
}

}  // namespace

Range* new_range(Value begin, Value end, bool exclude_end) {
  check_comparable(begin, end);
  auto* range = allocate<Range>(cRange);
  range->header |= HeapObject::kFrozenBit;
  range->begin = begin;
  range->end = end;
  range->exclude_end = exclude_end;
  range->initialized = true;
  return range;
}

bool counted_slice(int64_t start, int64_t count, int64_t size, Slice* slice) {
  if (start < 0) start += size;
  if (start < 0 || start > size || count < 0) return false;
  *slice = {start, std::min(count, size - start)};
  return true;
}

bool range_slice(Range* range, int64_t size, Slice* slice) {
  const Slice named = resolve_indices(range, size);
  return named.start >= 0 && counted_slice(named.start, named.count, size, slice);
}

Slice range_slice_unbounded(Range* range, int64_t size) {
  const Slice named = resolve_indices(range, size);
  if (named.start < 0) raise(eRangeError, "%s out of range", inspect_cstr(range));
  return named;
}

bool range_of_fixnums(const Range* range, Slice* members) {
  if (!range->begin.is_fixnum() || !range->end.is_fixnum()) return false;
  const int64_t first = range->begin.as_fixnum();
  int64_t count = 0;
  if (__builtin_add_overflow(range->end.as_fixnum() - first, range->exclude_end ? 0 : 1, &count)) {
    return false;
  }
  *members = {first, std::max<int64_t>(count, 0)};
  return true;
}

Value range_last_integer(const Range* range) {
  return range->exclude_end ? integer_subtract(range->end, fixnum(1)) : range->end;
}

Value range_integer_sum(const Range* range) {
  if (!is_integer(range->begin) || !is_integer(range->end)) return kUndef;
  const Value last = range_last_integer(range);
  if (integer_compare(last, range->begin) < 0) return fixnum(0);
  const Value count = integer_add(integer_subtract(last, range->begin), fixnum(1));
  return integer_divide(integer_multiply(count, integer_add(range->begin, last)), fixnum(2));
}

int partial_order(Value left, Value right) {
  const Value order = spaceship(left, right);
  return order.is_nil() ? kUnordered : sign_of(order, left, right);
}

void init_range() {
  set_instance_type<Range>(cRange);
  include_module(cRange, mEnumerable);
  def(cRange, "initialize", initialize);
  def(cRange, "initialize_copy", [](Range* self, Range* original) {
    return assign(self, original->begin, original->end, original->exclude_end);
  });
  def(cRange, "begin", [](Range* self) { return self->begin; });
  def(cRange, "end", [](Range* self) { return self->end; });
  def(cRange, "exclude_end?", [](Range* self) { return self->exclude_end; });
  def(cRange, "inspect", inspect_range);
  def(cRange, "to_s", range_to_s);
  def(cRange, "==", same_range<equal>);
  def(cRange, "eql?", same_range<same_key>);
  def(cRange, "hash", [](Range* self) {
    const uint64_t start = hash_combine(self->exclude_end ? 1 : 0, key_hash(self->begin));
    return hash_result(hash_combine(start, key_hash(self->end)));
  });
  define_range_iterators();
  define_range_queries();
}

}  // namespace rb
