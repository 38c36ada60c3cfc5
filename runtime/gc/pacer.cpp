#include "gc/pacer.h"

#include <algorithm>

#include "gc/block_pool.h"
#include "gc/global.h"
#include "gc/large_objects.h"
#include "platform/sized_struct.h"
#include "sched/current.h"
#include "sched/settings.h"

namespace heddle::gc::pacer {
namespace {

// The nursery is what may be allocated between two collections. It is measured in units, and grows
// while a notable share of it survives: those objects may only need longer to die. If most of it
// survives, more room would just make the pauses longer, so it shrinks.
constexpr size_t kNurseryUnitPerWorker = 2 * kMiB;
constexpr size_t kMinNurseryUnit = 4 * kMiB;
constexpr size_t kUsualNurseryUnits = 2;
constexpr size_t kMaxNurseryUnits = 8;
constexpr size_t kNotableSurvivalDivisor = 64;
// It also grows with the roots that each collection has to scan, so that those stay a small cost.
constexpr size_t kNurseryPerRootByte = 4;

// A major cycle starts when the old generation has grown by this share of what was last alive...
constexpr size_t kGrowthPercent = 75;
constexpr size_t kMinGrowth = 8 * kMiB;
// ...or, so that old garbage is found at last, after allocating this many times that size.
constexpr size_t kMaxAllocationFactor = 64;

// During a cycle, collections come this many times as often, and each marks this many bytes for
// every byte that was allocated. That keeps their pauses about as long as the others.
constexpr size_t kMarkRate = 4;

// Under stress, major cycles may cost this much marking per allocation. Each takes a few pauses.
constexpr size_t kStressBytesPerAllocation = 64;
constexpr size_t kMinStressMinors = 8;
constexpr size_t kStressIncrements = 4;

using Counter = std::atomic<uint64_t>;

struct Pace {
  // Written between pauses.
  alignas(64) std::atomic<int64_t> young_bytes;
  std::atomic<int64_t> external_bytes;
  std::atomic<int64_t> old_external_bytes;  // The lowest since the last collection.
  Counter stress_allocations;

  alignas(64) std::atomic<bool> automatic;
  // Written only during pauses; atomic if a host thread may read it.
  Counter stress;
  Counter nursery;
  Counter old_bytes;
  Counter allocated_bytes;
  Counter minor_collections;
  Counter major_collections;
  Counter total_pause_ns;
  Counter longest_pause_ns;

