#include "sched/priority/callbacks.h"

#include <algorithm>
#include <memory>

#include "platform/fatal.h"
#include "platform/saved_errno.h"
#include "sched/deadlock.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/monitor.h"
#include "sched/priority/inheritance.h"
#include "sched/wait.h"

namespace heddle::sched::priority {
namespace {

using Place = Standing::Place;

// Its Waiter is its place among those of its level.
struct Callback : Waiter {
  void (*function)(void*);
  void* argument;
  std::atomic<uint64_t> bound_in;  // The era, which publishes the level; or 0.
  std::atomic<Level> level;
  std::atomic<bool> posted;
};
static_assert(sizeof(Callback) < sizeof(hd_callback));

constinit WaitList by_level[HD_LEVEL_HIGHEST + 1];
// Advancing it unbinds them all without touching any: their memory is the host's.
constinit std::atomic<uint64_t> era{1};
constinit platform::RankedLock<platform::LockRank::kSubsystem> runner_creation_lock;

Callback& from(hd_callback* callback) { return *reinterpret_cast<Callback*>(callback); }
bool is_bound(const Callback& callback) { return callback.bound_in.load() == era.load(); }

// Stops at the first for which `visit` is true, and returns it.
template <typename Visit>
Callback* find_posted(Level level, const Visit& visit) {
  Waiter* entry = by_level[level].front();
  for (size_t left = by_level[level].size(); left > 0; --left, entry = entry->next) {
    auto* callback = static_cast<Callback*>(entry);
    if (callback->posted.load() && visit()) return callback;
  }
  return nullptr;
}

Callback* first_posted(Level level) {
  return find_posted(level, [] { return true; });
}

void finish_run(Decision& decision, Callbacks& callbacks) {
  callbacks.running = nullptr;
  wake_all(callbacks.unbinders, HD_OK, decision.woken);
}

void* run_callbacks(void* erased_band) {
  Callbacks& callbacks = static_cast<Band*>(erased_band)->callbacks;
  Standing& self = standing_of(*running_thread());
  hd_interrupt_mask(0);  // Not the mask of whichever thread bound the first callback.
  // A worker wrote the call before it seated this thread. With none, the runner is dismissed.
  while (const auto function = std::exchange(callbacks.function, nullptr)) {
    function(callbacks.argument);
    {
      Decision decision;
      if (callbacks.runner != &self) break;  // The callback has forked, and this is the child.
      finish_run(decision, callbacks);
      self.goes_dormant = true;
    }
    hd_yield();
  }
  return nullptr;
}

hd_status ensure_runner(Band& band) {
  const std::lock_guard creating(runner_creation_lock);
  if (const Decision decision; band.callbacks.runner != nullptr) return HD_OK;
  const hd_thread_options options{
      .size = sizeof options,
      .flags = HD_THREAD_DETACHED | HD_THREAD_SERVICE | HD_THREAD_SUSPENDED,
      .priority = band.options.highest};
  hd_thread handle = 0;
  if (const hd_status status = hd_spawn(&options, run_callbacks, &band, &handle); status != HD_OK) {
    return status;
  }
  const Decision decision;
  if (kernel.closing.load()) return HD_CLOSED;  // That has resumed it, and it ends.
  Standing& runner = *find_standing(handle);
  runner.suspensions = 0;
  runner.place = Place::kDormant;
  runner.runs_callbacks = true;
  band.callbacks.runner = &runner;
  return HD_OK;
}

// False if it has no OS thread that sleeps.
bool end_sleep_of(const Worker& worker) {
  const Worker::Rest rest = worker.rest.load();
  if (rest == Worker::Rest::kSleeping) berth_of(worker).unpark();
  if (rest == Worker::Rest::kPolling) wake_event_seat();
  return rest == Worker::Rest::kSleeping || rest == Worker::Rest::kPolling;
}

bool is_vacant(const Worker& worker) { return worker.rest.load() == Worker::Rest::kVacant; }

void rouse(Band& band) {
  const std::span<Worker> candidates = workers_of(band);
  // Reading `rest` twice is sound: a worker that changes it looks at the posts afterwards.
  if (std::ranges::any_of(candidates, end_sleep_of)) return;
  if (std::ranges::none_of(candidates, is_vacant)) return;
  if (band.is_host_driven()) unpark_driver(band);
  if (!band.is_host_driven() || band.host.is_open()) wake_monitor();
}

void rouse_most_urgent_parked_worker() {
  for (unsigned level = HD_LEVEL_HIGHEST; level != kNoLevel;) {
    Band& band = band_of(level);
    if (band.is_host_driven() && band.host.berth.is_occupied()) return unpark_driver(band);
    if (std::ranges::any_of(workers_of(band), end_sleep_of)) return;
    level = band.options.lowest - 1;
  }
}

hd_status await_end_of_run(Thread& self, Callback& callback, hd_time deadline) {
  const WaitReason reason{"the end of a callback", &callback};
  {
    const Decision decision;
    Callbacks& callbacks = band_of(callback.level.load()).callbacks;
    if (callbacks.running != &callback || &callbacks.runner->thread() == &self) return HD_OK;
    if (const hd_status refusal = reason_not_to_wait(self, reason, deadline); refusal != HD_OK) {
      return refusal;
    }
    callbacks.unbinders.push_back(self.waiter);
    arm(self, reason);
  }
  return park_in_kernel(self, deadline);
}

}  // namespace

void wake_workers_for_posts() {
  for (const Band& band : all_bands()) {
    if (band.callbacks.wake_tokens.load() == 0) continue;
    if (band.is_host_driven() && !band.host.is_open()) continue;
    const std::span<Worker> candidates = workers_of(band);
    const auto vacant = std::ranges::find_if(candidates, is_vacant);
    if (vacant != candidates.end()) wake_worker(*vacant);
  }
}

void rouse_for_uncollected_posts() {
  for (Band& band : all_bands()) {
    if (band.callbacks.wake_tokens.load() != 0) rouse(band);
  }
}

void collect_posts(Band& band) {
  Callbacks& callbacks = band.callbacks;
  if (callbacks.wake_tokens.load() == 0) return;
  // The tokens first: each one's bit is set by now. The worker's own keeps the count above zero.
  for (uint64_t left = callbacks.wake_tokens.exchange(0); left > 0; --left) release_wake_token();
  for (unsigned i = 0; i < LevelSet::kWords; ++i) {
    callbacks.due_levels.add_word(i, callbacks.posted_levels[i].exchange(0));
  }
}

Level due_level(Band& band) {
  Callbacks& callbacks = band.callbacks;
  const Standing* runner = callbacks.runner;
  if (runner == nullptr || runner->place != Place::kDormant || runner->suspensions != 0) {
    return kNoLevel;
  }
  for (;;) {
    const Level level = callbacks.due_levels.highest();
    if (level == kNoLevel || first_posted(level) != nullptr) return level;
    callbacks.due_levels.remove(level);
  }
}

size_t count_due_callbacks(const Band& band) {
  const LevelSet& levels = band.callbacks.due_levels;
  size_t count = 0;
  for (Level level = levels.highest(); level != kNoLevel; level = levels.highest(level)) {
    find_posted(level, [&] { return ++count == 0; });
  }
  return count;
}

bool may_run_callbacks_of(const Band& band, const Worker& worker) {
  return &band_of(worker) == &band && may_run_on(band.callbacks.runner->thread(), worker);
}

Standing& start_callback(Band& band, Level level) {
  Callback* const posted = first_posted(level);
  if (posted == nullptr) platform::fatal("level %d is due, but has no posted callback", level);
  Callback& callback = *posted;
  // An exchange, to acquire what every poster up to here has written.
  callback.posted.exchange(false);
  band.callbacks.running = &callback;
  band.callbacks.function = callback.function;
  band.callbacks.argument = callback.argument;
  Standing& runner = *band.callbacks.runner;
  runner.base = band.options.highest;  // The last callback may have changed it.
  update_level(runner);
  return runner;
}

void note_end_of_runner(Decision& decision, const Standing& runner) {
  for (Band& band : all_bands()) {
    if (band.callbacks.runner != &runner) continue;
    band.callbacks.runner = nullptr;
    finish_run(decision, band.callbacks);
  }
}

void dismiss_runners() {
  for (const Band& band : all_bands()) {
    Standing* runner = band.callbacks.runner;
    if (runner != nullptr && runner->place == Place::kDormant) enqueue(*runner, End::kBack);
  }
}

void unbind_all_callbacks() {
  era.fetch_add(1);
  std::ranges::fill(by_level, WaitList());
  std::construct_at(&runner_creation_lock);
}

}  // namespace heddle::sched::priority

