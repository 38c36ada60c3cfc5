// Heddle.stats and its relatives.
#include <cstdlib>
#include <initializer_list>
#include <memory>

#include "corelib/array/array.h"
#include "corelib/hash/hash.h"
#include "corelib/heddle/module.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/define.h"
#include "corelib/string/string.h"
#include "heddle/stats.h"

namespace rb {
namespace {

Hash* figures(std::initializer_list<std::pair<const char*, uint64_t>> pairs) {
  Hash* hash = new_hash();
  for (const auto& [name, value] : pairs)
    hash_set(hash, intern(name), integer_from_unsigned(value));
  return hash;
}

Hash* describe(const hd_histogram& histogram) {
  Hash* hash = figures({{"count", histogram.count},
                        {"total_ns", histogram.total_ns},
                        {"p50_ns", hd_histogram_quantile(&histogram, 0.5)},
                        {"p90_ns", hd_histogram_quantile(&histogram, 0.9)},
                        {"p99_ns", hd_histogram_quantile(&histogram, 0.99)},
                        {"max_ns", histogram.longest_ns}});
  Array* buckets = new_array();
  for (const uint64_t count : histogram.buckets) array_push(buckets, integer_from_unsigned(count));
  hash_set(hash, "buckets"_sym, buckets);
  return hash;
}

Hash* heddle_stats(Value) {
  hd_stats stats = {.size = sizeof stats};
  hd_get_stats(&stats);
  Hash* hash = figures({{"switches", stats.switches},
                        {"preemptions", stats.preemptions},
                        {"steals", stats.steals},
                        {"collections", stats.minor_collections + stats.major_collections},
                        {"minor_collections", stats.minor_collections},
                        {"major_collections", stats.major_collections},
                        {"allocated_bytes", stats.allocated_bytes},
                        {"live_bytes", stats.live_bytes},
                        {"committed_bytes", stats.committed_bytes},
                        {"external_bytes", stats.external_bytes}});
  hash_set(hash, "pauses"_sym, describe(stats.pauses));
  hash_set(hash, "time_to_safepoint"_sym, describe(stats.time_to_safepoint));
  hash_set(hash, "run_queue_delay"_sym, describe(stats.run_queue_delay));
  hash_set(hash, "lock_waits"_sym, describe(stats.lock_waits));
  return hash;
}

Value heddle_stats_report(Value) {
  const std::unique_ptr<char, void (*)(void*)> text(hd_stats_report(), std::free);
  if (text == nullptr) raise_no_memory();
  return string_new(text.get());
}

}  // namespace

void define_statistics(Class* heddle) {
  def_singleton(heddle, "stats", heddle_stats);
  def_singleton(heddle, "stats_report", heddle_stats_report);
  def_singleton(heddle, "stats_timing=", [](Value, Value timing) {
    hd_stats_set_timing(timing.truthy());
    return timing;
  });
}

}  // namespace rb
