// Set: the keys of a Hash that no Ruby code sees.
#pragma once

#include "corelib/hash/hash.h"

namespace rb {

struct Set : HeapObject {
  Hash* members;  // Never null, and never replaced. Its values are all true.
};

extern Class* cSet;

}  // namespace rb
