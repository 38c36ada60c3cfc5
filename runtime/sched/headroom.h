// The stack headroom rule.
//
// A stack's poll limit starts the declared minimum above the point of overflow, and follows each
// new low down. So polls do the watching, and cost no more than without the rule.
#pragma once

#include "sched/settings.h"
#include "sched/thread.h"

namespace heddle::sched {

inline uintptr_t first_poll_limit(context::Stack stack) {
  return stack.limit() + settings.stack_headroom;
}

// For the running thread, which has got to `depth`: below its poll limit, but with no overflow.
void report_low_headroom(Thread& self, uintptr_t depth);

}  // namespace heddle::sched
