// Array#shuffle and #sample. They draw their numbers as ruby does, so a seed gives the same result.
#include <algorithm>
#include <cinttypes>

#include "corelib/array/methods.h"
#include "corelib/numeric/random.h"

namespace rb {
namespace {

Value generator(Keywords keywords) {
  keywords.permit({"random"_sym});
  return keywords.get("random"_sym);
}

void swap_slots(Value* slots, size_t left, size_t right) {
  const Value swapped = slots[left];
  store(nullptr, slots[left], slots[right]);
  store(nullptr, slots[right], swapped);
}

Array* shuffled(Array* self, Keywords keywords) {
  const Value source = generator(keywords);
  Array* copy = array_dup(self);
  for (size_t left = copy->size(); left > 1; --left, poll()) {
    swap_slots(unshared_slots(copy), left - 1, random_below(source, left));
  }
  return copy;
}

constexpr size_t kFewSamples = 10;

// Each draw counts only the elements that have not been taken, so it skips over those that have.
Array* sample_few(Array* self, size_t size, size_t count, Value source) {
  size_t taken[kFewSamples];  // In increasing order.
  Array* samples = new_array(count);
  for (size_t drawn = 0; drawn < count; ++drawn) {
    size_t index = random_below(source, size - drawn);
    size_t rank = 0;
    for (; rank < drawn && taken[rank] <= index; ++rank) ++index;
    std::copy_backward(taken + rank, taken + drawn, taken + drawn + 1);
    taken[rank] = index;
    array_append(samples, array_at(self, index));
  }
  return samples;
}

Array* sample_many(Array* self, size_t count, Value source) {
  Array* pool = array_dup(self);
  count = std::min(count, pool->size());
  for (size_t drawn = 0; drawn < count; ++drawn, poll()) {
    swap_slots(unshared_slots(pool), drawn, drawn + random_below(source, pool->size() - drawn));
  }
  return array_slice(pool, 0, count);
}

Value sample(Array* self, Optional wanted, Keywords keywords) {
  const Value source = generator(keywords);
  const size_t size = self->size();
  if (!wanted.given()) return size == 0 ? kNil : array_at(self, random_below(source, size));
  const int64_t requested = to_int64(*wanted);
  if (requested < 0) raise(eArgumentError, "negative sample number");
  const size_t count = std::min<size_t>(requested, size);
  return count <= kFewSamples ? sample_few(self, size, count, source)
                              : sample_many(self, count, source);
}

}  // namespace

void define_array_randomness() {
  def(cArray, "shuffle", shuffled);
  def(cArray, "shuffle!", [](Array* self, Keywords keywords) {
    check_frozen(self);
    array_assign(self, shuffled(self, keywords)->elements());
    return self;
  });
  def(cArray, "sample", sample);
}

}  // namespace rb
