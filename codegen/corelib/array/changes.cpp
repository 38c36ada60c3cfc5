// The methods that add, remove, replace and rearrange an array's elements.
#include <algorithm>
#include <cinttypes>

#include "corelib/array/methods.h"
#include "corelib/numeric/floor_division.h"
#include "corelib/range/range.h"

namespace rb {
namespace {

[[noreturn]] void raise_index_too_small(int64_t index, int64_t minimum) {
  raise(eIndexError, "index %" PRId64 " too small for array; minimum: -%" PRId64, index, minimum);
}

void assign_slice(Array* self, Slice slice, Value replacement) {
  Array* values = array_destructure(replacement);
  if (values == self || is_multithreaded()) values = array_dup(values);
  array_splice(self, slice.start, slice.count, values->elements());
}

Value element_assignment(Array* self, Args args) {
  check_arity(args.size(), 2, 3);
  if (args.size() == 2 && !is<Range>(args[0])) {
    array_store(self, to_int64(args[0]), args[1]);
    return args[1];
  }
  check_frozen(self);
  if (args.size() == 2) {
    assign_slice(self, range_slice_unbounded(as<Range>(args[0]), self->size()), args[1]);
    return args[1];
  }
  const int64_t start = to_int64(args[0]);
  const int64_t count = to_int64(args[1]);
  const auto size = static_cast<int64_t>(self->size());
  if (count < 0) raise(eIndexError, "negative length (%" PRId64 ")", count);
  if (start < -size) raise_index_too_small(start, size);
  assign_slice(self, {start < 0 ? start + size : start, count}, args[2]);
  return args[2];
}

Array* insert(Array* self, int64_t index, Args values) {
  check_frozen(self);
  if (values.empty()) return self;
  const auto gaps = static_cast<int64_t>(self->size()) + 1;
  if (index < -gaps) raise_index_too_small(index, gaps);
  array_splice(self, index < 0 ? index + gaps : index, 0, values);
  return self;
}

Array* concat(Array* self, Args others) {
  check_frozen(self);
  if (others.size() == 1) {
    array_concat(self, to_ary(others[0]));
    return self;
  }
  Array* all = new_array();
  for (const Value other : others) array_concat(all, to_ary(other));
  array_concat(self, all);
  return self;
}

size_t removal_count(Value count) {
  const int64_t wanted = to_int64(count);
  if (wanted < 0) raise(eArgumentError, "negative array size");
  return wanted;
}

Value delete_at(Array* self, int64_t index) {
  const Value removed = array_remove(self, index < 0 ? index + self->size() : index);
  return removed.is_undef() ? kNil : removed;
}

Value remove_slice(Array* self, Value index, Optional count) {
  check_frozen(self);
  Slice slice{};
  if (count.given()) {
    const int64_t start = to_int64(index);
    if (!counted_slice(start, to_int64(*count), self->size(), &slice)) return kNil;
  } else if (!is<Range>(index)) {
    return delete_at(self, to_int64(index));
  } else if (!range_slice(as<Range>(index), self->size(), &slice)) {
    return kNil;
  }
  return array_extract(self, slice.start, slice.count);
}

// What `fill(value, start, count)` and `fill(value, range)` cover.
Slice fill_extent(Array* self, Args bounds) {
  const auto size = static_cast<int64_t>(self->size());
  if (bounds.size() == 1 && is<Range>(bounds[0])) {
    return range_slice_unbounded(as<Range>(bounds[0]), size);
  }
  int64_t start = bounds.empty() || bounds[0].is_nil() ? 0 : to_int64(bounds[0]);
  if (start < 0) start = std::max<int64_t>(start + size, 0);
  return {start, bounds.size() < 2 || bounds[1].is_nil() ? size - start : to_int64(bounds[1])};
}

Array* fill(Array* self, Args args, Block block) {
  const int leading = block ? 0 : 1;
  check_arity(args.size(), leading, leading + 2);
  const Slice slice = fill_extent(self, args.drop(leading));
  check_frozen(self);
  if (slice.count <= 0) return self;
  if (slice.count > static_cast<int64_t>(kMaxRequestedSize) - slice.start) {
    raise(eArgumentError, "argument too big");
  }
  checked_array_size(slice.start + slice.count);
  if (!block) {
    array_fill(self, slice.start, slice.count, args[0]);
    return self;
  }
  for (int64_t index = slice.start; index < slice.start + slice.count; ++index, poll()) {
    array_store(self, index, block(fixnum(index)));
  }
  return self;
}

Array* rotated(Array* self, Optional count) {
  const int64_t distance = count.given() ? to_int64(*count) : 1;
  const Args elements = array_dup(self)->elements();
  Array* result = new_array_of_size(elements.size());
  if (elements.empty()) return result;
  const Value* middle = elements.begin() + floor_modulo(distance, elements.count);
  std::rotate_copy(elements.begin(), middle, elements.end(), unshared_slots(result));
  return result;
}

Array* replace(Array* self, Value other) {
  check_frozen(self);
  Array* source = to_ary(other);
  if (source == self) return self;
  array_assign(self, (is_multithreaded() ? array_dup(source) : source)->elements());
  return self;
}

}  // namespace

void define_array_changes() {
  def(cArray, "[]=", element_assignment);
  def(cArray, "<<", [](Array* self, Value value) {
    array_push(self, value);
    return self;
  });
  def(cArray, {"push", "append"}, [](Array* self, Args values) {
    if (values.size() == 1) {
      array_push(self, values[0]);
    } else {
      array_splice(self, kArrayEnd, 0, values);
    }
    return self;
  });
  def(cArray, {"unshift", "prepend"}, [](Array* self, Args values) {
    check_frozen(self);
    for (size_t index = values.size(); index > 0; --index) array_unshift(self, values[index - 1]);
    return self;
  });
  def(cArray, "insert", insert);
  def(cArray, "concat", concat);

  def(cArray, "pop", [](Array* self, Optional count) -> Value {
    return count.given() ? array_extract_last(self, removal_count(*count)) : array_pop(self);
  });
  def(cArray, "shift", [](Array* self, Optional count) -> Value {
    return count.given() ? array_extract(self, 0, removal_count(*count)) : array_shift(self);
  });
  def(cArray, "delete_at", delete_at);
  def(cArray, "slice!", remove_slice);
  def(cArray, "clear", [](Array* self) {
    array_clear(self);
    return self;
  });

  def(cArray, {"replace", "initialize_copy"}, replace);
  def(cArray, "fill", fill);
  def(cArray, "reverse", [](Array* self) {
    Array* reversed = array_dup(self);
    std::reverse(unshared_slots(reversed), unshared_slots(reversed) + reversed->size());
    return reversed;
  });
  def(cArray, "reverse!", [](Array* self) {
    array_reverse(self);
    return self;
  });
  def(cArray, "rotate", rotated);
  def(cArray, "rotate!", [](Array* self, Optional count) {
    array_assign(self, rotated(self, count)->elements());
    return self;
  });
}

}  // namespace rb
