#include "gc/collection.h"

#include <optional>

#include "gc/address_map.h"
#include "gc/ephemerons.h"
#include "gc/finalizers.h"
#include "gc/mark_team.h"
#include "gc/pacer.h"
#include "gc/stranded_threads.h"
#include "gc/verifier.h"
#include "gc/worker_heap.h"
#include "platform/clock.h"
#include "sched/current.h"
#include "sched/observer.h"
#include "sched/settings.h"
#include "sched/spark_pool.h"

namespace heddle::gc::collection {
namespace {

using sched::observer::Phase;

// What verification may cost per allocation under stress. A small heap is checked every time.
constexpr size_t kVerifiedBytesPerAllocation = 1 * kKiB;

constexpr size_t kQuietStepBytes = 8 * kMiB;

// Used only during pauses. The lists are empty between them, and kept for their capacity.
struct Collector {
  State black() const { return odd_is_black ? kOldOdd : kOldEven; }
  State white() const { return kOld ^ black(); }

  bool odd_is_black;
  Nursery nursery;
  Vector<uintptr_t> cards;
  Vector<sched::Thread*> threads;
  sched::Finding finding;
};

constinit Global<Collector> collector;

void take_threads(Scope scope) {
  sched::take_threads(scope == Scope::kAll ? sched::ThreadSet::kAll : sched::ThreadSet::kChanged,
                      collector->threads);
}

void mark_from_roots(Scope scope) {
  Vector<sched::Thread*>& threads = collector->threads;
  Vector<uintptr_t>& cards = collector->cards;
  roots::trace(mark_team::leader(), scope);
  finalizers::trace(mark_team::leader(), scope);
  mark_team::mark(threads.size() + cards.size(), [&](Marker& marker, size_t index) {
    if (index >= threads.size()) return trace_card(marker, cards[index - threads.size()]);
    marker.trace_thread(*threads[index]);
  });
  threads.clear();
  cards.clear();
}

// Once nothing reachable is left in an `unmarked` state.
void settle_weak_references(Scope scope, State unmarked) {
  const sched::observer::Span span(Phase::kWeakReferences);
  ephemerons::resolve(scope, unmarked);
  finalizers::find_due(scope, unmarked);
  sched::remove_sparks_if(scope == Scope::kRecent, [unmarked](const sched::SparkHead& spark) {
    return address_map::find(&spark).is(unmarked);
  });
}

Outcome mark_everything() {
  const State unmarked = kYoung | collector->white();
  const bool seeks_stranded = StrandedThreads::are_sought();
  mark_team::set_rules(
      {.black = collector->black(),
       .follow = unmarked,
       .stacks_are_awaited = seeks_stranded && StrandedThreads::may_share_stacks()});
  collector->cards.clear();  // They would keep alive what only dead objects point to.
  take_threads(Scope::kAll);
  std::optional<StrandedThreads> stranded;
  if (seeks_stranded) stranded.emplace(collector->threads, unmarked);
  mark_from_roots(Scope::kAll);
  if (stranded) collector->finding.add_unreachable(stranded->find());
  settle_weak_references(Scope::kAll, unmarked);
  const MarkTally tally = mark_team::take_tally();
  return {.retained_bytes = tally.followed_bytes,
          .root_bytes = tally.root_bytes,
          .finished_major = true};
}

// Outside a major cycle nothing is white, so nothing is deferred.
Outcome mark_young(Scope root_scope) {
  mark_team::set_rules(
      {.black = collector->black(), .follow = kYoung, .defer = collector->white()});
  take_threads(root_scope);
  mark_from_roots(root_scope);
  settle_weak_references(Scope::kRecent, kYoung);
  const MarkTally tally = mark_team::take_tally();
  return {.promoted_bytes = tally.followed_bytes,
          .retained_bytes = tally.deferred_bytes,
          .root_bytes = tally.root_bytes};
}

void advance_major(size_t budget, Outcome& outcome) {
  mark_team::set_rules({.black = collector->black(), .follow = collector->white()});
  outcome.finished_major = mark_team::mark_deferred(budget);
  if (outcome.finished_major) settle_weak_references(Scope::kAll, collector->white());
  outcome.retained_bytes += mark_team::take_tally().followed_bytes;
}

Outcome mark(const Plan& plan) {
  const sched::observer::Span span(Phase::kMark);
  const bool starts_major = plan.major != Plan::Major::kNone && !pacer::major_in_progress();
  if (starts_major) collector->odd_is_black = !collector->odd_is_black;
  Outcome outcome = plan.major == Plan::Major::kWhole
                        ? mark_everything()
                        : mark_young(starts_major ? Scope::kAll : Scope::kRecent);
  if (plan.major == Plan::Major::kIncrement) advance_major(plan.budget, outcome);
  outcome.started_major = starts_major;
  return outcome;
}

void verify(Cause cause, State dead) {
  const sched::observer::Span span(Phase::kVerify);
  if (cause == Cause::kStress) {
    verifier::check_heap_within(pacer::stress() * kVerifiedBytesPerAllocation, collector->nursery,
                                dead);
  } else {
    verifier::check_heap(collector->nursery, dead);
  }
}

void run(Cause cause, const Plan& plan) {
  sched::observer::Span span(plan.major == Plan::Major::kNone ? Phase::kMinorCollection
                                                              : Phase::kMajorStep);
  sweeper::finish();
  WorkerHeap::for_each(
      [](WorkerHeap& heap) { heap.surrender(collector->nursery, collector->cards); });

  const Outcome outcome = mark(plan);
  const State dead = outcome.finished_major ? kYoung | collector->white() : kYoung;
  if (sched::settings.gc_verify != 0) verify(cause, dead);
  pacer::record(outcome);

  const size_t bytes_to_keep = cause == Cause::kQuiet ? 0 : pacer::headroom();
  if (outcome.finished_major) {
    span.turned_out_to_be(Phase::kMajorCollection);
    mark_team::shrink();
    sweeper::begin_major(collector->nursery, dead, bytes_to_keep);
  } else {
    sweeper::begin_minor(collector->nursery, bytes_to_keep);
  }
}

// Only a major cycle that takes one pause can leave threads out of its roots.
Plan plan_paced_collection() {
  const Plan plan = pacer::plan_collection();
  const bool starts_major = plan.major != Plan::Major::kNone && !pacer::major_in_progress();
  return starts_major && StrandedThreads::are_sought() ? Plan{Plan::Major::kWhole} : plan;
}

void run_pause(Cause cause) {
  switch (cause) {
    case Cause::kPacing:
      if (pacer::collection_due()) run(cause, plan_paced_collection());
      break;
    case Cause::kStress: run(cause, pacer::plan_stress_collection()); break;
    case Cause::kQuiet: run(cause, {Plan::Major::kIncrement, kQuietStepBytes}); break;
    case Cause::kMinorRequest: run(cause, {}); break;
    case Cause::kMajorRequest:
      // A cycle under way has marked objects that may have died since, so it does not count.
      if (pacer::major_in_progress()) run(cause, {Plan::Major::kIncrement, SIZE_MAX});
      run(cause, {Plan::Major::kWhole});
      break;
  }
}

}  // namespace

void collect(Cause cause) {
  sched::Finding finding;
  const auto job = [cause, &finding] {
    const hd_time start = platform::now();
    run_pause(cause);
    finding = std::exchange(collector->finding, {});
    pacer::record_pause(platform::now() - start);
  };
  sweeper::finish();  // While the other workers still run.
  if (cause != Cause::kPacing) {
    sched::pause(job);
  } else if (!sched::try_pause(job)) {
    return;
  }
  finalizers::dispatch();
  finding.announce();
}

void stop() { collector.reset(); }

}  // namespace heddle::gc::collection

void hd_gc_collect(hd_collection kind) {
  using namespace heddle::gc::collection;
  heddle::sched::green_thread(__func__);
  collect(kind == HD_COLLECT_MINOR ? Cause::kMinorRequest : Cause::kMajorRequest);
}
