// The methods that look for elements or count them, and may stop early.
#include "corelib/array/storage.h"
#include "corelib/enumerable/order.h"
#include "corelib/enumerable/traverse.h"

namespace rb {
namespace {

// What `all?` and its kin ask of an element: that it matches the pattern, that the block accepts
// it, or that it is true.
class Criterion {
 public:
  Criterion(Optional pattern, Block block) : pattern_(pattern), block_(block) {
    if (pattern.given() && block) warn("given block not used");
  }

  bool holds_for(Element element) const {
    if (pattern_.given()) return case_equal(*pattern_, element);
    return (block_ ? yield_spread(block_, element) : element.value).truthy();
  }

 private:
  Optional pattern_;
  Block block_;
};

// Counts the elements for which the criterion is `outcome`, as far as `limit`.
template <class Self>
int count_up_to(int limit, Self self, const Criterion& criterion, bool outcome) {
  int found = 0;
  each_while(self, [&](Element element) {
    return criterion.holds_for(element) != outcome || ++found < limit;
  });
  return found;
}

template <class Self>
int64_t count(Self self, Optional wanted, Block block) {
  int64_t total = 0;
  if (wanted.given()) {
    if (block) warn("given block not used");
    each_element(self, [&](Value element) { total += same_value(element, *wanted) ? 1 : 0; });
  } else if (block) {
    each_element(self, [&](Element element) { total += yield_spread(block, element).truthy(); });
  } else if constexpr (std::is_same_v<Self, Array*>) {
    total = self->size();
  } else {
    each_element(self, [&](Element) { ++total; });
  }
  return total;
}

template <class Self>
Value find(Self self, Optional if_none, Block block) {
  const bool apart = spreads_pairs(self, block);
  Value found = kUndef;
  each_while(self, [&](Element element) {
    if (apart) element.count = 2;
    if (yield_packed(block, element).truthy()) found = element;
    return found.is_undef();
  });
  if (!found.is_undef()) return found;
  return if_none.present() ? send(*if_none, "call"_sym) : kNil;
}

template <class Self, class Matches>
Value index_where(Self self, const Matches& matches) {
  int64_t index = 0;
  Value found;
  each_while(self, [&](Element element) {
    if (matches(element)) found = fixnum(index);
    ++index;
    return found.is_nil();
  });
  return found;
}

template <class Self>
Value index_of(Self self, Value wanted) {
  if constexpr (std::is_same_v<Self, Array*>) {
    if (wanted.is_fixnum() && operators_are_builtin()) {
      const auto differs = [&](int64_t number) { return fixnum(number) != wanted; };
      const size_t index = scan_fixnums(self, differs);
      const Value element = array_read(self, index);
      if (element == wanted) return fixnum(static_cast<int64_t>(index));
      if (element.is_undef()) return kNil;
    }
  }
  return index_where(self, [&](Value element) { return same_value(element, wanted); });
}

template <class Self, SymbolLiteral Name>
Value find_index(Self self, Optional wanted, Block block) {
  if (wanted.given()) {
    if (block) warn("given block not used");
    return index_of(self, *wanted);
  }
  if (!block) return enumerator_for(self, intern(Name.text));
  return index_where(self, [&](Element element) { return yield_spread(block, element).truthy(); });
}

Array* take(Value self, int64_t count) {
  if (count < 0) raise(eArgumentError, "attempt to take negative size");
  Array* taken = new_array();
  if (count == 0) return taken;
  each_while(self, [&](Value element) {
    array_append(taken, element);
    return --count > 0;
  });
  return taken;
}

Value first(Value self, Optional count) {
  if (count.given()) return take(self, to_int64(*count));
  Value found;
  each_while(self, [&](Value element) {
    found = element;
    return false;
  });
  return found;
}

template <class Self>
Array* take_while(Self self, Block block) {
  Array* taken = new_array();
  each_while(self, [&](Element element) {
    if (!yield_spread(block, element).truthy()) return false;
    array_append(taken, element);
    return true;
  });
  return taken;
}

template <class Self>
void define_shared(Class* owner) {
  def(owner, "all?", [](Self self, Optional pattern, Block block) {
    return count_up_to(1, self, {pattern, block}, false) == 0;
  });
  def(owner, "any?", [](Self self, Optional pattern, Block block) {
    return count_up_to(1, self, {pattern, block}, true) == 1;
  });
  def(owner, "none?", [](Self self, Optional pattern, Block block) {
    return count_up_to(1, self, {pattern, block}, true) == 0;
  });
  def(owner, "one?", [](Self self, Optional pattern, Block block) {
    return count_up_to(2, self, {pattern, block}, true) == 1;
  });
  def(owner, "count", count<Self>);
  def(owner, "find_index", find_index<Self, "find_index">);
  def_iterator(owner, {"find", "detect"}, find<Self>);
  def_iterator(owner, "take_while", take_while<Self>);
}

}  // namespace

void define_enumerable_searches() {
  define_shared<Value>(mEnumerable);
  define_shared<Array*>(cArray);
  def(cArray, "index", find_index<Array*, "index">);
  def(mEnumerable, {"include?", "member?"},
      [](Value self, Value wanted) { return !index_of(self, wanted).is_nil(); });
  def(mEnumerable, "first", first);
  def(mEnumerable, "take", take);
}

}  // namespace rb
