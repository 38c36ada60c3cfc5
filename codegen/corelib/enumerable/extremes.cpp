// The methods that compare elements: sort, min, max and their variants.
#include <cinttypes>

#include "corelib/enumerable/order.h"
#include "corelib/enumerable/sort.h"
#include "corelib/enumerable/traverse.h"

namespace rb {
namespace {

constexpr int kLeast = 1;
constexpr int kGreatest = -1;

// The first of the least or greatest elements that it has been offered.
template <int Direction>
struct Extreme {
  Value key = kUndef;
  Value element;

  void offer(Value new_key, Value new_element, Block comparison) {
    if (key.is_undef() || Direction * order_of(new_key, key, comparison) < 0) {
      key = new_key;
      element = new_element;
    }
  }
};

// `key_of(Element)` gives what is compared, with `comparison` if that is given.
template <int Direction, class Self, class KeyOf>
Value extremes(Self self, Optional count, Block comparison, const KeyOf& key_of) {
  if (!count.present()) {
    Extreme<Direction> best;
    each_element(self, [&](Element element) { best.offer(key_of(element), element, comparison); });
    return best.element;
  }
  const int64_t wanted = to_int64(*count);
  if (wanted < 0) raise(eArgumentError, "negative size (%" PRId64 ")", wanted);
  if (wanted == 0) return new_array();
  Selection selection(wanted, Direction, comparison);
  each_element(self, [&](Element element) { selection.offer(key_of(element), element); });
  return selection.finish();
}

template <class Self, class KeyOf>
Array* both_extremes(Self self, Block comparison, const KeyOf& key_of) {
  Extreme<kLeast> least;
  Extreme<kGreatest> greatest;
  each_element(self, [&](Element element) {
    const Value key = key_of(element);
    least.offer(key, element, comparison);
    greatest.offer(key, element, comparison);
  });
  return array_of(least.element, greatest.element);
}

constexpr auto kItself = [](Element element) { return element.value; };

template <int Direction, class Self>
Value by_comparison(Self self, Optional count, Block block) {
  return extremes<Direction>(self, count, block, kItself);
}

// Array#min and #max.
template <int Direction>
Value array_extreme(Array* self, Optional count, Block block) {
  if (count.present() || block) return by_comparison<Direction>(self, count, block);
  int64_t number = Direction == kLeast ? kFixnumMax : kFixnumMin;
  const size_t scanned = scan_fixnums(self, [&](int64_t next) {
    number = Direction == kLeast ? std::min(number, next) : std::max(number, next);
    return true;
  });
  Value best = scanned > 0 ? fixnum(number) : kUndef;
  const auto consider = [&](Value element) {
    if (best.is_undef() || Direction * order_of(element, best) < 0) best = element;
  };
  array_each(self, consider, scanned);
  return best.is_undef() ? kNil : best;
}

template <int Direction>
Value by_key(Value self, Optional count, Block block) {
  return extremes<Direction>(self, count, {},
                             [&](Element element) { return yield_packed(block, element); });
}

Array* sort_by(Value self, Block block) {
  Array* elements = new_array(expected_size(self));
  Array* keys = new_array(expected_size(self));
  each_element(self, [&](Element element) {
    array_append(keys, yield_packed(block, element));
    array_append(elements, element);
  });
  return sorted_by_keys(elements, keys);
}

Array* minmax(Value self, Block block) { return both_extremes(self, block, kItself); }

Array* array_minmax(Array* self, Block block) {
  if (block) return both_extremes(self, block, kItself);
  const Value least = array_extreme<kLeast>(self, {}, {});
  return array_of(least, array_extreme<kGreatest>(self, {}, {}));
}

}  // namespace

void define_enumerable_extremes() {
  def(mEnumerable, "min", by_comparison<kLeast, Value>);
  def(mEnumerable, "max", by_comparison<kGreatest, Value>);
  def(mEnumerable, "minmax", minmax);
  def(cArray, "min", array_extreme<kLeast>);
  def(cArray, "max", array_extreme<kGreatest>);
  def(cArray, "minmax", array_minmax);
  def_iterator<receiver_size>(mEnumerable, "min_by", by_key<kLeast>);
  def_iterator<receiver_size>(mEnumerable, "max_by", by_key<kGreatest>);
  def_iterator<receiver_size>(mEnumerable, "minmax_by", [](Value self, Block block) {
    return both_extremes(self, {}, [&](Element element) { return yield_packed(block, element); });
  });
  def(mEnumerable, "sort",
      [](Value self, Block block) { return sorted(collect_elements(self), block); });
  def_iterator<receiver_size>(mEnumerable, "sort_by", sort_by);
}

}  // namespace rb
