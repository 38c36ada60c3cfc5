// Following the causes of an exception.
#pragma once

#include "corelib/object/model.h"

namespace rb {

// Whether `wanted` is `first`, or its cause at any remove. `first` may be nil. Threads that raise
// the same exceptions at once can close a circle, so a second link follows at half the speed.
inline bool leads_to(Value first, Value wanted) {
  Value follower = first;
  bool follower_moves = false;
  for (Value link = first; !link.is_nil(); follower_moves = !follower_moves) {
    if (link == wanted) return true;
    link = ivar_get(link, "cause"_sym);
    if (follower_moves && !follower.is_nil()) follower = ivar_get(follower, "cause"_sym);
    if (link == follower) break;
  }
  return false;
}

}  // namespace rb
