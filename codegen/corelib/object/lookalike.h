// Records whose first word may be a class, as that of an object is. They have a type of their own,
// so that the census does not count them as instances.
#pragma once

#include "corelib/object/heap.h"

namespace rb {

// Traced as traced_type is.
extern hd_type lookalike_type;

template <class T>
T* allocate_lookalike(size_t count = 1) {
  return static_cast<T*>(hd_alloc_inline(&lookalike_type, count * sizeof(T)));
}

}  // namespace rb