using namespace heddle;
using namespace heddle::sched;
using namespace heddle::sched::priority;

hd_status hd_callback_bind(hd_callback* opaque, uint32_t level, void (*function)(void*),
                           void* argument) {
  if (!in_force() || opaque == nullptr || !is_level(level) || function == nullptr)
    return HD_INVALID;
  const PauseExclusion exclusion;
  if (const hd_status status = ensure_runner(band_of(level)); status != HD_OK) return status;
  Callback& callback = from(opaque);
  const Decision decision;
  if (kernel.closing.load()) return HD_CLOSED;
  if (is_bound(callback)) return HD_INVALID;
  callback.function = function;
  callback.argument = argument;
  callback.level.store(level);
  callback.posted.store(false);
  by_level[level].push_back(callback);
  callback.bound_in.store(era.load());
  return HD_OK;
}

hd_status hd_callback_post(hd_callback* opaque) {
  if (!in_force()) return HD_INVALID;
  const platform::SavedErrno saved;
  if (opaque == nullptr) {
    rouse_most_urgent_parked_worker();
    return HD_OK;
  }
  Callback& callback = from(opaque);
  if (!is_bound(callback)) return HD_INVALID;
  if (callback.posted.exchange(true)) return HD_OK;
  // Read after the flag is set: a binding that comes later clears the flag.
  const Level level = callback.level.load();
  Band& band = band_of(level);
  band.callbacks.posted_levels[level / LevelSet::kWordBits].fetch_or(LevelSet::bit_of(level));
  acquire_wake_token();
  band.callbacks.wake_tokens.fetch_add(1);
  rouse(band);
  return HD_OK;
}

hd_status hd_callback_unbind(hd_callback* opaque, hd_time deadline) {
  if (!in_force() || opaque == nullptr) return HD_INVALID;
  const PauseExclusion exclusion;
  Callback& callback = from(opaque);
  {
    const Decision decision;
    if (!is_bound(callback)) return HD_INVALID;
    callback.bound_in.store(0);
    callback.list->remove(callback);
  }
  return await_end_of_run(calling_thread(), callback, deadline);
}
