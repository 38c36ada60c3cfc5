// Arrays as sets: union, intersection, difference and uniq!. Elements are compared as Hash keys.
#include "corelib/array/methods.h"
#include "corelib/hash/hash.h"
#include "corelib/hash/keys.h"

namespace rb {
namespace {

// Answers whether an array contains a value: by scanning if it is short, or else with a Hash.
class Membership {
 public:
  explicit Membership(Array* members) : members_(members) {
    constexpr size_t kLongestScan = 16;
    if (members->size() <= kLongestScan) return;
    table_ = new_hash(members->size());
    array_each(members, [&](Value member) { hash_add(table_, member, kTrue); });
  }

  bool contains(Value value) const {
    if (table_ != nullptr) return hash_has(table_, value);
    if (is_identity_key(value)) {
      // With no early exit there is no branch to mispredict.
      bool found = false;
      for (const Value& member : members_->elements()) found |= load(member) == value;
      return found;
    }
    for (const Value& member : members_->elements()) {
      if (same_key(value, load(member))) return true;
    }
    return false;
  }

 private:
  Array* members_;
  Hash* table_ = nullptr;
};

Array* subtract(Array* self, Value other) {
  const Membership unwanted(to_ary(other));
  Array* rest = new_array(std::min(self->size(), Array::kMaxEmbedded));
  array_each(self, [&](Value element) {
    if (!unwanted.contains(element)) array_append(rest, element);
  });
  return rest;
}

Array* intersect(Array* self, Value other) {
  const Membership wanted(to_ary(other));
  Hash* seen = new_hash();
  Array* common = new_array();
  array_each(self, [&](Value element) {
    if (wanted.contains(element) && hash_add(seen, element, kTrue)) array_append(common, element);
  });
  return common;
}

Array* unite(Array* self, Args others) {
  Hash* seen = new_hash(std::min(self->size(), Array::kMaxEmbedded));
  Array* all = new_array(std::min(self->size(), Array::kMaxEmbedded));
  const auto add = [&](Value element) {
    if (hash_add(seen, element, kTrue)) array_append(all, element);
  };
  array_each(self, add);
  for (const Value other : others) array_each(to_ary(other), add);
  return all;
}

template <Array* (*Operation)(Array*, Value)>
Array* with_each(Array* self, Args others) {
  if (others.empty()) return array_dup(self);
  for (const Value other : others) self = Operation(self, other);
  return self;
}

bool intersects(Array* self, Value other) {
  const Membership wanted(to_ary(other));
  for (size_t index = 0; index < self->size(); ++index, poll()) {
    if (wanted.contains(array_at(self, index))) return true;
  }
  return false;
}

Value uniq_in_place(Array* self, Block block) {
  check_frozen(self);
  Hash* seen = new_hash();
  Array* unique = new_array();
  array_each(self, [&](Value element) {
    if (hash_add(seen, block ? block(element) : element, kTrue)) array_append(unique, element);
  });
  if (unique->size() == self->size()) return kNil;
  array_assign(self, unique->elements());
  return self;
}

}  // namespace

void define_array_set_operations() {
  def(cArray, "-", subtract);
  def(cArray, "&", intersect);
  def(cArray, "|", [](Array* self, Value other) { return unite(self, Args(&other, 1)); });
  def(cArray, "difference", with_each<subtract>);
  def(cArray, "intersection", with_each<intersect>);
  def(cArray, "union", unite);
  def(cArray, "intersect?", intersects);
  def(cArray, "uniq!", uniq_in_place);
}

}  // namespace rb
