#include "sched/exit_handlers.h"

#include "heddle/control.h"
#include "platform/allocator.h"
#include "sched/current.h"
#include "sched/thread_table.h"

namespace heddle::sched {

struct ExitHandler {
  void (*function)(void*);
  void* argument;
  ExitHandler* next;
};

namespace {

ExitHandler take_latest(ThreadExtras& extras) {
  const ExitHandler latest = *extras.exit_handlers;
  platform::destroy(std::exchange(extras.exit_handlers, latest.next));
  return latest;
}

}  // namespace

void run_exit_handlers(Thread& self) {
  if (!self.has(Thread::kHasExitHandlers)) return;
  // The interrupt that ended the thread may still be pending, and would fail every wait.
  const hd_interrupts mask = hd_interrupt_mask(~HD_INTERRUPT_SHUTDOWN);
  while (self.extras->exit_handlers != nullptr) {
    const ExitHandler handler = take_latest(*self.extras);
    handler.function(handler.argument);
  }
  hd_interrupt_mask(mask);
}

void forget_exit_handlers(Thread& thread) {
  while (thread.extras != nullptr && thread.extras->exit_handlers != nullptr) {
    take_latest(*thread.extras);
  }
}

}  // namespace heddle::sched

using namespace heddle;
using namespace heddle::sched;

hd_status hd_thread_at_exit(void (*handler)(void*), void* argument) {
  Thread& self = green_thread(__func__);
  if (handler == nullptr) return HD_INVALID;
  std::unique_lock held(self.lock);
  ThreadExtras* extras = extras_of(self);
  held.unlock();
  if (extras == nullptr) return HD_NO_MEMORY;
  auto* added =
      platform::create<ExitHandler>(ExitHandler{handler, argument, extras->exit_handlers});
  if (added == nullptr) return HD_NO_MEMORY;
  extras->exit_handlers = added;
  self.add_flags(Thread::kHasExitHandlers);
  return HD_OK;
}
