// The strict-priority policy's side of the seam in policy.h.
#include <algorithm>
#include <cstdio>

#include "platform/clock.h"
#include "platform/os_priority.h"
#include "sched/carrier.h"
#include "sched/deadlock.h"
#include "sched/dispatch.h"
#include "sched/priority/borrow.h"
#include "sched/priority/callbacks.h"
#include "sched/priority/host_pass.h"
#include "sched/priority/inheritance.h"

namespace heddle::sched::priority {
namespace {

using Place = Standing::Place;

// How long a foreign call that is computing keeps less urgent threads out. It may be spinning until
// one of them has run, so it cannot be for ever.
constexpr hd_time kForeignPatience = 100 * platform::kMillisecond;

Level first_level(const hd_thread_options& options, const Thread* creator) {
  if (options.priority != 0) return options.priority;
  if ((options.flags & HD_THREAD_SERVICE) != 0) return service_level();
  if (creator == nullptr || creator->has(HD_THREAD_SERVICE)) return HD_LEVEL_DEFAULT;
  return std::min<Level>(standing_of(*creator).base, HD_LEVEL_HIGHEST);
}

// Where a thread that has left its seat, or had none, joins its level.
End place_in_level(Standing& standing, Arrival how) {
  const bool turn_is_over = std::exchange(standing.turn_is_over, false);
  const bool was_displaced = how == Arrival::kPreempted || standing.keeps_its_turn;
  // The monitor times only unbroken runs, which a more urgent thread may never allow.
  const bool slice_is_used = !standing.runs_callbacks && standing.slice_used >= slice_length();
  if (was_displaced && !turn_is_over && !slice_is_used) return End::kFront;
  standing.slice_used = 0;
  return End::kBack;
}

// A change in the number of workers has given pinned threads new homes.
void send_home(Standing& standing) {
  dequeue(standing);
  enqueue(standing, End::kBack);
}

void send_strays_home(const Worker& worker) {
  const ReadyQueue& own = seat_of(worker).own;
  for (Level level = own.top(); level != kNoLevel; level = own.top(level)) {
    const Waiter* entry = own.at(level).front();
    for (size_t left = own.at(level).size(); left > 0; --left) {
      const Thread& thread = *std::exchange(entry, entry->next)->thread;
      if (!may_run_on(thread, worker)) send_home(standing_of(thread));
    }
  }
}

Standing* next_thread_for(const Worker& worker) {
  Standing* first = first_for(seat_of(worker));
  for (; first != nullptr && !may_run_on(first->thread(), worker);
       first = first_for(seat_of(worker))) {
    send_home(*first);
  }
  return first;
}

Level next_callback_level_for(const Worker& worker) {
  Band& band = band_of(worker);
  const Level level = due_level(band);
  return level != kNoLevel && may_run_callbacks_of(band, worker) ? level : kNoLevel;
}

// The worker's thread is waiting, or has gone some other way that the policy has not seen yet.
void empty_seat(Decision& decision, Seat& seat) {
  if (Standing* occupant = seat.occupant) {
    occupant->keeps_its_turn = seat.wanted && occupant->thread().in_foreign_call.load();
    leave_seat(decision, *occupant);
    if (!occupant->thread().in_foreign_call.load() && occupant->thread().pending.load() == 0) {
      occupant->boost = kNoLevel;
      update_level(*occupant);
    }
  }
  seat.wanted = false;
}

Standing* choose(Worker& worker) {
  Band& band = band_of(worker);
  collect_posts(band);
  if (kernel.frozen) return nullptr;
  Standing* thread = next_thread_for(worker);
  const Level callback_level = next_callback_level_for(worker);
  if (thread == nullptr && callback_level == kNoLevel) return nullptr;
  if (band.is_host_driven() && !grant_turn(band, worker)) return nullptr;
  if (thread == nullptr || callback_level >= thread->level)
    return &start_callback(band, callback_level);
  dequeue(*thread);
  return thread;
}

class StrictPolicy final : public Policy {
 public:
  hd_status admit(Thread& thread, const hd_thread_options& options,
                  const Thread* creator) override {
    if (options.priority > HD_LEVEL_HIGHEST || (has_bands() && thread.has(HD_THREAD_PINNED))) {
      return HD_INVALID;
    }
    const std::lock_guard held(kernel.lock);
    Standing* standing = enrol(thread);
    if (standing == nullptr) return HD_NO_MEMORY;
    standing->base = standing->level = first_level(options, creator);
    if ((options.flags & HD_THREAD_SUSPENDED) != 0 && !kernel.closing.load())
      standing->suspensions = 1;
    return HD_OK;
  }

  bool can_suspend() const override { return true; }

