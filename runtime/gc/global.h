// The state of one part of the collector: all zero before the first start and after each stop.
#pragma once

#include <memory>

#include "platform/allocator.h"

namespace heddle::gc {

using platform::Vector;

template <typename T>
class Global : public platform::Immortal<T> {
 public:
  void reset() {
    std::destroy_at(&**this);
    std::construct_at(&**this);
  }
};

// Moves the elements of `from` to the end of `to`.
template <typename T>
void move_all(Vector<T>& from, Vector<T>& to) {
  to.insert(to.end(), from.begin(), from.end());
  from.clear();
}

}  // namespace heddle::gc
