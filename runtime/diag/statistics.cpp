#include "diag/statistics.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>

#include "platform/sized_struct.h"
#include "sched/worker.h"

namespace heddle::diag::statistics {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

class alignas(64) Histogram {
 public:
  void record(uint64_t duration) {
    const size_t bucket = std::min<size_t>(std::bit_width(duration), HD_HISTOGRAM_BUCKETS - 1);
    buckets_[bucket].fetch_add(1, kRelaxed);
    total_.fetch_add(duration, kRelaxed);
    uint64_t longest = longest_.load(kRelaxed);
    while (longest < duration && !longest_.compare_exchange_weak(longest, duration, kRelaxed)) {
    }
  }

  void add_to(hd_histogram& sum) const {
    for (size_t i = 0; i < HD_HISTOGRAM_BUCKETS; ++i) {
      const uint64_t count = buckets_[i].load(kRelaxed);
      sum.buckets[i] += count;
      sum.count += count;
    }
    sum.total_ns += total_.load(kRelaxed);
    sum.longest_ns = std::max(sum.longest_ns, longest_.load(kRelaxed));
  }

 private:
  std::atomic<uint64_t> total_{0};
  std::atomic<uint64_t> longest_{0};
  std::atomic<uint64_t> buckets_[HD_HISTOGRAM_BUCKETS] = {};
};

struct Row {
  hd_histogram hd_stats::* field;
  const char* title;
};

// In the order of Measure.
constexpr Row kRows[] = {{&hd_stats::pauses, "pauses"},
                         {&hd_stats::time_to_safepoint, "time to safepoint"},
                         {&hd_stats::run_queue_delay, "run-queue delay"},
                         {&hd_stats::lock_waits, "lock waits"}};

constexpr size_t kShards = 16;

struct Tally {
  Histogram histograms[std::size(kRows)][kShards];
};
constinit Tally tally;

void count_scheduling(hd_stats& stats) {
  for (const sched::Worker& worker : sched::all_workers()) {
    stats.switches += worker.switches.total();
    stats.preemptions += worker.preemptions.total();
    stats.steals += worker.steals.total();
  }
}

hd_stats gather() {
  hd_gc_stats heap = {.size = sizeof heap};
  hd_gc_get_stats(&heap);
  hd_stats stats = {.size = sizeof stats,
                    .minor_collections = heap.minor_collections,
                    .major_collections = heap.major_collections,
                    .allocated_bytes = heap.allocated_bytes,
                    .live_bytes = heap.live_bytes,
                    .committed_bytes = heap.committed_bytes,
                    .external_bytes = heap.external_bytes};
  count_scheduling(stats);
  for (size_t row = 0; row < std::size(kRows); ++row) {
    for (const Histogram& shard : tally.histograms[row]) shard.add_to(stats.*kRows[row].field);
  }
  return stats;
}

// A quantity in the largest unit that leaves it at least 1.
struct Scaled {
  Scaled(uint64_t amount, double step, std::initializer_list<const char*> units) {
    auto value = static_cast<double>(amount);
    const char* const* unit = units.begin();
    for (; value >= step && unit + 1 != units.end(); ++unit) value /= step;
    std::snprintf(text, sizeof text, "%.*f %s", unit == units.begin() ? 0 : 1, value, *unit);
  }

  char text[24];
};

Scaled duration(uint64_t nanoseconds) { return {nanoseconds, 1000, {"ns", "us", "ms", "s"}}; }
Scaled memory(uint64_t bytes) { return {bytes, 1024, {"B", "KB", "MB", "GB", "TB"}}; }

class Summary {
 public:
  explicit Summary(const hd_stats& stats) {
    add("heddle: statistics of process %d\n", getpid());
    add("  switches           %" PRIu64 "\n", stats.switches);
    add("  preemptions        %" PRIu64 "\n", stats.preemptions);
    add("  steals             %" PRIu64 "\n", stats.steals);
    add("  collections        %" PRIu64 " (%" PRIu64 " minor, %" PRIu64 " major)\n",
        stats.minor_collections + stats.major_collections, stats.minor_collections,
        stats.major_collections);
    add("  heap               %s allocated, %s live, %s committed, %s external\n",
        memory(stats.allocated_bytes).text, memory(stats.live_bytes).text,
        memory(stats.committed_bytes).text, memory(stats.external_bytes).text);
    add("  %-17s %9s %9s %9s %9s %9s %9s\n", "", "count", "total", "p50", "p90", "p99", "max");
    for (const Row& row : kRows) add_histogram(row.title, stats.*row.field);
  }

  const char* text() const { return text_; }

 private:
  void add_histogram(const char* title, const hd_histogram& histogram) {
    add("  %-17s %9" PRIu64, title, histogram.count);
    if (histogram.count != 0) {
      add(" %9s", duration(histogram.total_ns).text);
      for (const double fraction : {0.5, 0.9, 0.99, 1.0}) {
        add(" %9s", duration(hd_histogram_quantile(&histogram, fraction)).text);
      }
    }
    add("\n");
  }

  [[gnu::format(printf, 2, 3)]] void add(const char* format, ...) {
    const size_t used = std::strlen(text_);
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text_ + used, sizeof text_ - used, format, arguments);
    va_end(arguments);
  }

  char text_[1536] = "";
};

}  // namespace

void record(Measure measure, hd_time duration, uint32_t worker) {
  tally.histograms[static_cast<size_t>(measure)][worker % kShards].record(
      std::max<hd_time>(duration, 0));
}

void print() {
  const Summary report(gather());
  [[maybe_unused]] const ssize_t written =
      write(STDERR_FILENO, report.text(), std::strlen(report.text()));
}

void reset() { std::construct_at(&tally); }

}  // namespace heddle::diag::statistics

using namespace heddle::diag::statistics;

void hd_get_stats(hd_stats* stats) { heddle::platform::write_sized(*stats, gather()); }

uint64_t hd_histogram_quantile(const hd_histogram* histogram, double fraction) {
  double wanted = std::ceil(std::max(fraction, 0.0) * static_cast<double>(histogram->count));
  for (size_t i = 0; i + 1 < HD_HISTOGRAM_BUCKETS && fraction < 1; ++i) {
    const auto in_bucket = static_cast<double>(histogram->buckets[i]);
    if (in_bucket > 0 && wanted <= in_bucket) {
      // The samples are taken to be spread evenly over their bucket.
      const uint64_t high = std::min((uint64_t{1} << i) - 1, histogram->longest_ns);
      const uint64_t low = std::min((uint64_t{1} << i) / 2, high);
      return low + static_cast<uint64_t>(static_cast<double>(high - low) * wanted / in_bucket);
    }
    wanted -= in_bucket;
  }
  return histogram->longest_ns;
}

char* hd_stats_report() { return strdup(Summary(gather()).text()); }
