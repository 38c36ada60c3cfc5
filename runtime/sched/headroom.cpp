#include "sched/headroom.h"

#include <algorithm>

#include "heddle/limits.h"
#include "platform/fatal.h"
#include "platform/saved_errno.h"
#include "sched/dispatch.h"

namespace heddle::sched {
namespace {

// Lows are counted in these, or a recursion would be reported frame by frame.
constexpr size_t kStep = 1 << 10;

}  // namespace

void report_low_headroom(Thread& self, uintptr_t depth) {
  const platform::SavedErrno saved;
  const size_t headroom = (depth - self.stack.limit()) / kStep * kStep;
  if (const auto callback = settings.on_low_headroom) {
    // Its own polls must find no new low, nor an overflow, nor switch threads.
    ++self.preemption_disabled;
    set_stack_limit(self, self.stack.limit() - context::kStackReserve / 2);
    callback(self.handle(), headroom);
    --self.preemption_disabled;
  } else {
    platform::warn("low stack headroom: thread %u has %zu KB left of %zu KB", self.index,
                   headroom >> 10,
                   (reinterpret_cast<uintptr_t>(self.stack.high) - self.stack.limit()) >> 10);
  }
  set_stack_limit(self, self.stack.limit() + headroom);
}

}  // namespace heddle::sched

using namespace heddle;
using namespace heddle::sched;

size_t hd_stack_headroom() {
  const uintptr_t limit = green_thread(__func__).stack.limit();
  return std::max(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)), limit) - limit;
}

void hd_set_stack_headroom(size_t minimum) {
  Thread& self = green_thread(__func__);
  // An overflow handler keeps its loan of the reserve.
  if (hd_stack_headroom() == 0) return;
  set_stack_limit(self, self.stack.limit() + std::min(minimum, context::kLargestStack));
}
