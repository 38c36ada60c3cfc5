// Combinations, permutations and products. Each advances a list of indices into a snapshot, in
// lexicographic order.
#include <algorithm>
#include <numeric>

#include "corelib/array/methods.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/numeric/integer.h"

namespace rb {
namespace {

uint32_t* new_indices(size_t count) {
  return static_cast<uint32_t*>(allocate_untraced((count + 1) * sizeof(uint32_t)));
}

// Yields the elements at the first `count` indices, for as long as `advance` finds other indices.
template <class Advance>
void yield_selections(Args pool, const uint32_t* indices, size_t count, Block block,
                      const Advance& advance) {
  do {
    Array* selection = new_array_of_size(count);
    Value* slots = unshared_slots(selection);
    for (size_t i = 0; i < count; ++i) slots[i] = pool[indices[i]];
    block(selection);
    poll();
  } while (advance());
}

// Increments the last index that is below `limit(position)`, and gives each later one the value
// `restart(previous index)`. False if all are at their limits.
template <class Limit, class Restart>
bool increment(uint32_t* indices, size_t count, const Limit& limit, const Restart& restart) {
  size_t position = count;
  while (position > 0 && indices[position - 1] >= limit(position - 1)) --position;
  if (position == 0) return false;
  ++indices[position - 1];
  for (; position < count; ++position) indices[position] = restart(indices[position - 1]);
  return true;
}

Array* combination(Array* self, int64_t count, Block block) {
  const Args pool = array_dup(self)->elements();
  if (count < 0 || count > pool.count) return self;
  uint32_t* indices = new_indices(count);
  std::iota(indices, indices + count, 0);
  yield_selections(pool, indices, count, block, [&] {
    return increment(
        indices, count, [&](size_t position) { return pool.size() - count + position; },
        [](uint32_t previous) { return previous + 1; });
  });
  return self;
}

Array* permutation(Array* self, Optional length, Block block) {
  const Args pool = array_dup(self)->elements();
  const int64_t count = length.present() ? to_int64(*length) : pool.count;
  if (count < 0 || count > pool.count) return self;
  uint32_t* indices = new_indices(pool.size());
  std::iota(indices, indices + pool.size(), 0);
  yield_selections(pool, indices, count, block, [&] {
    // Skips the orderings that differ only in the unused indices.
    std::reverse(indices + count, indices + pool.size());
    return std::next_permutation(indices, indices + pool.size());
  });
  return self;
}

template <bool Ordered>
Array* with_repetition(Array* self, int64_t count, Block block) {
  const Args pool = array_dup(self)->elements();
  if (count < 0 || (count > 0 && pool.empty())) return self;
  uint32_t* indices = new_indices(checked_array_size(count));
  yield_selections(pool, indices, count, block, [&] {
    return increment(
        indices, count, [&](size_t) { return pool.size() - 1; },
        [](uint32_t previous) { return Ordered ? 0 : previous; });
  });
  return self;
}

Value product(Array* self, Args others, Block block) {
  Array* factors = array_of(array_dup(self));
  for (const Value other : others) array_append(factors, array_dup(to_ary(other)));
  const size_t count = factors->size();
  const auto factor = [&](size_t position) { return as<Array>(array_at(factors, position)); };

  size_t total = 1;
  for (size_t i = 0; i < count; ++i) total = std::min(total * factor(i)->size(), Array::kMaxSize);
  if (!block && total == Array::kMaxSize) raise(eRangeError, "too big to product");
  Array* result = block ? self : new_array(total);
  if (total == 0) return result;

  uint32_t* indices = new_indices(count);
  do {
    Array* tuple = new_array(count);
    for (size_t i = 0; i < count; ++i) array_append(tuple, array_at(factor(i), indices[i]));
    if (block) {
      block(tuple);
    } else {
      array_append(result, tuple);
    }
    poll();
  } while (increment(
      indices, count, [&](size_t position) { return factor(position)->size() - 1; },
      [](uint32_t) { return 0; }));
  return result;
}

int64_t size_of(Value array) { return static_cast<int64_t>(as<Array>(array)->size()); }

Value binomial(int64_t total, int64_t chosen) {
  if (chosen < 0 || chosen > total) return fixnum(0);
  Value ways = fixnum(1);
  for (int64_t i = 0; i < std::min(chosen, total - chosen); ++i, poll()) {
    ways = integer_divide(integer_multiply(ways, integer_new(total - i)), fixnum(i + 1));
  }
  return ways;
}

Value combination_size(Value self, Args args) { return binomial(size_of(self), to_int64(args[0])); }

Value permutation_size(Value self, Args args) {
  const int64_t total = size_of(self);
  const int64_t chosen = args.empty() || args[0].is_nil() ? total : to_int64(args[0]);
  if (chosen < 0 || chosen > total) return fixnum(0);
  Value ways = fixnum(1);
  for (int64_t i = 0; i < chosen; ++i, poll()) ways = integer_multiply(ways, fixnum(total - i));
  return ways;
}

Value repeated_combination_size(Value self, Args args) {
  const int64_t chosen = to_int64(args[0]);
  if (chosen <= 0) return fixnum(chosen == 0 ? 1 : 0);
  return binomial(size_of(self) + checked_array_size(chosen) - 1, chosen);
}

Value repeated_permutation_size(Value self, Args args) {
  const int64_t chosen = to_int64(args[0]);
  return chosen < 0 ? fixnum(0) : integer_power(fixnum(size_of(self)), chosen);
}

}  // namespace

void define_array_combinations() {
  def_iterator<combination_size>(cArray, "combination", combination);
  def_iterator<permutation_size>(cArray, "permutation", permutation);
  def_iterator<repeated_combination_size>(cArray, "repeated_combination", with_repetition<false>);
  def_iterator<repeated_permutation_size>(cArray, "repeated_permutation", with_repetition<true>);
  def(cArray, "product", product);
}

}  // namespace rb
