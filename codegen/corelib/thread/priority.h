// What strict priorities mean to Ruby's threads.
#pragma once

#include "corelib/thread/thread.h"
#include "heddle/priority.h"

namespace rb {

// Thread#priority runs from minus this to this, and 0 is HD_LEVEL_DEFAULT.
inline constexpr int64_t kHighestPriority = 3;

inline constinit bool has_strict_priorities = false;

// For a method that may have woken a more urgent thread, which then runs before the method returns.
// Where the compiler puts the next poll is no business of a program's order. It raises nothing.
inline void give_way() {
  if (has_strict_priorities) [[unlikely]]
    hd_priority_poll();
}

}  // namespace rb
