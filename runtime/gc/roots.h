// The roots that the program registers: ranges, callbacks and handles.
#pragma once

#include "gc/marker.h"

namespace heddle::gc {

// Which entries of a list a collection has to look at.
enum class Scope {
  kRecent,  // Those added since the last collection; the others refer only to old objects.
  kAll,
};

namespace roots {

// During a pause. The scope applies to handles; ranges and callbacks may change at any time.
void trace(Marker& marker, Scope scope);

void stop();

}  // namespace roots
}  // namespace heddle::gc
