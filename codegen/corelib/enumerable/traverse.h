// How Enumerable's algorithms walk their receiver.
//
// An algorithm is a template over the type of `self`. With Value it is Enumerable's method, and
// goes through `each`, or straight to the elements where `each` is built in. With Array* it is
// Array's own method, which never calls `each`, and compiles to a plain loop.
#pragma once

#include "corelib/array/storage.h"
#include "corelib/enumerable/enumerator.h"
#include "corelib/object/control.h"

namespace rb {

// What `each` yielded at once. Several values are packed in an Array, and none is nil.
struct Element {
  Value value;
  size_t count = 1;

  static Element from(Args yielded) {
    if (yielded.size() == 1) return {yielded[0]};
    return {yielded.empty() ? nullptr : array_from(yielded), yielded.size()};
  }
  operator Value() const { return value; }
};

// Gives the block the values as they were yielded, as `map` does.
inline Value yield_spread(Block block, Element element) {
  if (element.count == 1) return block(element.value);
  return block.call(element.count == 0 ? Args() : as<Array>(element.value)->elements());
}

// Gives the block one value, as `select` does, unless it is a lambda that needs them apart.
inline Value yield_packed(Block block, Element element) {
  if (element.count != 1 && block && block.proc->is_lambda) {
    const int arity = proc_arity(block.proc);
    const int required = arity < 0 ? -arity - 1 : arity;
    if (required != 1) return yield_spread(block, element);
  }
  return block(element.value);
}

// Visits what `source.each(*args)` yields, until `visit` returns false.
void traverse(Value source, FunctionRef<bool(Element)> visit, Args args = {});

template <class Visit>
void each_while(Value source, const Visit& visit) {
  traverse(source, [&](Element element) -> bool { return visit(element); });
}

template <class Visit>
void each_while(Array* source, const Visit& visit) {
  for (size_t index = 0;; ++index, poll()) {
    const Value element = array_read(source, index);
    if (element.is_undef() || !visit(Element{element})) return;
  }
}

template <class Source, class Visit>
void each_element(Source source, const Visit& visit) {
  each_while(source, [&](Element element) {
    visit(element);
    return true;
  });
}

// Whether `source` is a Hash and the block takes a key and a value. `map` and `find` then pass them
// apart, even to a lambda or a method.
bool spreads_pairs(Value source, Block block);

// A new array of the elements.
Array* collect_elements(Value source, Args args = {});

// How many elements to make room for; 0 if that is not known cheaply.
size_t expected_size(Value source);
inline size_t expected_size(Array* source) { return source->size(); }

// The size of the enumerator that `cycle` returns.
Value cycle_size(Value receiver, Args args);

// The groups of methods. Each defines Enumerable's, and those of Array's that work alike.
void define_enumerable_searches();
void define_enumerable_filters();
void define_enumerable_folds();
void define_enumerable_extremes();
void define_enumerable_groups();
void define_enumerable_iterators();

}  // namespace rb
