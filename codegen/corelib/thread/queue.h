// Queue and SizedQueue, for the rest of the library.
#pragma once

#include "corelib/object/value.h"
#include "heddle/sync.h"

namespace rb {

// Null if `value` is neither.
hd_channel* channel_of_queue(Value value);

}  // namespace rb
