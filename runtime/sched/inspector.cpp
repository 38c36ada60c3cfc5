#include "sched/inspector.h"

#include <algorithm>
#include <cstring>

#include "heddle/gc.h"
#include "platform/clock.h"
#include "sched/deadlock.h"
#include "sched/search.h"
#include "sched/stuck.h"
#include "sched/worker.h"

namespace heddle::sched {
namespace {

// A program that is idle for moments at a time spends at most a twentieth of it being inspected.
constexpr hd_time kShortestIdleGap = 10 * platform::kMillisecond;
constexpr hd_time kGapPerCost = 20;

constinit std::atomic<hd_time> next_idle_inspection{0};
constinit std::atomic<uint32_t> inspected_switches{0};

enum class Total : uint8_t { kNone, kInspecting, kInspected };
constinit std::atomic<Total> total{Total::kNone};

bool has_run_since_inspection() {
  return reports_unreachable_threads() && total_switches() != inspected_switches.load();
}

bool summon_idle_inspector() {
  inspected_switches.store(total_switches() + 1);  // The switch to the inspector is no news.
  return summon_inspector([] {
    const hd_time start = platform::now();
    hd_gc_collect(HD_COLLECT_MAJOR);
    const hd_time end = platform::now();
    next_idle_inspection.store(end + std::max(kShortestIdleGap, kGapPerCost * (end - start)));
  });
}

void inspect_total_deadlock() {
  const uint64_t found_before = hd_deadlock_count();
  hd_gc_collect(HD_COLLECT_MAJOR);
  total.store(hd_deadlock_count() == found_before ? Total::kInspected : Total::kNone);
}

[[gnu::noinline]] void clear_stack_below() {
  char frame[4096];
  explicit_bzero(frame, sizeof frame);
}

}  // namespace

bool summon_inspector(void (*errand)()) {
  const hd_thread_options options = {.size = sizeof options, .flags = HD_THREAD_SERVICE};
  const hd_entry entry = [](void* erased) -> void* {
    hd_deadlock_clear_stack();
    reinterpret_cast<void (*)()>(erased)();
    return nullptr;
  };
  return hd_spawn(&options, entry, reinterpret_cast<void*>(errand), nullptr) == HD_OK;
}

hd_time inspect_idle_program(hd_time now) {
  if (!has_run_since_inspection()) return HD_FOREVER;
  if (const hd_time due = next_idle_inspection.load(); now < due) return due;
  next_idle_inspection.store(now + kShortestIdleGap);
  summon_idle_inspector();
  return HD_FOREVER;
}

bool inspect_before_time_passes() {
  // With no token but the caller's, what comes is a total deadlock.
  return has_run_since_inspection() && wake_token_count() > 1 && summon_idle_inspector();
}

bool defer_total_deadlock() {
  if (!raises_in_stuck_threads()) return false;
  Total seen = Total::kNone;
  if (total.compare_exchange_strong(seen, Total::kInspecting)) {
    if (summon_inspector(inspect_total_deadlock)) return true;
  } else if (seen == Total::kInspecting) {
    return true;
  }
  total.store(Total::kNone);
  return false;
}

void forget_inspectors() {
  next_idle_inspection.store(0);
  inspected_switches.store(0);
  total.store(Total::kNone);
}

}  // namespace heddle::sched

void hd_deadlock_clear_stack() {
  if (heddle::sched::reports_unreachable_threads()) heddle::sched::clear_stack_below();
}
