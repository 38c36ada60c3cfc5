// Starting and stopping: the one place that knows every layer of the runtime.
#include "heddle/runtime.h"

#include "diag/observation.h"
#include "gc/collector.h"
#include "heddle/stats.h"
#include "host/housekeeping.h"
#include "io/descriptor.h"
#include "io/signal.h"
#include "platform/clock.h"
#include "platform/signals.h"
#include "sched/carrier.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/exit_handlers.h"
#include "sched/foreign.h"
#include "sched/host_call.h"
#include "sched/lifecycle.h"
#include "sched/monitor.h"
#include "sched/priority/priority.h"
#include "sched/roots.h"
#include "sched/seeded.h"
#include "sched/spark_pool.h"
#include "sync/channel_buffer.h"

namespace heddle {
namespace {

using namespace sched;

enum class Phase : uint8_t { kStopped, kChanging, kStarted, kStartedByRun };

constinit std::atomic<Phase> phase{Phase::kStopped};
constinit std::atomic<const char*> start_error{""};

void explain_fault(const void* address) {
  const Thread* thread = running_thread();
  if (thread != nullptr && context::is_guard_of(thread->stack, address)) {
    platform::fatal("stack overflow in a green thread, in code that does not poll");
  }
  diag::save_trace_at_fault();
}

void free_scheduler() {
  policy = nullptr;
  forget_sparks();
  destroy_workers();
  forget_changed_threads();
  free_thread_table();
  context::unmap_stacks();
  reset_idle_counts(0);
  reset_deadlock_state();
}

hd_status fail_to_start(hd_status status, const char* why) {
  stop_virtual_world();
  start_error.store(why);
  phase.store(Phase::kStopped);
  return status;
}

hd_status start(const hd_options* options, Phase started) {
  if (Phase stopped = Phase::kStopped; !phase.compare_exchange_strong(stopped, Phase::kChanging)) {
    start_error.store("the runtime is started already");
    return HD_INVALID;
  }
  if (const char* complaint = load_settings(options)) return fail_to_start(HD_INVALID, complaint);
  platform::set_fatal_hook(settings.on_fatal_error);
  if (const char* complaint = priority::start()) return fail_to_start(HD_INVALID, complaint);
  start_virtual_world();
  if (!start_host_threads()) {
    free_scheduler();
    return fail_to_start(HD_NO_MEMORY, "no thread-specific key is free");
  }
  if (!resize_workers(settings.workers) || !start_seeded_scheduling() || !gc::start()) {
    free_scheduler();
    stop_host_threads();
    return fail_to_start(HD_NO_MEMORY, "out of memory while starting the runtime");
  }
  if (const char* complaint = diag::start_observing()) {
    gc::stop();
    free_scheduler();
    stop_host_threads();
    return fail_to_start(HD_INVALID, complaint);
  }
  if ((settings.flags & HD_NO_FAULT_HANDLER) == 0) platform::install_fault_handler(explain_fault);
  start_housekeeping();
  start_carriers();
  if (started == Phase::kStarted) admit_host_carriers();
  phase.store(started);
  return HD_OK;
}

// Interrupts every green thread but the caller, and waits for them. False if some outlast
// `deadline`.
bool end_other_threads(hd_time deadline) {
  workers.closing.store(true);
  Thread* self = running_thread();
  if (policy != nullptr) policy->begin_shutdown(self);
  const hd_interrupts mask = hd_interrupt_mask(HD_INTERRUPT_ALL);
  // A spawn that was under way as the door closed shows up in a later round.
  for (bool found = true; found;) {
    found = false;
    const auto for_each_other = [&](FunctionRef<void(hd_thread)> visit) {
      for_each_thread([&](Thread& thread) {
        if (&thread != self && !thread.has(Thread::kHost)) visit(thread.handle());
      });
    };
    for_each_other([&](hd_thread thread) {
      if (hd_interrupt(thread, HD_INTERRUPT_SHUTDOWN) == HD_OK) found = true;
    });
    bool late = false;
    for_each_other([&](hd_thread thread) {
      if (hd_await(thread, late ? HD_NO_WAIT : deadline) != HD_OK) late = true;
    });
    if (late) return false;
  }
  hd_interrupt_mask(mask);
  return true;
}

// Leaves no trace of them in the mutexes and conditions that outlive the runtime.
void drop_remaining_threads() {
  for_each_thread([](Thread& thread) {
    if (thread.stack && !thread.in_foreign_call.load()) thread.context.discard(thread.stack);
    withdraw(thread);
  });
  for_each_thread([](Thread& thread) { release_held_locks(thread); });
}

// After halt_carriers.
void tear_down(bool wait_for_foreign_calls) {
  // The monitor goes on breaking interruptible calls for as long as they are waited for.
  if (!wait_for_foreign_calls) stop_monitor();
  join_carriers(wait_for_foreign_calls);
  stop_monitor();
  stop_host_threads();
  io::stop_signals();
  reset_foreign_calls(true);
  reset_event_source();
  if (policy != nullptr) policy->stop();
  drop_remaining_threads();
  io::stop_descriptors();
  hd_before_exit();
  gc::stop();
  diag::stop_observing();
  sync::free_channel_storage();
  free_scheduler();
  platform::remove_fault_handler();
  platform::set_fatal_hook(nullptr);
  stop_virtual_world();
  phase.store(Phase::kStopped);
}

struct MainCall {
  hd_entry entry;
  void* argument;
  void* result;
};

void* run_main(void* erased) {
  auto& call = *static_cast<MainCall*>(erased);
  call.result = call.entry(call.argument);
  Thread& self = *running_thread();
  run_exit_handlers(self);
  if (self.has(Thread::kEndsProcess)) return nullptr;
  release_held_locks(self);
  end_other_threads(
      hd_after(static_cast<int64_t>(settings.shutdown_grace_us) * platform::kMicrosecond));
  halt_carriers();
  return nullptr;
}

}  // namespace
}  // namespace heddle

