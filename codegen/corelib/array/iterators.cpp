// Array's own iterators, and the methods that filter, map or sort it in place.
#include <algorithm>

#include "corelib/array/methods.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/enumerable/order.h"
#include "corelib/enumerable/sort.h"
#include "corelib/enumerable/traverse.h"

namespace rb {
namespace {

// Removes the elements for which `rejects` is true, and says whether there were any. If it leaves
// early, those rejected so far are still removed.
template <class Rejects>
bool remove_if(Array* self, const Rejects& rejects) {
  size_t examined = 0;
  size_t kept = 0;
  const auto compact = [&] {
    array_each(self, [&](Value element) {
      if (!rejects(element)) {
        if (kept != examined) array_store(self, kept, element);
        ++kept;
      }
      ++examined;
    });
    return kNil;
  };
  ensure(compact, [&] {
    if (kept < std::min(examined, self->size())) array_splice(self, kept, examined - kept, {});
  });
  return kept != examined;
}

// Keeps the elements for which the block's truth is `wanted`.
bool filter(Array* self, Block block, bool wanted) {
  check_frozen(self);
  return remove_if(self, [&](Value element) { return block(element).truthy() != wanted; });
}

Value delete_value(Array* self, Value unwanted, Block block) {
  Value removed;
  const bool found = remove_if(self, [&](Value element) {
    if (!same_value(element, unwanted)) return false;
    removed = element;
    return true;
  });
  return !found && block ? block(unwanted) : removed;
}

Array* each_index(Array* self, Block block) {
  for (size_t index = 0; index < self->size(); ++index, poll()) block(fixnum(index));
  return self;
}

Array* reverse_each(Array* self, Block block) {
  for (size_t index = self->size(); index > 0; index = std::min(index, self->size()), poll()) {
    const Value element = array_read(self, --index);
    if (!element.is_undef()) block(element);
  }
  return self;
}

Array* map_in_place(Array* self, Block block) {
  check_frozen(self);
  size_t index = 0;
  array_each(self, [&](Value element) { array_store(self, index++, block(element)); });
  return self;
}

Value cycle(Array* self, Optional times, Block block) {
  const int64_t rounds = times.present() ? to_int64(*times) : INT64_MAX;
  for (int64_t round = 0; round < rounds && !self->empty(); ++round) array_each(self, block);
  return kNil;
}

}  // namespace

void define_array_iterators() {
  def_iterator<receiver_size>(cArray, "each", [](Array* self, Block block) {
    array_each(self, block);
    return self;
  });
  def_iterator<receiver_size>(cArray, "each_index", each_index);
  def_iterator<receiver_size>(cArray, "reverse_each", reverse_each);
  def_iterator<cycle_size>(cArray, "cycle", cycle);
  def_iterator<receiver_size>(cArray, {"map!", "collect!"}, map_in_place);

  def_iterator<receiver_size>(cArray, {"select!", "filter!"}, [](Array* self, Block block) {
    return filter(self, block, true) ? self : nullptr;
  });
  def_iterator<receiver_size>(cArray, "reject!", [](Array* self, Block block) {
    return filter(self, block, false) ? self : nullptr;
  });
  def_iterator<receiver_size>(cArray, "keep_if", [](Array* self, Block block) {
    filter(self, block, true);
    return self;
  });
  def_iterator<receiver_size>(cArray, "delete_if", [](Array* self, Block block) {
    filter(self, block, false);
    return self;
  });
  def(cArray, "delete", delete_value);
  def(cArray, "compact!", [](Array* self) {
    check_frozen(self);
    return remove_if(self, [](Value element) { return element.is_nil(); }) ? self : nullptr;
  });

  def(cArray, "sort", [](Array* self, Block block) { return sorted(array_dup(self), block); });
  def(cArray, "sort!", [](Array* self, Block block) {
    check_frozen(self);
    array_assign(self, sorted(array_dup(self), block)->elements());
    return self;
  });
  def_iterator<receiver_size>(cArray, "sort_by!", [](Array* self, Block block) {
    check_frozen(self);
    if (self->size() <= 1) return self;
    Array* elements = array_dup(self);
    Array* keys = new_array(elements->size());
    array_each(elements, [&](Value element) { array_append(keys, block(element)); });
    array_assign(self, sorted_by_keys(elements, keys)->elements());
    return self;
  });
}

}  // namespace rb
