// The variations on `each`.
#include "corelib/enumerable/traverse.h"

namespace rb {
namespace {

Value each_with_index(Value self, Args args, Block block) {
  int64_t index = 0;
  const auto visit = [&](Element element) {
    block(element.value, fixnum(index++));
    return true;
  };
  traverse(self, visit, args);
  return self;
}

Value each_with_object(Value self, Value memo, Block block) {
  each_element(self, [&](Value element) { block(element, memo); });
  return memo;
}

Value each_entry(Value self, Args args, Block block) {
  const auto visit = [&](Element element) {
    yield_packed(block, element);
    return true;
  };
  traverse(self, visit, args);
  return self;
}

Value reverse_each(Value self, Args args, Block block) {
  Array* elements = collect_elements(self, args);
  array_reverse(elements);
  array_each(elements, block);
  return self;
}

Value cycle(Value self, Optional times, Block block) {
  const int64_t rounds = times.present() ? to_int64(*times) : INT64_MAX;
  if (rounds <= 0) return kNil;
  Array* seen = new_array();
  each_element(self, [&](Element element) {
    array_append(seen, element);
    yield_packed(block, element);
  });
  for (int64_t round = 1; round < rounds && !seen->empty(); ++round) array_each(seen, block);
  return kNil;
}

}  // namespace

void define_enumerable_iterators() {
  def_iterator<receiver_size>(mEnumerable, "each_with_index", each_with_index);
  def_iterator<receiver_size>(mEnumerable, "each_with_object", each_with_object);
  def_iterator<receiver_size>(mEnumerable, "each_entry", each_entry);
  def_iterator<receiver_size>(mEnumerable, "reverse_each", reverse_each);
  def_iterator<cycle_size>(mEnumerable, "cycle", cycle);
}

}  // namespace rb
