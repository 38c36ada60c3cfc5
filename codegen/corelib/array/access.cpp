// Reading an array: by index, by slice and by search.
#include <algorithm>
#include <cinttypes>

#include "corelib/array/methods.h"
#include "corelib/enumerable/arithmetic_sequence.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/enumerable/order.h"
#include "corelib/range/range.h"

namespace rb {
namespace {

Value or_nil(Value element) { return element.is_undef() ? kNil : element; }

// `array[(a..b).step(n)]`
Value stepped_slice(Array* self, Value sequence, const Progression& steps) {
  const int64_t step = to_int64(steps.step);
  const auto size = static_cast<int64_t>(self->size());
  Value low = steps.begin;
  Value high = steps.end;
  bool exclude_high = steps.exclude_end;
  if (step < 0) {
    if (exclude_high && !high.is_nil()) high = fixnum(to_int64(high) + 1);
    exclude_high = false;
    std::swap(low, high);
  }
  Range* bounds = new_range(low, high, exclude_high);
  Slice slice{};
  const bool inside = range_slice(bounds, size, &slice);
  if ((step < -1 || step > 1) && (!inside || range_slice_unbounded(bounds, size).count > size)) {
    raise(eRangeError, "%s out of range", inspect_cstr(sequence));
  }
  if (!inside) return kNil;
  if (step == 0) raise(eArgumentError, "slice step cannot be zero");
  Array* picked = new_array();
  const int64_t stride = std::clamp(step, -size - 1, size + 1);
  for (int64_t offset = step > 0 ? 0 : slice.count - 1; offset >= 0 && offset < slice.count;
       offset += stride) {
    array_append(picked, array_at(self, slice.start + offset));
  }
  return picked;
}

Value element_reference(Array* self, Value index, Optional count) {
  Slice slice{};
  if (count.given()) {
    const int64_t start = to_int64(index);
    if (!counted_slice(start, to_int64(*count), self->size(), &slice)) return kNil;
    return array_slice_shared(self, slice.start, slice.count);
  }
  if (index.is_fixnum()) return array_at(self, index.as_fixnum());
  if (is<Range>(index)) {
    if (!range_slice(as<Range>(index), self->size(), &slice)) return kNil;
    return array_slice_shared(self, slice.start, slice.count);
  }
  Progression steps{};
  if (get_progression(index, &steps)) return stepped_slice(self, index, steps);
  return array_at(self, to_int64(index));
}

Value fetch(Array* self, Value index, Optional fallback, Block block) {
  if (block && fallback.given()) warn("block supersedes default value argument");
  const int64_t wanted = to_int64(index);
  const auto size = static_cast<int64_t>(self->size());
  const Value element = array_read(self, wanted < 0 ? wanted + size : wanted);
  if (!element.is_undef()) return element;
  if (block) return block(index);
  if (fallback.given()) return *fallback;
  raise(eIndexError, "index %" PRId64 " outside of array bounds: %" PRId64 "...%" PRId64, wanted,
        -size, size);
}

Array* values_at(Array* self, Args selectors) {
  Array* picked = new_array(selectors.size());
  for (const Value selector : selectors) {
    if (!is<Range>(selector)) {
      array_append(picked, array_at(self, to_int64(selector)));
      continue;
    }
    const Slice slice = range_slice_unbounded(as<Range>(selector), self->size());
    checked_array_size(slice.count);
    for (int64_t i = 0; i < slice.count; ++i) array_append(picked, array_at(self, slice.start + i));
  }
  return picked;
}

Value last(Array* self, Optional count) {
  const size_t size = self->size();
  if (!count.given()) return or_nil(array_read(self, size - 1));
  const int64_t wanted = to_int64(*count);
  if (wanted < 0) raise(eArgumentError, "negative array size");
  return array_slice(self, size - std::min<size_t>(size, wanted), wanted);
}

// Array#assoc and #rassoc.
Value find_row(Array* self, size_t column, Value wanted) {
  for (size_t index = 0; index < self->size(); ++index, poll()) {
    Array* row = try_to_ary(array_at(self, index));
    if (row != nullptr && row->size() > column && same_value(array_at(row, column), wanted)) {
      return row;
    }
  }
  return kNil;
}

// The index of the last element that `matches`, or nil.
template <class Matches>
Value search_backwards(Array* self, const Matches& matches) {
  for (size_t index = self->size(); index > 0; index = std::min(index, self->size()), poll()) {
    const Value element = array_read(self, --index);
    if (!element.is_undef() && matches(element)) return fixnum(index);
  }
  return kNil;
}

Value rindex(Array* self, Optional wanted, Block block) {
  if (wanted.given()) {
    if (block) warn("given block not used");
    return search_backwards(self, [&](Value element) { return same_value(element, *wanted); });
  }
  if (!block) return enumerator_for(self, "rindex"_sym);
  return search_backwards(self, [&](Value element) { return block(element).truthy(); });
}

Value rfind(Array* self, Optional if_none, Block block) {
  Value last_seen;
  const Value index = search_backwards(self, [&](Value element) {
    last_seen = element;
    return block(element).truthy();
  });
  if (!index.is_nil()) return last_seen;
  return if_none.present() ? send(*if_none, "call"_sym) : kNil;
}

Value bsearch_index(Array* self, Block block) {
  int64_t found = 0;
  const auto probe = [&](int64_t index) { return block(array_at(self, index)); };
  const auto last_index = static_cast<int64_t>(self->size()) - 1;
  return binary_search(0, last_index, probe, &found) ? fixnum(found) : kNil;
}

}  // namespace

Value dig_further(Value value, Args keys) {
  if (keys.empty() || value.is_nil()) return value;
  const Value found = try_send(value, "dig"_sym, keys);
  if (found.is_undef()) raise(eTypeError, "%s does not have #dig method", class_name_of(value));
  return found;
}

SearchVerdict search_verdict(Value result) {
  if (result == kTrue) return SearchVerdict::kHereOrBefore;
  if (!result.truthy()) return SearchVerdict::kAfter;
  if (!is_a(result, cNumeric)) {
    raise(eTypeError, "wrong argument type %s (must be numeric, true, false or nil)",
          class_name_of(result));
  }
  const int sign = order_of(result, fixnum(0));
  if (sign == 0) return SearchVerdict::kFound;
  return sign < 0 ? SearchVerdict::kBefore : SearchVerdict::kAfter;
}

bool binary_search(int64_t low, int64_t high, FunctionRef<Value(int64_t)> probe, int64_t* found) {
  bool satisfied = false;
  while (low <= high) {
    const auto middle = static_cast<int64_t>((__int128_t{low} + high + 1) >> 1);
    const SearchVerdict verdict = search_verdict(probe(middle));
    if (verdict == SearchVerdict::kFound || verdict == SearchVerdict::kHereOrBefore) {
      *found = middle;
      satisfied = true;
    }
    if (verdict == SearchVerdict::kFound) break;
    if (verdict == SearchVerdict::kAfter) {
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
  return satisfied;
}

void define_array_access() {
  def(cArray, {"size", "length"}, [](Array* self) { return self->size(); });
  def(cArray, "empty?", [](Array* self) { return self->empty(); });
  def(cArray, {"[]", "slice"}, element_reference);
  def(cArray, "at", [](Array* self, int64_t index) { return array_at(self, index); });
  def(cArray, "fetch", fetch);
  def(cArray, "fetch_values", [](Array* self, Args indices, Block block) {
    Array* picked = new_array(indices.size());
    for (const Value index : indices) array_append(picked, fetch(self, index, {}, block));
    return picked;
  });
  def(cArray, "values_at", values_at);
  def(cArray, "dig", [](Array* self, int64_t index, Args keys) {
    return dig_further(array_at(self, index), keys);
  });

  def(cArray, "first", [](Array* self, Optional count) -> Value {
    if (!count.given()) return or_nil(array_read(self, 0));
    const int64_t wanted = to_int64(*count);
    if (wanted < 0) raise(eArgumentError, "negative array size");
    return array_slice(self, 0, wanted);
  });
  def(cArray, "last", last);
  def(cArray, "take", [](Array* self, int64_t count) {
    if (count < 0) raise(eArgumentError, "attempt to take negative size");
    return array_slice_shared(self, 0, count);
  });
  def(cArray, "drop", [](Array* self, int64_t count) {
    if (count < 0) raise(eArgumentError, "attempt to drop negative size");
    return array_slice_shared(self, count, Array::kMaxSize);
  });

  def(cArray, "assoc", [](Array* self, Value key) { return find_row(self, 0, key); });
  def(cArray, "rassoc", [](Array* self, Value value) { return find_row(self, 1, value); });
  def(cArray, "rindex", rindex);
  def_iterator(cArray, "rfind", rfind);
  def_iterator(cArray, "bsearch_index", bsearch_index);
  def_iterator(cArray, "bsearch", [](Array* self, Block block) {
    const Value index = bsearch_index(self, block);
    return index.is_nil() ? kNil : array_at(self, index.as_fixnum());
  });
}

}  // namespace rb
