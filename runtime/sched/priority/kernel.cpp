#include "sched/priority/kernel.h"

#include <algorithm>
#include <memory>

#include "platform/allocator.h"
#include "platform/clock.h"
#include "sched/dispatch.h"
#include "sched/priority/bands.h"
#include "sched/priority/callbacks.h"
#include "sched/priority/inheritance.h"
#include "sched/wait.h"

namespace heddle::sched::priority {

constinit Kernel kernel;

namespace {

using Place = Standing::Place;
using WorkerSet = std::bitset<kMaxWorkers>;

constexpr uint32_t kSlabStandings = 1024;
struct Slab {
  Standing standings[kSlabStandings];
};
constinit Slab* slabs[kMaxThreads / kSlabStandings] = {};
constinit uint32_t slab_limit = 0;  // None is at this index or above.

ReadyQueue& queue_for(const Standing& standing) {
  if (has_bands()) return kernel.seats[band_of(standing.level).index].own;
  const Thread& thread = standing.thread();
  return thread.has(HD_THREAD_PINNED) ? seat_of(home_of(thread)).own : kernel.shared;
}

Level level_kept(const Seat& seat) {
  return seat.occupant == nullptr || must_leave(seat) ? kNoLevel : seat.occupant->level;
}

// The worker that would lose least by choosing again, among those that `is_candidate` accepts and
// that would choose something of this level. Of equals it is one that has been asked already, and
// then the one that is cheapest to wake.
template <typename Predicate>
const Worker* cheapest_worker_for(Level level, const Predicate& is_candidate) {
  const Worker* best = nullptr;
  std::tuple<Level, bool, Worker::Rest> least_loss;
  for (const Worker& worker : active_workers()) {
    const Seat& seat = seat_of(worker);
    const Level kept = std::max(level_kept(seat), seat.own.top());
    if (kept >= level || !is_candidate(worker)) continue;
    const std::tuple loss{kept, !seat.wanted, worker.rest.load()};
    if (best == nullptr || loss < least_loss) {
      best = &worker;
      least_loss = loss;
    }
  }
  return best;
}

// The most urgent thread goes to the cheapest worker, and so on while there is one to be had.
void match_shared_threads(WorkerSet& matched) {
  const auto is_unmatched = [&](const Worker& worker) { return !matched[worker.index]; };
  for (Level level = kernel.shared.top(); level != kNoLevel; level = kernel.shared.top(level)) {
    for (size_t count = kernel.shared.at(level).size(); count > 0; --count) {
      const Worker* worker = cheapest_worker_for(level, is_unmatched);
      if (worker == nullptr) return;
      matched.set(worker->index);
    }
  }
}

// A callback preempts nothing, so it needs a seat that is empty.
void match_callbacks(WorkerSet& matched) {
  for (Band& band : all_bands()) {
    if (due_level(band) == kNoLevel) continue;
    const Worker* worker = cheapest_worker_for(kClosingLevel, [&](const Worker& candidate) {
      return seat_of(candidate).occupant == nullptr && may_run_callbacks_of(band, candidate);
    });
    if (worker != nullptr) matched.set(worker->index);
  }
}

WorkerSet workers_to_choose_again() {
  WorkerSet wanted;
  if (!kernel.frozen) {
    match_shared_threads(wanted);
    match_callbacks(wanted);
  }
  for (const Worker& worker : all_workers()) {
    const Seat& seat = seat_of(worker);
    if (must_leave(seat) || (!kernel.frozen && seat.own.top() > level_kept(seat))) {
      wanted.set(worker.index);
    }
  }
  return wanted;
}

}  // namespace

Decision::~Decision() {
  const std::span<Worker> all = all_workers();
  const WorkerSet wanted = workers_to_choose_again();
  WorkerSet asked;
  WorkerSet occupied;
  for (const Worker& worker : all) {
    Seat& seat = seat_of(worker);
    asked[worker.index] = !std::exchange(seat.wanted, wanted[worker.index]) && seat.wanted;
    occupied[worker.index] = seat.occupant != nullptr;
  }
  if (kernel.frozen && occupied.none()) kernel.all_still.notify();
  kernel.lock.unlock();

  // A seat may have changed hands by now. That cleared `wanted`, so its own Decision asks afresh.
  for (Worker& worker : all) {
    if (!asked[worker.index]) continue;
    occupied[worker.index] ? worker.request(Worker::kMakeRoom) : wake_worker(worker);
  }
  inject(woken);
}

Standing& standing_of(const Thread& thread) {
  return slabs[thread.index / kSlabStandings]->standings[thread.index % kSlabStandings];
}

hd_status park_in_kernel(Thread& self, hd_time deadline) {
  const hd_status status = park(self, deadline);
  if (status != HD_OK) {
    const Decision decision;
    // The policy does not hear of a host thread's wake-up.
    Standing* standing = self.has(Thread::kHost) ? enrol(self) : nullptr;
    if (standing != nullptr) stop_lending(*standing);
    if (self.waiter.list != nullptr) self.waiter.list->remove(self.waiter);
  }
  return status;
}

Standing* enrol(Thread& thread) {
  const uint32_t index = thread.index / kSlabStandings;
  if (slabs[index] == nullptr) slabs[index] = platform::create<Slab>();
  if (slabs[index] == nullptr) return nullptr;
  slab_limit = std::max(slab_limit, index + 1);
  Standing& standing = standing_of(thread);
  if (standing.handle != thread.handle()) {
    standing = {.handle = thread.handle(), .entry = {&thread}, .loan = {&thread}};
  }
  return &standing;
}

Standing* find_standing(hd_thread handle) {
  const auto index = static_cast<uint32_t>(handle);
  Slab* slab = index / kSlabStandings < slab_limit ? slabs[index / kSlabStandings] : nullptr;
  if (slab == nullptr || handle == 0) return nullptr;
  Standing& standing = slab->standings[index % kSlabStandings];
  const bool lives = standing.handle == handle && standing.place != Place::kEnded;
  return lives && !standing.thread().has(Thread::kHost) ? &standing : nullptr;
}

void for_each_standing(FunctionRef<void(Standing&)> visit) {
  for (Slab* slab : std::span(slabs, slab_limit)) {
    if (slab == nullptr) continue;
    for (Standing& standing : slab->standings) {
      if (standing.handle != 0 && standing.place != Place::kEnded) visit(standing);
    }
  }
}

void enqueue(Standing& standing, End end) {
  if (standing.suspensions != 0) {
    standing.place = Place::kHeld;
    return;
  }
  standing.place = Place::kQueued;
  standing.queue = &queue_for(standing);
  standing.ticket = end == End::kFront ? -++kernel.last_ticket : ++kernel.last_ticket;
  standing.queue->add(standing.entry, standing.level, end == End::kFront);
}

void dequeue(Standing& standing) {
  std::exchange(standing.queue, nullptr)->remove(standing.entry, standing.level);
  standing.place = Place::kWaiting;
}

Standing* first_for(const Seat& seat, Level level) {
  Standing* first = nullptr;
  for (const Waiter* entry : {seat.own.at(level).front(), kernel.shared.at(level).front()}) {
    Standing* standing = entry != nullptr ? &standing_of(*entry->thread) : nullptr;
    if (standing != nullptr && (first == nullptr || standing->ticket < first->ticket)) {
      first = standing;
    }
  }
  return first;
}

Standing* first_for(const Seat& seat) {
  return first_for(seat, std::max(seat.own.top(), kernel.shared.top()));
}

void take_seat(Decision& decision, Standing& standing, Worker& worker) {
  Seat& seat = seat_of(worker);
  if (seat.occupant == &standing) return;
  leave_seat(decision, standing);
  if (seat.occupant != nullptr) leave_seat(decision, *seat.occupant);
  seat.occupant = &standing;
  seat.wanted = false;
  standing.seat = &seat;
  standing.place = Place::kSeated;
  standing.keeps_its_turn = false;
  if (slices_are_asked_for) seat.occupied_at = platform::now();
  if (settings.yield_polls != 0) worker.requests.fetch_or(Worker::kCountPolls);
}

void leave_seat(Decision& decision, Standing& standing) {
  Seat* seat = std::exchange(standing.seat, nullptr);
  if (seat == nullptr) return;
  seat->occupant = nullptr;
  seat->wanted = false;
  standing.place = Place::kWaiting;
  if (slices_are_asked_for) standing.slice_used += platform::now() - seat->occupied_at;
  wake_all(standing.suspenders, HD_OK, decision.woken);
}

bool must_leave(const Seat& seat) {
  const Standing* occupant = seat.occupant;
  return occupant != nullptr &&
         (kernel.frozen || occupant->suspensions != 0 || occupant->turn_is_over ||
          (has_bands() && &queue_for(*occupant) != &seat.own));
}

void resume_fully(Standing& standing) {
  standing.suspensions = 0;
  if (standing.place == Place::kHeld) enqueue(standing, End::kBack);
}

void clear_kernel() {
  std::construct_at(&kernel.lock);
  std::construct_at(&kernel.all_still);
  std::construct_at(&kernel.shared);
  kernel.frozen = false;
  kernel.closing.store(false);
  for (const Worker& worker : all_workers()) std::construct_at(&seat_of(worker));
}

void free_standings() {
  for (Slab*& slab : std::span(slabs, std::exchange(slab_limit, 0))) {
    platform::destroy(std::exchange(slab, nullptr));
  }
}

}  // namespace heddle::sched::priority