  void make_ready(Thread& thread, Arrival how) override {
    ThreadList served;
    if (thread.inside_wait && thread.reason.kind == WaitReason::Kind::kSemaphore) {
      give_up_place_in_semaphore(thread, served);
    }
    Decision decision;
    decision.woken = served;
    Standing& standing = standing_of(thread);
    leave_seat(decision, standing);
    stop_lending(standing);
    const End end = place_in_level(standing, how);
    if (std::exchange(standing.goes_dormant, false) && !kernel.closing.load()) {
      standing.place = Place::kDormant;
    } else {
      enqueue(standing, end);
    }
  }

  Thread* pick(Worker& worker) override {
    Band& band = band_of(worker);
    bool is_stand_in = false;
    {
      Decision decision;
      empty_seat(decision, seat_of(worker));
      if (Standing* chosen = choose(worker)) {
        take_seat(decision, *chosen, worker);
        return &chosen->thread();
      }
      is_stand_in = band.is_host_driven() && worker.carrier != band.host.driver;
    }
    if (is_stand_in) unpark_driver(band);  // It has not seen the timers that were set meanwhile.
    return nullptr;
  }

  bool has_work_for(const Worker& worker) override {
    const std::lock_guard held(kernel.lock);
    // A resize may have taken away what it was asked for, but by K2 it is not asked twice.
    if (seat_of(worker).wanted) return true;
    if (worker.retired()) return false;
    if (band_of(worker).callbacks.wake_tokens.load() != 0) return true;
    return !kernel.frozen && (!seat_of(worker).own.empty() || !kernel.shared.empty() ||
                              next_callback_level_for(worker) != kNoLevel);
  }

  void note_resize() override {
    const WakeToken token;  // The worker that loses a thread may sleep before the next is woken.
    rouse_for_uncollected_posts();
    const Decision decision;
    for (const Worker& worker : all_workers()) send_strays_home(worker);
  }

  bool gives_way(Thread& self, uint32_t requests) override {
    const Worker& worker = self.running_worker();
    const Seat& seat = seat_of(worker);
    Standing& standing = standing_of(self);
    const std::lock_guard held(kernel.lock);
    if ((requests & Worker::kPreempt) != 0 && slices_are_asked_for && !standing.runs_callbacks &&
        (first_for(seat, standing.level) != nullptr || band_of(worker).is_host_driven())) {
      standing.turn_is_over = true;
    }
    return seat.wanted || standing.turn_is_over;
  }

  void count_poll(Thread& self) override {
    Standing& standing = standing_of(self);
    if (settings.yield_polls == 0 || ++standing.polls < settings.yield_polls) return;
    if (self.preemption_disabled != 0 || standing.runs_callbacks) return;
    standing.polls = 0;
    hd_yield();
  }

  // The seat is taken here and now, so that no borrower or suspender finds it empty before the
  // caller has the worker. If someone else gets the worker, its next choice empties the seat.
  bool may_occupy(const Thread& thread, const Worker& worker) override {
    if (worker.rest.load() != Worker::Rest::kVacant) return false;
    Decision decision;
    Standing& standing = standing_of(thread);
    const Seat& seat = seat_of(worker);
    if (kernel.frozen || standing.suspensions != 0 || seat.occupant != nullptr || seat.wanted ||
        &band_of(worker) != &band_of(standing.level) ||
        worker.rest.load() != Worker::Rest::kVacant) {
      return false;
    }
    take_seat(decision, standing, workers.all[worker.index]);
    return true;
  }

  void note_running(Worker& worker, Thread* thread) override {
    Decision decision;
    if (thread != nullptr) return take_seat(decision, standing_of(*thread), worker);
    Seat& seat = seat_of(worker);
    empty_seat(decision, seat);
    while (worker.retired() && !seat.own.empty()) {
      send_home(standing_of(*seat.own.at(seat.own.top()).front()->thread));
    }
  }

  // A call that is merely slow, or has lost its core, must not change the order of threads.
  bool takes_from_foreign_call(const Worker& worker, hd_time lasted) override {
    const Seat& seat = seat_of(worker);
    if (const std::lock_guard held(kernel.lock); seat.wanted) return true;
    return lasted >= kForeignPatience || platform::os_thread_sleeps(seat.os_thread_id.load());
  }

  void note_carrier(Worker& worker) override {
    seat_of(worker).os_thread_id.store(platform::os_thread_id());
    worker.carrier->os_priority.set(static_cast<int>(band_of(worker).options.os_priority));
  }

  bool takes_sparks(const Worker& worker) override {
    const Band& band = band_of(worker);
    const std::lock_guard held(kernel.lock);
    return !kernel.frozen && &band == &band_of(HD_LEVEL_DEFAULT) && !band.is_host_driven();
  }

  Parker* parker_of(const Worker& worker) override { return &berth_of(worker); }
  bool is_driven_by_host(const Worker& worker) override { return band_of(worker).is_host_driven(); }
  bool keeps_for_host(Worker& worker) override { return leave_for_next_pass(band_of(worker)); }

