// Time, as the rest of corelib sees it.
#pragma once

#include "corelib/object/value.h"

namespace rb {

// A Time in the local zone.
Value time_new(int64_t epoch_seconds, int64_t nanoseconds);

}  // namespace rb
