#include "host/housekeeping.h"

#include <algorithm>
#include <memory>

#include "gc/block_pool.h"
#include "gc/collection.h"
#include "gc/pacer.h"
#include "gc/sweeper.h"
#include "platform/footprint.h"
#include "sched/dispatch.h"
#include "sched/monitor.h"

namespace heddle {
namespace {

constexpr size_t kLeastChange = 16 * gc::kMiB;
constexpr size_t kChangeDivisor = 4;

// Quiet is this many of the monitor's rounds in a row, each with idle workers and little allocated.
constexpr unsigned kQuietRounds = 2;
constexpr size_t kQuietAllocation = 1 * gc::kMiB;

struct Housekeeping {
  std::atomic<size_t> settled_size;  // At the start, or after the last tidying.

  // The monitor's.
  uint64_t allocated_bytes;
  unsigned quiet_rounds;
  hd_thread tidier;
};
constinit Housekeeping housekeeping{};

// In steps, so that whatever ends the quiet does not meet a long pause.
void collect_everything() {
  // A cycle under way has marked objects that may have died since, so it does not count.
  for (int cycles = gc::pacer::major_in_progress() ? 2 : 1; cycles > 0;) {
    if (hd_interrupt_pending() != 0) return;
    gc::collection::collect(gc::collection::Cause::kQuiet);
    if (!gc::pacer::major_in_progress()) --cycles;
    hd_yield();
  }
}

void* tidy(void* /*unused*/) {
  if (gc::pacer::is_automatic()) collect_everything();
  gc::sweeper::finish();
  gc::block_pool::trim(0);
  sched::pause([] {
    for (sched::Worker& worker : sched::all_workers()) worker.stacks.empty_into_pool();
  });
  sched::discard_free_records();
  platform::trim_allocator();
  housekeeping.settled_size.store(platform::resident_bytes());
  return nullptr;
}

// A fall counts too: it shows that a peak has ended, of which some is left.
bool size_has_changed() {
  const auto [low, high] =
      std::minmax({housekeeping.settled_size.load(), platform::resident_bytes()});
  return high - low >= std::max(kLeastChange, low / kChangeDivisor);
}

bool mind_memory(bool idle) {
  hd_gc_stats stats = {.size = sizeof stats};
  hd_gc_get_stats(&stats);
  const uint64_t before = std::exchange(housekeeping.allocated_bytes, stats.allocated_bytes);
  const bool quiet = idle && stats.allocated_bytes <= before + kQuietAllocation;
  housekeeping.quiet_rounds = quiet ? housekeeping.quiet_rounds + 1 : 0;
  // A policy's order of threads must not depend on the clock.
  if (!idle || sched::policy != nullptr || !size_has_changed()) return false;
  if (housekeeping.quiet_rounds < kQuietRounds) return true;
  if (hd_thread_get_state(housekeeping.tidier) == HD_THREAD_ENDED) {
    const hd_thread_options options = {.size = sizeof options,
                                       .stack_size = 256 * gc::kKiB,
                                       .flags = HD_THREAD_DETACHED | HD_THREAD_SERVICE};
    housekeeping.settled_size.store(platform::resident_bytes());  // In case it never runs.
    hd_spawn(&options, tidy, nullptr, &housekeeping.tidier);
  }
  return false;
}

}  // namespace

void start_housekeeping() {
  platform::forget_growth();
  std::construct_at(&housekeeping);
  housekeeping.settled_size.store(platform::resident_bytes());
  sched::set_memory_errand(mind_memory);
}

}  // namespace heddle