using namespace heddle;

hd_status hd_start(const hd_options* options) { return start(options, Phase::kStarted); }

const char* hd_start_error() { return start_error.load(); }

hd_status hd_run(const hd_options* options, hd_entry entry, void* argument, void** result) {
  if (const hd_status status = start(options, Phase::kStartedByRun); status != HD_OK) return status;
  MainCall call{entry, argument, nullptr};
  const hd_status status = serve_with_main_thread(run_main, &call);
  if (status != HD_OK) start_error.store("out of memory for the main thread");
  halt_carriers();
  tear_down(true);
  if (result != nullptr) *result = call.result;
  return status;
}

hd_status hd_shutdown(hd_time deadline, uint32_t flags) {
  if (current_carrier() != nullptr) {
    platform::fatal("hd_shutdown was called from a green thread or a foreign call");
  }
  if (Phase started = Phase::kStarted; !phase.compare_exchange_strong(started, Phase::kChanging)) {
    return HD_INVALID;
  }
  const bool all_ended = end_other_threads(deadline);
  halt_carriers();
  tear_down((flags & HD_SHUTDOWN_WAIT_FOREIGN) != 0);
  return all_ended ? HD_OK : HD_TIMED_OUT;
}

const char* hd_status_text(hd_status status) {
  switch (status) {
    case HD_OK: return "ok";
    case HD_TIMED_OUT: return "timed out";
    case HD_INTERRUPTED: return "interrupted";
    case HD_CLOSED: return "closed";
    case HD_DEADLOCK: return "deadlock";
    case HD_NO_MEMORY: return "out of memory";
    case HD_STALE: return "stale handle";
    case HD_INVALID: return "invalid call";
    case HD_SYSTEM_ERROR: return "system error";
    case HD_RELEASED: return "released by force";
  }
  return "unknown status";
}
