// Sorting and selection. Each works on arrays that no Ruby code has seen, and stays within them
// whatever the comparison answers.
//
// Ruby leaves the order of equal elements open, but programs show it, so each algorithm here is
// chosen to leave them as `ruby` does.
#pragma once

#include "corelib/array/array.h"

namespace rb {

// A sorted copy, by the block or else by `<=>`. It is stable.
Array* sorted(Array* elements, Block block);

// The elements in the order of the keys at the same indices.
Array* sorted_by_keys(Array* elements, Array* keys);

// Keeps the `count` least or greatest of the elements that it is offered, in O(count) space.
class Selection {
 public:
  // `direction` is 1 for the least and -1 for the greatest. A block compares the keys.
  Selection(size_t count, int direction, Block block);

  void offer(Value key, Value element);
  // The most extreme first.
  Array* finish();

 private:
  int order(Value left, Value right) const;
  void swap(size_t left, size_t right);
  void discard_excess();

  size_t count_;
  int direction_;
  Block block_;
  Array* keys_;
  Array* elements_;
  Value cutoff_ = kUndef;  // No key from this one on can be among the chosen.
};

}  // namespace rb
