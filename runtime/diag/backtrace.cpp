#include "diag/backtrace.h"

#include "fiber/fiber.h"
#include "heddle/diag.h"
#include "platform/saved_errno.h"
#include "sched/current.h"
#include "sched/thread_table.h"
#include "sched/world.h"

#ifdef HEDDLE_USE_LIBUNWIND
#define UNW_LOCAL_ONLY
#include <libunwind.h>
#endif

namespace heddle::diag {
namespace {

// What a frame pointer points at, on x86-64 and AArch64 alike.
struct FrameRecord {
  const FrameRecord* caller;
  void* return_address;
};

bool lies_on(const FrameRecord* record, context::Stack stack) {
  const auto* address = reinterpret_cast<const char*>(record);
  return address >= stack.low && address + sizeof *record <= stack.high &&
         reinterpret_cast<uintptr_t>(record) % alignof(FrameRecord) == 0;
}

size_t follow_records(const FrameRecord* record, context::Stack stack, void** frames,
                      size_t capacity) {
  size_t count = 0;
  while (count < capacity && lies_on(record, stack)) {
    // AArch64's pointer authentication keeps a signature in the bits above the address.
    constexpr uintptr_t kAddressBits = (uintptr_t{1} << 48) - 1;
    frames[count++] =
        reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(record->return_address) & kAddressBits);
    record = record->caller > record ? record->caller : nullptr;
  }
  return count;
}

#if defined(HEDDLE_USE_LIBUNWIND) && defined(__x86_64__)

// libunwind follows unwind tables, and frame pointers through code that has none registered.
size_t walk(const FrameRecord* record, context::Stack stack, void** frames, size_t capacity) {
  if (!lies_on(record, stack)) return 0;
  const platform::SavedErrno saved;  // libunwind probes addresses with system calls.
  unw_context_t registers{};
  registers.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(record->return_address);
  registers.uc_mcontext.gregs[REG_RBP] = reinterpret_cast<greg_t>(record->caller);
  registers.uc_mcontext.gregs[REG_RSP] = reinterpret_cast<greg_t>(record + 1);
  unw_cursor_t cursor;
  if (unw_init_local(&cursor, &registers) != 0) return 0;
  size_t count = 0;
  for (unw_word_t address = 0;
       count < capacity && unw_get_reg(&cursor, UNW_REG_IP, &address) == 0 && address != 0;) {
    frames[count++] = reinterpret_cast<void*>(address);
    if (unw_step(&cursor) <= 0) break;
  }
  return count;
}

bool look_up(const void* address, std::span<char> name) {
  unw_context_t registers{};
  registers.uc_mcontext.gregs[REG_RIP] = reinterpret_cast<greg_t>(address);
  unw_cursor_t cursor;
  unw_word_t offset = 0;
  return unw_init_local(&cursor, &registers) == 0 &&
         unw_get_proc_name(&cursor, name.data(), name.size(), &offset) == 0;
}

#else

bool look_up(const void* /*address*/, std::span<char> /*name*/) { return false; }

size_t walk(const FrameRecord* record, context::Stack stack, void** frames, size_t capacity) {
  return follow_records(record, stack, frames, capacity);
}

#endif

size_t walk(const context::Context& suspended, context::Stack stack, void** frames,
            size_t capacity) {
  return walk(static_cast<const FrameRecord*>(suspended.frame()), stack, frames, capacity);
}

}  // namespace

size_t walk_thread(const sched::Thread& thread, std::span<void*> frames) {
  return walk(thread.context, thread.stack, frames.data(), frames.size());
}

size_t follow_frame_pointers(const sched::Thread& thread, std::span<void*> frames) {
  return follow_records(static_cast<const FrameRecord*>(thread.context.frame()), thread.stack,
                        frames.data(), frames.size());
}

bool find_symbol(const void* address, std::span<char> name) { return look_up(address, name); }

}  // namespace heddle::diag

using namespace heddle;

size_t hd_backtrace(hd_thread thread, void** frames, size_t capacity) {
  const sched::Thread& self = sched::green_thread(__func__);
  if (thread == self.handle()) {
    const auto* record = static_cast<const diag::FrameRecord*>(__builtin_frame_address(0));
    const size_t count = diag::walk(record, self.stack, frames, capacity);
    asm volatile("" ::: "memory");  // A tail call would give up the frame that the walk starts at.
    return count;
  }
  size_t count = 0;
  sched::pause([&] {
    const sched::LockedThread target(thread);
    if (target) count = diag::walk_thread(*target, {frames, capacity});
  });
  return count;
}

size_t hd_fiber_backtrace(const hd_fiber* fiber, void** frames, size_t capacity) {
  size_t count = 0;
  const auto walk_if_suspended = [&] {
    if (fiber->state != hd_fiber::State::kSuspended) return;
    count = diag::walk(fiber->backing->context, fiber->backing->stack, frames, capacity);
  };
  if (fiber->thread == sched::green_thread(__func__).handle()) {
    walk_if_suspended();
  } else {
    sched::pause(walk_if_suspended);
  }
  return count;
}