  size_t nursery_units;
  bool major_in_progress;
  size_t retained_bytes;     // By the major cycle under way, or else the last.
  size_t promoted_in_cycle;  // These stay whether or not they are alive when it ends.
  size_t major_root_bytes;   // What the start of that cycle scanned.
  size_t allocated_since_major;
  size_t minors_since_major;
  // The lowest since the last major cycle, whose finalizers give some back after it.
  std::atomic<int64_t> retained_external_bytes;
};

constinit Global<Pace> pace;

size_t at_least_zero(const std::atomic<int64_t>& bytes) {
  return std::max<int64_t>(bytes.load(std::memory_order_relaxed), 0);
}

void lower_to(std::atomic<int64_t>& lowest, int64_t value) {
  int64_t seen = lowest.load(std::memory_order_relaxed);
  while (value < seen && !lowest.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

size_t young_pressure() {
  const size_t external = at_least_zero(pace->external_bytes);
  return at_least_zero(pace->young_bytes) + external -
         std::min(external, at_least_zero(pace->old_external_bytes));
}

size_t nursery_unit() {
  return std::max<size_t>(kMinNurseryUnit, kNurseryUnitPerWorker * sched::settings.workers);
}

size_t full_nursery(size_t root_bytes) {
  const size_t size =
      std::max(pace->nursery_units * nursery_unit(), kNurseryPerRootByte * root_bytes);
  const size_t limit = sched::settings.heap_max;
  return limit != 0 ? std::min(size, limit / 4) : size;
}

void adapt_nursery(size_t allocated, size_t promoted) {
  if (allocated < pace->nursery / 2) return;  // Too small a sample.
  size_t& units = pace->nursery_units;
  const size_t notable = allocated / kNotableSurvivalDivisor;
  if (promoted > allocated / 4 * 3) {
    units = (units + 1) / 2;
  } else if (promoted > notable || units < kUsualNurseryUnits) {
    units = std::min(units + 1, kMaxNurseryUnits);
  } else if (promoted < notable / 4 && units > kUsualNurseryUnits) {
    --units;
  }
}

size_t last_live_bytes() {
  return pace->retained_bytes + at_least_zero(pace->retained_external_bytes);
}

size_t allowed_growth() {
  return std::max(kMinGrowth, (last_live_bytes() + pace->major_root_bytes) / 100 * kGrowthPercent);
}

bool major_due() {
  const size_t threshold = last_live_bytes() + allowed_growth();
  return pace->old_bytes + at_least_zero(pace->old_external_bytes) >= threshold ||
         pace->allocated_since_major >= kMaxAllocationFactor * threshold;
}

void record_major_progress(const Outcome& outcome) {
  if (outcome.started_major) {
    pace->major_in_progress = true;
    pace->retained_bytes = 0;
    pace->promoted_in_cycle = 0;
    pace->major_root_bytes = outcome.root_bytes;
  }
  pace->retained_bytes += outcome.retained_bytes;
  pace->promoted_in_cycle += outcome.promoted_bytes;
  if (outcome.finished_major) {
    pace->major_in_progress = false;
    pace->old_bytes = pace->retained_bytes + pace->promoted_in_cycle;
    pace->retained_external_bytes = pace->external_bytes.load();
    pace->allocated_since_major = 0;
    pace->minors_since_major = 0;
  }
}

}  // namespace

void start() {
  pace->automatic = true;
  pace->stress = sched::settings.gc_stress;
  pace->nursery_units = kUsualNurseryUnits;
  pace->nursery = full_nursery(0);
}

void stop() { pace.reset(); }

void add_allocated(int64_t bytes) { pace->young_bytes.fetch_add(bytes, std::memory_order_relaxed); }

void add_external(int64_t bytes) {
  const int64_t total = pace->external_bytes.fetch_add(bytes, std::memory_order_relaxed) + bytes;
  lower_to(pace->old_external_bytes, total);
  lower_to(pace->retained_external_bytes, total);
}

bool collection_due() { return young_pressure() >= pace->nursery && pace->automatic; }

bool within_limit(size_t bytes) {
  size_t limit = sched::settings.heap_max;
  if (limit == 0) return true;
  if (sched::running_thread()->has(sched::Thread::kMayExceedHeapLimit)) limit += heap_grace();
  const size_t used = block_pool::bytes_in_use() + large_objects::bytes_in_use() +
                      at_least_zero(pace->external_bytes);
  return used <= limit && bytes <= limit - used;
}

size_t heap_grace() { return std::min<size_t>(sched::settings.heap_max / 8, kMiB); }

bool is_automatic() { return pace->automatic; }

bool set_automatic(bool automatic) { return pace->automatic.exchange(automatic); }

uint64_t stress() { return pace->stress; }

uint64_t set_stress(uint64_t interval) {
  pace->stress_allocations = 0;
  return pace->stress.exchange(interval);
}

bool stress_collection_due() {
  const uint64_t interval = pace->stress;
  return interval != 0 && ++pace->stress_allocations % interval == 0 && pace->automatic;
}

bool major_in_progress() { return pace->major_in_progress; }

Plan plan_collection() {
  if (pace->major_in_progress) return {Plan::Major::kIncrement, kMarkRate * young_pressure()};
  if (!major_due()) return {};
  // This pause also has a whole nursery to collect, but a small heap still takes no second one.
  return {Plan::Major::kIncrement, nursery_unit() / 2};
}

Plan plan_stress_collection() {
  const size_t cost = pace->old_bytes + pace->major_root_bytes;
  const bool affordable = pace->minors_since_major >= kMinStressMinors &&
                          pace->minors_since_major * stress() >= cost / kStressBytesPerAllocation;
  if (!pace->major_in_progress && !affordable && !major_due()) return {};
  return {Plan::Major::kIncrement, pace->old_bytes / kStressIncrements + 1};
}

void record(const Outcome& outcome) {
  const size_t allocated = at_least_zero(pace->young_bytes);
  pace->young_bytes = 0;
  pace->allocated_bytes += allocated;
  pace->allocated_since_major += allocated;
  pace->old_external_bytes = pace->external_bytes.load();
  pace->old_bytes += outcome.promoted_bytes;
  ++pace->minors_since_major;
  ++(outcome.finished_major ? pace->major_collections : pace->minor_collections);
  if (outcome.started_major || pace->major_in_progress) {
    record_major_progress(outcome);
  } else {
    adapt_nursery(allocated, outcome.promoted_bytes);
  }

  const size_t nursery = full_nursery(outcome.started_major ? 0 : outcome.root_bytes);
  pace->nursery = pace->major_in_progress ? nursery / kMarkRate : nursery;
}

void record_pause(hd_time duration) {
  pace->total_pause_ns += duration;
  pace->longest_pause_ns = std::max<uint64_t>(pace->longest_pause_ns, duration);
}

size_t headroom() { return pace->nursery + allowed_growth() + pace->retained_bytes / kMarkRate; }

}  // namespace heddle::gc::pacer

void hd_gc_get_stats(hd_gc_stats* stats) {
  using namespace heddle::gc;
  using pacer::pace;
  const hd_gc_stats current = {
      .minor_collections = pace->minor_collections,
      .major_collections = pace->major_collections,
      .allocated_bytes = pace->allocated_bytes + pacer::at_least_zero(pace->young_bytes),
      .live_bytes = pace->old_bytes,
      .committed_bytes = block_pool::bytes_committed() + large_objects::bytes_in_use(),
      .external_bytes = pacer::at_least_zero(pace->external_bytes),
      .total_pause_ns = pace->total_pause_ns,
      .longest_pause_ns = pace->longest_pause_ns,
  };
  heddle::platform::write_sized(*stats, current);
}

bool hd_gc_set_automatic(bool automatic) { return heddle::gc::pacer::set_automatic(automatic); }
