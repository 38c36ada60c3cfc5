#include "gc/finalizers.h"

#include <optional>

#include "gc/address_map.h"
#include "gc/collector.h"
#include "heddle/safepoint.h"
#include "heddle/sync.h"
#include "heddle/thread.h"
#include "sched/current.h"
#include "sched/world.h"

namespace heddle::gc::finalizers {
namespace {

struct Entry {
  const State* object_state;
  void (*callback)(void* data);
  void* data;
};

class Watchlist {
 public:
  void add(const Entry& entry) { recent_.push_back(entry); }

  void trace_data(Marker& marker, Scope scope) const {
    for (const Entry& entry : recent_) marker.trace(entry.data);
    if (scope == Scope::kRecent) return;
    for (const Entry& entry : old_) marker.trace(entry.data);
  }

  void move_dead(Scope scope, State dead, Vector<Entry>& due) {
    const auto falls_due = [&](const Entry& entry) {
      if ((*entry.object_state & dead) == 0) return false;
      due.push_back(entry);
      return true;
    };
    if (scope == Scope::kAll) std::erase_if(old_, falls_due);
    std::erase_if(recent_, falls_due);
    move_all(recent_, old_);
  }

  void move_everything(Vector<Entry>& due) {
    move_all(recent_, due);
    move_all(old_, due);
  }

 private:
  Vector<Entry> recent_;
  Vector<Entry> old_;
};

struct Registry {
  // Guards all but the last two, between pauses. Only green threads take it, so no pause finds it
  // held. It is taken before the scheduler's locks.
  platform::RankedLock<platform::LockRank::kSubsystem> lock;
  Watchlist reclaims;
  Vector<Entry> due_reclaims;
  Watchlist finalizers;
  Vector<Entry> due;  // A queue, of which the first `taken` have been started.
  size_t taken;
  uint64_t total_started;
  uint64_t total_finished;
  hd_thread runner;

  hd_mutex progress_mutex;
  hd_condition progress;
};

constinit Global<Registry> registry;

// Counts the caller's last finalizer as finished. If none is due, it is the runner no longer.
std::optional<Entry> take_next() {
  const bool shutting_down = (hd_interrupt_pending() & HD_INTERRUPT_SHUTDOWN) != 0;
  const std::lock_guard guard(registry->lock);
  registry->total_finished = registry->total_started;
  if (shutting_down || registry->taken == registry->due.size()) {
    registry->runner = 0;
    return std::nullopt;
  }
  const Entry entry = registry->due[registry->taken++];
  ++registry->total_started;
  if (2 * registry->taken >= registry->due.size()) {
    registry->due.erase(registry->due.begin(), registry->due.begin() + registry->taken);
    registry->taken = 0;
  }
  return entry;
}

void announce_progress() {
  const hd_interrupts mask = hd_interrupt_mask(HD_INTERRUPT_ALL);
  if (hd_mutex_lock(&registry->progress_mutex, HD_FOREVER) == HD_OK) {
    hd_condition_broadcast(&registry->progress);
    hd_mutex_unlock(&registry->progress_mutex);
  }
  hd_interrupt_mask(mask);
}

void* run_finalizers(void* /*unused*/) {
  hd_interrupt_mask(0);  // Not the mask of whichever thread happened to collect.
  for (;;) {
    const std::optional<Entry> entry = take_next();
    announce_progress();
    if (!entry) return nullptr;
    entry->callback(entry->data);
    hd_poll(nullptr);
  }
}

// With the lock held. A runner ends unannounced if no stack could be found for it.
hd_status ensure_runner() {
  if (registry->taken == registry->due.size()) return HD_OK;
  if (registry->runner != 0 && hd_thread_get_state(registry->runner) != HD_THREAD_ENDED) {
    return HD_OK;
  }
  const hd_thread_options options = {.size = sizeof options,
                                     .flags = HD_THREAD_DETACHED | HD_THREAD_SERVICE};
  return hd_spawn(&options, run_finalizers, nullptr, &registry->runner);
}

bool has_finished(uint64_t count) {
  const std::lock_guard guard(registry->lock);
  return registry->total_finished >= count;
}

bool watch(Watchlist& list, void* object, void (*callback)(void*), void* data) {
  const Slot slot = address_map::find(object);
  if (!slot) return false;
  const std::lock_guard guard(registry->lock);
  list.add({slot.state, callback, data});
  return true;
}

}  // namespace

void trace(Marker& marker, Scope scope) {
  registry->finalizers.trace_data(marker, scope);
  if (scope == Scope::kRecent) return;
  for (size_t i = registry->taken; i < registry->due.size(); ++i) {
    marker.trace(registry->due[i].data);
  }
}

void find_due(Scope scope, State dead) {
  registry->finalizers.move_dead(scope, dead, registry->due);
  registry->reclaims.move_dead(scope, dead, registry->due_reclaims);
}

void dispatch() {
  Vector<Entry> reclaims;
  {
    const std::lock_guard guard(registry->lock);
    reclaims.swap(registry->due_reclaims);
    ensure_runner();  // If that fails, the next collection tries again.
  }
  for (const Entry& entry : reclaims) entry.callback(entry.data);
}

void after_fork_in_child() {
  if (registry->runner == hd_self()) return;
  registry->runner = 0;
  registry->total_finished = registry->total_started;
}

void stop() {
  registry->reclaims.move_everything(registry->due_reclaims);
  for (const Entry& entry : registry->due_reclaims) entry.callback(entry.data);
  registry.reset();
}

}  // namespace heddle::gc::finalizers

using namespace heddle::gc::finalizers;

bool heddle::gc::on_reclaim(void* object, void (*release)(void* data), void* data) {
  return watch(registry->reclaims, object, release, data);
}

hd_status hd_finalizer_add(void* object, hd_finalizer finalizer, void* data) {
  heddle::sched::green_thread(__func__);
  return finalizer != nullptr && watch(registry->finalizers, object, finalizer, data) ? HD_OK
                                                                                      : HD_INVALID;
}

hd_status hd_finalizers_wait(hd_time deadline) {
  const heddle::sched::Thread& self = heddle::sched::green_thread(__func__);
  uint64_t awaited = 0;
  {
    const std::lock_guard guard(registry->lock);
    if (registry->runner == hd_self()) return HD_OK;
    awaited = registry->total_started + (registry->due.size() - registry->taken);
    if (registry->total_finished >= awaited) return HD_OK;
    if (const hd_status status = ensure_runner(); status != HD_OK) return status;
  }
  if (self.held_locks != nullptr) return HD_DEADLOCK;
  hd_status status = hd_mutex_lock(&registry->progress_mutex, deadline);
  if (status != HD_OK) return status;
  while (status == HD_OK && !has_finished(awaited)) {
    status = hd_condition_wait(&registry->progress, &registry->progress_mutex, deadline);
  }
  hd_mutex_unlock(&registry->progress_mutex);
  return status;
}
