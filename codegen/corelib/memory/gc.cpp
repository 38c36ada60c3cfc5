// The module GC.
#include <array>

#include "corelib/hash/hash.h"
#include "corelib/memory/classes.h"
#include "corelib/memory/finalizers.h"
#include "corelib/numeric/integer.h"
#include "corelib/object/define.h"
#include "heddle/deadlock.h"

namespace rb {
namespace {

constexpr uint64_t kNanosecondsPerMillisecond = 1'000'000;

bool is_stressed;
uint64_t stress_before;  // The runtime's own setting, while GC.stress overrides it.

struct Statistic {
  const char* name;
  uint64_t value;
};

hd_gc_stats read_stats() {
  hd_gc_stats stats{};
  stats.size = sizeof(stats);
  hd_gc_get_stats(&stats);
  return stats;
}

uint64_t collections_in(const hd_gc_stats& stats) {
  return stats.minor_collections + stats.major_collections;
}

auto statistics() {
  const hd_gc_stats stats = read_stats();
  return std::to_array<Statistic>({
      {"count", collections_in(stats)},
      {"time", stats.total_pause_ns / kNanosecondsPerMillisecond},
      {"minor_gc_count", stats.minor_collections},
      {"major_gc_count", stats.major_collections},
      {"total_allocated_bytes", stats.allocated_bytes},
      {"live_bytes", stats.live_bytes},
      {"committed_bytes", stats.committed_bytes},
      {"external_bytes", stats.external_bytes},
      {"total_pause_ns", stats.total_pause_ns},
      {"longest_pause_ns", stats.longest_pause_ns},
  });
}

Value gc_stat(Value, Optional given) {
  const Value wanted = given.present() ? *given : new_hash();
  if (wanted.is_symbol()) {
    for (const auto [name, value] : statistics()) {
      if (symbol_name(wanted) == name) return integer_from_unsigned(value);
    }
    raise(eArgumentError, "unknown key: %s", symbol_cstr(wanted));
  }
  if (!is<Hash>(wanted)) raise(eTypeError, "non-hash or symbol given");
  for (const auto [name, value] : statistics()) {
    hash_set(as<Hash>(wanted), intern(name), integer_from_unsigned(value));
  }
  return wanted;
}

void gc_start(Value, Keywords keywords) {
  keywords.permit({"full_mark"_sym, "immediate_mark"_sym, "immediate_sweep"_sym});
  const bool is_full = keywords.get("full_mark"_sym, kTrue).truthy();
  hd_deadlock_clear_stack();
  hd_gc_collect(is_full ? HD_COLLECT_MAJOR : HD_COLLECT_MINOR);
  await_finalizers();
}

Value gc_set_stress(Value, Value on) {
  if (__atomic_exchange_n(&is_stressed, on.truthy(), __ATOMIC_RELAXED) == on.truthy()) return on;
  const uint64_t replaced = hd_gc_set_stress(on.truthy() ? 1 : load(stress_before));
  __atomic_store_n(&stress_before, replaced, __ATOMIC_RELAXED);
  return on;
}

}  // namespace

void define_gc(Class* object_space) {
  Class* gc = define_module("GC");
  def_singleton(gc, {"start", "compact"}, gc_start);
  def(gc, "garbage_collect", gc_start);
  def_module_function(object_space, "garbage_collect", gc_start);
  def_singleton(gc, "count", [](Value) { return collections_in(read_stats()); });
  def_singleton(gc, "total_time", [](Value) { return read_stats().total_pause_ns; });
  def_singleton(gc, "stat", gc_stat);
  def_singleton(gc, "stress", [](Value) { return load(is_stressed); });
  def_singleton(gc, "stress=", gc_set_stress);
  // Both say whether it was disabled.
  def_singleton(gc, "disable", [](Value) { return !hd_gc_set_automatic(false); });
  def_singleton(gc, "enable", [](Value) { return !hd_gc_set_automatic(true); });
}

}  // namespace rb
