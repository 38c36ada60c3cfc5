// Merge sort for any comparison, radix sort and introsort for plain numbers, and quickselect.
//
// The scratch memory is not traced, so that moving values in it needs no barrier. The arrays that
// it was filled from keep those values alive.
#include "corelib/enumerable/sort.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "corelib/array/storage.h"
#include "corelib/enumerable/order.h"
#include "corelib/string/string.h"

namespace rb {
namespace {

// A key is a Value, or else a word whose unsigned order is that of a number.
template <class Key>
struct Keyed {
  Key key;
  Value element;
};
using Ranked = Keyed<uint64_t>;

constexpr size_t kShortRun = 16;
constexpr size_t kPollSpan = 1024;

template <class Item>
Item* allocate_scratch(size_t count) {
  return static_cast<Item*>(allocate_untraced((count + 1) * sizeof(Item)));
}

template <class Key>
Array* elements_of(const Keyed<Key>* items, size_t count) {
  Array* result = new_array_of_size(count);
  std::transform(items, items + count, unshared_slots(result),
                 [](const Keyed<Key>& item) { return item.element; });
  return result;
}

// `spare` has room for half of the items.
void merge_sort(Keyed<Value>* items, size_t count, Keyed<Value>* spare, Block block) {
  if (count <= 1) return;
  const size_t half = count / 2;
  merge_sort(items, half, spare, block);
  merge_sort(items + half, count - half, spare, block);
  const Keyed<Value>* left = spare;
  const Keyed<Value>* left_end = std::copy_n(items, half, spare);
  const Keyed<Value>* right = items + half;
  Keyed<Value>* out = items;
  while (left != left_end && right != items + count) {
    *out++ = order_of(left->key, right->key, block) <= 0 ? *left++ : *right++;
    if (count > kPollSpan) poll();
  }
  std::copy(left, left_end, out);
}

Array* sorted_by_comparison(Array* elements, Array* keys, Block block) {
  const size_t count = elements->size();
  auto* items = allocate_scratch<Keyed<Value>>(count + count / 2);
  for (size_t i = 0; i < count; ++i) items[i] = {array_at(keys, i), array_at(elements, i)};
  merge_sort(items, count, items + count, block);
  Array* result = elements_of(items, count);
  hd_keep_alive(elements);
  hd_keep_alive(keys);
  return result;
}

constexpr uint64_t kSignBit = uint64_t{1} << 63;

uint64_t rank_of(Value number) {
  if (number.is_fixnum()) return static_cast<uint64_t>(number.as_fixnum()) ^ kSignBit;
  // Adding zero turns -0.0 into 0.0, which it equals.
  const auto bits = std::bit_cast<uint64_t>(number.as_flonum() + 0.0);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

// The kinds of key that a word can rank, among others of their kind.
enum class Kind { kOther, kFixnum, kFlonum, kString };

Kind kind_of(Value key) {
  if (key.is_fixnum()) return Kind::kFixnum;
  if (key.is_flonum()) return std::isnan(key.as_flonum()) ? Kind::kOther : Kind::kFlonum;
  return class_of(key) == cString ? Kind::kString : Kind::kOther;
}

// The first eight bytes, so strings that differ may have the same rank.
uint64_t rank_of(const String* string) {
  const std::string_view bytes = string->view();
  uint64_t rank = 0;
  for (size_t i = 0; i < sizeof(rank); ++i) {
    rank = rank << 8 | (i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0);
  }
  return rank;
}

// Null unless the keys are all fixnums, or all flonums other than NaN.
Ranked* rank_numbers(Array* elements, Array* keys) {
  const Args all = keys->elements();
  const Kind kind = kind_of(array_at(keys, 0));
  if (kind == Kind::kOther || kind == Kind::kString || !operators_are_builtin() ||
      !std::all_of(all.begin(), all.end(), [&](Value key) { return kind_of(key) == kind; })) {
    return nullptr;
  }
  auto* items = allocate_scratch<Ranked>(all.size());
  for (size_t i = 0; i < all.size(); ++i) items[i] = {rank_of(all[i]), array_at(elements, i)};
  return items;
}

bool ranks_before(const Ranked& left, const Ranked& right) { return left.key < right.key; }

void insertion_sort(Ranked* begin, Ranked* end) {
  for (Ranked* next = begin; next != end; ++next) {
    const Ranked item = *next;
    Ranked* hole = next;
    for (; hole != begin && item.key < hole[-1].key; --hole) *hole = hole[-1];
    *hole = item;
  }
}

// A stable sort by distribution, most significant bits first. `spare` is as long as the items.
void radix_sort(Ranked* items, size_t count, Ranked* spare) {
  if (count <= 2 * kShortRun) return insertion_sort(items, items + count);
  poll();
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (size_t i = 0; i < count; ++i) {
    least = std::min(least, items[i].key);
    greatest = std::max(greatest, items[i].key);
  }
  if (least == greatest) return;

  constexpr int kMostDigitBits = 8;
  const int digit_bits = std::min<int>(kMostDigitBits, std::bit_width(count));
  const int shift = std::max<int>(std::bit_width(greatest - least), digit_bits) - digit_bits;
  const auto digit = [&](const Ranked& item) { return (item.key - least) >> shift; };
  const size_t buckets = ((greatest - least) >> shift) + 1;

  // Each bucket's start, which becomes its end as it fills.
  uint32_t bounds[(1 << kMostDigitBits) + 1] = {};
  for (size_t i = 0; i < count; ++i) ++bounds[digit(items[i]) + 1];
  for (size_t bucket = 1; bucket < buckets; ++bucket) bounds[bucket] += bounds[bucket - 1];
  for (size_t i = 0; i < count; ++i) spare[bounds[digit(items[i])]++] = items[i];
  std::copy_n(spare, count, items);
  if (shift == 0) return;
  for (size_t bucket = 0, start = 0; bucket < buckets; start = bounds[bucket++]) {
    if (bounds[bucket] - start > 1) radix_sort(items + start, bounds[bucket] - start, spare);
  }
}

// For strings, and for arrays that begin with numbers or strings: a radix sort on how the keys
// begin leaves only those that begin alike to be compared. It gives what the merge sort alone
// would.
Array* sorted_by_beginnings(Array* elements, Array* keys) {
  const size_t count = elements->size();
  if (count <= 2 * kShortRun || !operators_are_builtin()) {
    return sorted_by_comparison(elements, keys, {});
  }
  const bool nested = class_of(array_at(keys, 0)) == cArray;
  const auto beginning = [&](size_t index) {
    const Value key = array_at(keys, index);
    if (!nested) return key;
    return class_of(key) == cArray ? array_at(as<Array>(key), 0) : kNil;
  };
  const Kind kind = kind_of(beginning(0));
  auto* items = allocate_scratch<Ranked>(2 * count);
  for (size_t i = 0; i < count; ++i) {
    const Value first = beginning(i);
    if (kind == Kind::kOther || kind_of(first) != kind)
      return sorted_by_comparison(elements, keys, {});
    items[i] = {kind == Kind::kString ? rank_of(as<String>(first)) : rank_of(first), fixnum(i)};
  }
  radix_sort(items, count, items + count);

  auto* run = allocate_scratch<Keyed<Value>>(count + count / 2);
  Array* result = new_array(count);
  for (size_t next = 0; next < count; poll()) {
    size_t length = 0;
    for (const uint64_t rank = items[next].key; next < count && items[next].key == rank; ++next) {
      const int64_t index = items[next].element.as_fixnum();
      run[length++] = {array_at(keys, index), array_at(elements, index)};
    }
    merge_sort(run, length, run + length, {});
    for (size_t i = 0; i < length; ++i) array_append(result, run[i].element);
  }
  hd_keep_alive(elements);
  hd_keep_alive(keys);
  return result;
}

// Makes the swaps that Hoare's partition would, a block from each end at a time. Noting the
// misplaced items first avoids a branch on each comparison.
void partition_blocks(Ranked*& low, Ranked*& high, uint64_t pivot) {
  constexpr int kBlock = 16;
  while (high - low >= 2 * kBlock) {
    uint8_t from_low[kBlock + 1];
    uint8_t from_high[kBlock + 1];
    size_t low_count = 0;
    size_t high_count = 0;
    for (int offset = 0; offset < kBlock; ++offset) {
      from_low[low_count] = offset;
      low_count += low[offset].key >= pivot ? 1 : 0;
      from_high[high_count] = offset;
      high_count += high[-offset].key <= pivot ? 1 : 0;
    }
    from_low[low_count] = kBlock;
    from_high[high_count] = kBlock;
    const size_t swaps = std::min(low_count, high_count);
    for (size_t i = 0; i < swaps; ++i) std::swap(low[from_low[i]], high[-from_high[i]]);
    low += from_low[swaps];
    high -= from_high[swaps];
  }
}

uint64_t median(uint64_t a, uint64_t b, uint64_t c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

// Hoare's quicksort, which turns to heapsort after `depth` splits.
void introsort(Ranked* begin, Ranked* end, int depth) {
  const size_t count = end - begin;
  if (count <= kShortRun) return insertion_sort(begin, end);
  if (depth == 0) {
    std::make_heap(begin, end, ranks_before);
    return std::sort_heap(begin, end, ranks_before);
  }
  poll();
  const uint64_t pivot = median(begin->key, begin[count / 2].key, end[-1].key);
  Ranked* low = begin;
  Ranked* high = end - 1;
  partition_blocks(low, high, pivot);
  while (low <= high) {
    while (low->key < pivot) ++low;
    while (pivot < high->key) --high;
    if (low <= high) std::swap(*low++, *high--);
  }
  introsort(high + 1, end, depth - 1);
  introsort(begin, low, depth - 1);
}

}  // namespace

Array* sorted(Array* elements, Block block) {
  if (block) return sorted_by_comparison(elements, elements, block);
  Ranked* items = rank_numbers(elements, elements);
  if (items == nullptr) return sorted_by_beginnings(elements, elements);
  const size_t count = elements->size();
  radix_sort(items, count, count > 2 * kShortRun ? allocate_scratch<Ranked>(count) : nullptr);
  return elements_of(items, count);
}

Array* sorted_by_keys(Array* elements, Array* keys) {
  Ranked* items = rank_numbers(elements, keys);
  if (items == nullptr) return sorted_by_beginnings(elements, keys);
  const size_t count = elements->size();
  if (!std::is_sorted(items, items + count, ranks_before)) {
    introsort(items, items + count, 2 * static_cast<int>(std::bit_width(count) - 1));
  }
  Array* result = elements_of(items, count);
  hd_keep_alive(elements);
  return result;
}

Selection::Selection(size_t count, int direction, Block block)
    : count_(count),
      direction_(direction),
      block_(block),
      keys_(new_array()),
      elements_(new_array()) {}

int Selection::order(Value left, Value right) const {
  return direction_ * order_of(left, right, block_);
}

void Selection::offer(Value key, Value element) {
  if (!cutoff_.is_undef() && order(key, cutoff_) >= 0) return;
  array_append(keys_, key);
  array_append(elements_, element);
  constexpr size_t kSlack = 4;
  if (keys_->size() / kSlack >= count_) discard_excess();
}

void Selection::swap(size_t left, size_t right) {
  for (Array* array : {keys_, elements_}) {
    Value* slots = unshared_slots(array);
    const Value swapped = slots[left];
    store(nullptr, slots[left], slots[right]);
    store(nullptr, slots[right], swapped);
  }
}

// Quickselect with a three-way split, until a run of equal keys touches position `count_`.
void Selection::discard_excess() {
  if (keys_->size() <= count_) return;
  size_t begin = 0;
  size_t end = keys_->size();
  for (;;) {
    // The keys that equal the pivot gather at the end, and those before it at the beginning.
    swap(begin + (end - 1 - begin) / 2, end - 1);
    const Value pivot = array_at(keys_, end - 1);
    size_t before_end = begin;
    size_t equal_begin = end - 1;
    for (size_t next = begin; next < equal_begin; poll()) {
      const int sign = order(array_at(keys_, next), pivot);
      if (sign == 0) {
        swap(next, --equal_begin);
      } else if (sign < 0) {
        swap(next++, before_end++);
      } else {
        ++next;
      }
    }
    for (size_t from = end - 1, to = before_end; from >= equal_begin && from > to;)
      swap(to++, from--);

    const size_t equal_end = before_end + (end - equal_begin);
    if (count_ < before_end) {
      end = before_end;
    } else if (count_ > equal_end) {
      begin = equal_end;
    } else {
      cutoff_ = pivot;
      break;
    }
  }
  array_splice(keys_, count_, Array::kMaxSize, {});
  array_splice(elements_, count_, Array::kMaxSize, {});
}

Array* Selection::finish() {
  discard_excess();
  Array* chosen = sorted_by_comparison(elements_, keys_, block_);
  if (direction_ < 0) array_reverse(chosen);
  return chosen;
}

}  // namespace rb
