// The methods that build an array from the elements: mapping, selecting and zipping.
#include "corelib/enumerable/internals.h"
#include "corelib/enumerable/traverse.h"
#include "corelib/hash/hash.h"

namespace rb {
namespace {

template <class Self>
Array* map(Self self, Block block) {
  Array* results = new_array(expected_size(self));
  if constexpr (std::is_same_v<Self, Value>) {
    if (spreads_pairs(self, block)) {
      hash_each(as<Hash>(self), [&](Value key, Value value) {
        array_append(results, block(key, value));
        return true;
      });
      return results;
    }
  }
  each_element(self, [&](Element element) { array_append(results, yield_spread(block, element)); });
  return results;
}

Array* flat_map(Value self, Block block) {
  Array* results = new_array();
  each_element(self, [&](Element element) {
    const Value mapped = yield_spread(block, element);
    if (Array* several = try_to_ary(mapped)) {
      array_each(several, [&](Value one) { array_append(results, one); });
    } else {
      array_append(results, mapped);
    }
  });
  return results;
}

Array* filter_map(Value self, Block block) {
  Array* results = new_array();
  each_element(self, [&](Element element) {
    const Value mapped = yield_spread(block, element);
    if (mapped.truthy()) array_append(results, mapped);
  });
  return results;
}

template <class Self, class Keeps>
Array* keep(Self self, const Keeps& keeps) {
  Array* kept = new_array();
  each_element(self, [&](Element element) {
    if (keeps(element)) array_append(kept, element);
  });
  return kept;
}

template <class Self, bool Wanted>
Array* select(Self self, Block block) {
  return keep(self,
              [&](Element element) { return yield_packed(block, element).truthy() == Wanted; });
}

template <class Self>
Array* drop_while(Self self, Block block) {
  bool keeping = false;
  return keep(self, [&](Element element) {
    keeping = keeping || !yield_packed(block, element).truthy();
    return keeping;
  });
}

Array* drop(Value self, int64_t count) {
  if (count < 0) raise(eArgumentError, "attempt to drop negative size");
  return keep(self, [&](Element) { return count-- <= 0; });
}

template <class Self>
Array* uniq(Self self, Block block) {
  Hash* seen = new_hash(std::min(expected_size(self), Array::kMaxEmbedded));
  return keep(self, [&](Element element) {
    return hash_add(seen, block ? yield_spread(block, element) : element.value, kTrue);
  });
}

template <bool Wanted>
Array* grep(Value self, Value pattern, Block block) {
  Array* results = new_array();
  each_element(self, [&](Element element) {
    if (case_equal(pattern, element) != Wanted) return;
    array_append(results, block ? yield_packed(block, element) : element.value);
  });
  return results;
}

Array* partition(Value self, Block block) {
  Array* accepted = new_array();
  Array* rejected = new_array();
  each_element(self, [&](Element element) {
    array_append(yield_packed(block, element).truthy() ? accepted : rejected, element);
  });
  return array_of(accepted, rejected);
}

// Array#zip knows how many elements it needs, so it can take them without a fiber.
Array* prefixes(Args sources, size_t count) {
  Array* columns = zip_sources(sources);
  for (size_t i = 0; i < columns->size(); ++i) {
    const Value column = array_at(columns, i);
    if (is<Array>(column)) {
      array_store(columns, i, array_slice(as<Array>(column), 0, count));
      continue;
    }
    Array* prefix = new_array(count);
    if (count > 0) {
      each_while(column, [&](Value element) {
        array_append(prefix, element);
        return prefix->size() < count;
      });
    }
    array_store(columns, i, prefix);
  }
  return columns;
}

Array* pair_up(Array* left, Array* right) {
  Array* rows = new_array(left->size());
  int64_t index = 0;
  array_each(left,
             [&](Value first) { array_append(rows, array_of(first, array_at(right, index++))); });
  return rows;
}

template <class Self>
Array* zip(Self self, Args others, Block block) {
  if constexpr (std::is_same_v<Self, Array*>) {
    if (!block && others.size() == 1 && is<Array>(others[0])) {
      return pair_up(self, as<Array>(others[0]));
    }
  }
  Zipper zipper(std::is_same_v<Self, Array*> ? prefixes(others, expected_size(self))
                                             : zip_sources(others));
  Array* rows = block ? nullptr : new_array(expected_size(self));
  const bool apart = block && std::is_same_v<Self, Array*> && proc_arity(block.proc) > 1;
  each_element(self, [&](Value element) {
    Array* row = zipper.next_row(element);
    if (!block) return array_append(rows, row);
    apart ? block.call(row->elements()) : block(row);
  });
  return rows;
}

template <class Self>
void define_shared(Class* owner) {
  def_iterator<receiver_size>(owner, {"map", "collect"}, map<Self>);
  def_iterator<receiver_size>(owner, {"select", "filter"}, select<Self, true>);
  def_iterator<receiver_size>(owner, "reject", select<Self, false>);
  def_iterator(owner, "drop_while", drop_while<Self>);
  def(owner, "compact",
      [](Self self) { return keep(self, [](Value element) { return !element.is_nil(); }); });
  def(owner, "uniq", uniq<Self>);
  def(owner, "zip", zip<Self>);
}

}  // namespace

Array* zip_sources(Args sources) {
  Array* checked = new_array(sources.size());
  for (const Value source : sources) {
    Array* array = try_to_ary(source);
    if (array == nullptr && !responds_to(source, "each"_sym)) {
      raise(eTypeError, "wrong argument type %s (must respond to :each)", class_name_of(source));
    }
    array_append(checked, array != nullptr ? array : source);
  }
  return checked;
}

Zipper::Zipper(Array* sources) : columns_(new_array(sources->size())) {
  array_each(sources, [&](Value source) {
    array_append(columns_, is<Array>(source) ? source : new_enumerator(source, "each"_sym));
  });
}

Array* Zipper::next_row(Value first) {
  Array* row = new_array(columns_->size() + 1);
  array_append(row, first);
  for (const Value column : columns_->elements()) {
    const Value next = is<Array>(column) ? array_at(as<Array>(column), index_)
                                         : enumerator_next_or_undef(as<Enumerator>(column));
    array_append(row, next.is_undef() ? kNil : next);
  }
  ++index_;
  return row;
}

void define_enumerable_filters() {
  define_shared<Value>(mEnumerable);
  define_shared<Array*>(cArray);
  def(mEnumerable, {"to_a", "entries"}, collect_elements);
  def_iterator<receiver_size>(mEnumerable, "find_all", select<Value, true>);
  def_iterator<receiver_size>(mEnumerable, {"flat_map", "collect_concat"}, flat_map);
  def_iterator<receiver_size>(mEnumerable, "filter_map", filter_map);
  def_iterator<receiver_size>(mEnumerable, "partition", partition);
  def(mEnumerable, "grep", grep<true>);
  def(mEnumerable, "grep_v", grep<false>);
  def(mEnumerable, "drop", drop);
}

}  // namespace rb