  // The monitor fires the timers of busy workers, so none of them may keep it from a core.
  hd_time mind(hd_time now) override {
    if (!std::exchange(monitor_is_raised_, true)) {
      int highest = 0;
      for (const Band& band : all_bands())
        highest = std::max<int>(highest, band.options.os_priority);
      platform::OsPriority priority;
      if (highest != 0 && priority.set(highest + 1) != 0) priority.set(highest);
    }
    wake_workers_for_posts();
    return mind_timers_of_open_bands(now);
  }

  void note_entry(Thread& thread) override { open_band_for_entry(thread); }

  void note_join(Thread& joiner, Thread& target) override {
    const Decision decision;
    if (Standing* heir = find_standing(target.handle())) lend(standing_of(joiner), *heir);
  }

  void note_end(Thread& thread) override {
    Decision decision;
    Standing* standing = thread.has(Thread::kHost) ? enrol(thread) : find_standing(thread.handle());
    if (standing == nullptr) return;
    leave_seat(decision, *standing);
    forget_lenders(*standing);
    if (Band* band = std::exchange(standing->keeps_from_passes, nullptr)) --band->host.entered;
    if (standing->runs_callbacks) note_end_of_runner(decision, *standing);
    standing->place = Place::kEnded;
  }

  bool holds_back(const Thread& thread) override {
    const std::lock_guard held(kernel.lock);
    return standing_of(thread).place == Place::kHeld ||
           standing_of(thread).place == Place::kDormant;
  }

  void note_total_deadlock(Thread& main) override {
    const Decision decision;
    Standing* found = find_standing(main.handle());
    if (found == nullptr || found->suspensions == 0) return;
    Standing& standing = *found;
    if (!std::exchange(standing.suspended_itself, false) && standing.place == Place::kHeld) {
      std::fputs(
          "heddle: deadlock: nothing is left that could resume the main thread; resuming it\n",
          stderr);
    }
    resume_fully(standing);
  }

  void begin_shutdown(Thread* closer) override {
    const PauseExclusion exclusion;
    {
      const Decision decision;
      kernel.closing.store(true);
      for_each_standing([](Standing& standing) { resume_fully(standing); });
      dismiss_runners();
      if (closer != nullptr) {
        standing_of(*closer).base = kClosingLevel;  // Or its deadline could never take effect.
        update_level(standing_of(*closer));
      }
    }
    take_back_from_hosts();
  }

  void reset_after_fork(Thread& survivor) override {
    Worker& worker = survivor.running_worker();
    clear_kernel();
    reset_bands_after_fork(*worker.carrier);
    reset_borrowing();
    unbind_all_callbacks();
    monitor_is_raised_ = false;
    const Level base = standing_of(survivor).base;
    Band* const entered_band = standing_of(survivor).keeps_from_passes;
    for_each_standing([](Standing& standing) { standing = {}; });
    Decision decision;
    Standing& standing = *enrol(survivor);
    standing.base = standing.level = base;
    standing.keeps_from_passes = entered_band;
    if (entered_band != nullptr) ++entered_band->host.entered;
    take_seat(decision, standing, worker);
    worker.carrier->os_priority = {};  // The fork has taken it away.
    note_carrier(worker);
  }

  void stop() override {
    clear_kernel();
    free_standings();
    free_bands();
    unbind_all_callbacks();
    monitor_is_raised_ = false;
    policy = nullptr;  // The mutexes of the threads that remain are released as ordinary ones.
  }

 private:
  bool monitor_is_raised_ = false;
};

constinit StrictPolicy the_policy;

}  // namespace

constinit Policy* const strict_policy = &the_policy;

const char* start() {
  if (settings.band_count != 0) settings.policy = HD_POLICY_PRIORITY;
  if (settings.policy != HD_POLICY_PRIORITY) {
    return settings.yield_polls != 0 ? "HEDDLE_YIELD_POLLS needs HEDDLE_POLICY=priority" : nullptr;
  }
  if (const char* complaint = set_up_bands()) return complaint;
  policy = strict_policy;
  return nullptr;
}

void expedite(hd_thread thread, hd_interrupts reasons) {
  if (!in_force()) return;
  const Decision decision;
  Standing* standing = find_standing(thread);
  if (standing == nullptr || (standing->thread().pending.load() & reasons) == 0) return;
  standing->boost = band_of(standing->base).options.highest;
  update_level(*standing);
}

bool end_expedition(bool (*more)()) {
  const Thread* self = running_thread();
  if (!in_force() || self == nullptr) return true;
  const Decision decision;  // A signal that `more` misses is expedited after this.
  if (more()) return false;
  standing_of(*self).boost = kNoLevel;
  update_level(standing_of(*self));
  return true;
}

}  // namespace heddle::sched::priority
