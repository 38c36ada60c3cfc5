#include "diag/debugger.h"

#include <cstddef>

#include "sched/thread_table.h"
#include "sched/wait.h"

// Addresses, sizes and offsets, so that a debugger needs none of the runtime's debug information.
// Fields are only ever appended; any other change takes a new version.
struct DebugLayout {
  uint64_t version;  // 0 until the runtime has started.
  const void* record_count;
  const void* slabs;
  uint64_t slab_records;
  uint64_t record_size;
  // Offsets in a record.
  uint64_t life;
  uint64_t flags;
  uint64_t wait_state;
  uint64_t in_foreign_call;
  uint64_t waits_for;
  uint64_t wait_object;
  uint64_t stack_low;
  uint64_t stack_high;
  uint64_t frame;
  uint64_t extras;
  uint64_t name_in_extras;
};

extern "C" {
[[gnu::visibility("default")]] constinit DebugLayout hd_debug_layout{};
}

namespace heddle::diag {

using sched::Thread;

static_assert(static_cast<int>(Thread::Life::kLive) == 1 && sizeof(Thread::life) == 1 &&
                  Thread::kHost == 1 << 8 && sched::WaitState::kWaiting == 1,
              "heddle-gdb.py relies on these");

void describe_layout_to_debuggers() {
  const sched::TableAddresses table = sched::thread_table_addresses();
  hd_debug_layout = {.version = 1,
                     .record_count = table.record_count,
                     .slabs = table.slabs,
                     .slab_records = table.slab_records,
                     .record_size = sizeof(Thread),
                     .life = offsetof(Thread, life),
                     .flags = offsetof(Thread, flags),
                     .wait_state = offsetof(Thread, wait_state),
                     .in_foreign_call = offsetof(Thread, in_foreign_call),
                     .waits_for = offsetof(Thread, reason.what),
                     .wait_object = offsetof(Thread, reason.object),
                     .stack_low = offsetof(Thread, stack.low),
                     .stack_high = offsetof(Thread, stack.high),
                     .frame = offsetof(Thread, context) + context::Context::frame_offset(),
                     .extras = offsetof(Thread, extras),
                     .name_in_extras = offsetof(sched::ThreadExtras, name)};
}

}  // namespace heddle::diag
