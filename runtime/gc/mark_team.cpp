#include "gc/mark_team.h"

#include <optional>

#include "gc/helper_threads.h"
#include "sched/observer.h"
#include "sched/settings.h"
#include "sched/world.h"

namespace heddle::gc::mark_team {
namespace {

// How much a marker scans between two looks at the others.
constexpr size_t kStepBytes = 8 * kKiB;
// How much the leader does before each call for help, which costs about as much.
constexpr size_t kSoloBytes = 128 * kKiB;
// Root tasks are claimed a few at a time, and each counts as this much work.
constexpr size_t kMaxTasksPerClaim = 16;
constexpr size_t kTaskBytes = 512;

constexpr size_t kUnlimited = SIZE_MAX;

// One parallel trace.
//
// Termination: a marker is busy from before it looks for work until it has found none, on its own
// stack, among the tasks or on any shelf. Only a busy marker makes work, so when none is busy, none
// is left. Markers may therefore join at any time, or never.
class Round {
 public:
  Round(size_t task_count, RootTask task, size_t budget)
      : task_count_(task_count), task_(task), budget_(budget) {}

  void lead();
  void help();

 private:
  void work(size_t marker_index);
  bool find_work(Marker& marker);
  bool run_tasks(Marker& marker);
  void report_progress(Marker& marker, size_t bytes);
  bool could_use_help(const Marker& marker) const;
  void recruit();
  bool tasks_remain() const { return next_task_.load(std::memory_order_relaxed) < task_count_; }
  bool work_is_offered() const;
  bool over_budget() const { return done_.load(std::memory_order_relaxed) >= budget_; }

  const size_t task_count_;
  const RootTask task_;
  const size_t budget_;

  // The leader's own.
  alignas(64) size_t since_recruiting_ = 0;
  size_t threads_woken_ = 0;
  std::optional<sched::BorrowedWorkers> borrowed_;  // Present once it has called for help.

  alignas(64) std::atomic<size_t> done_{0};  // In bytes, if there is a budget.
  std::atomic<size_t> next_task_{0};
  std::atomic<size_t> next_marker_{1};
  std::atomic<size_t> busy_{1};
};

struct Team {
  Vector<Marker*> markers;  // The first is the leader's.
  HelperThreads threads;
  std::atomic<Round*> open_round;
  std::atomic<size_t> visitors;  // Helpers that may be using the round.
};

constinit Global<Team> team;

// seq_cst here and in Round::lead, which is the mirror image: it closes the round, then counts the
// visitors. Either the helper sees the round closed, or the leader sees the helper and waits.
constexpr auto kVisitOpenRound = [] {
  ++team->visitors;
  if (Round* round = team->open_round.load()) round->help();
  --team->visitors;
};

void Round::lead() {
  work(0);
  if (!borrowed_) return;
  team->open_round.store(nullptr);
  borrowed_.reset();
  platform::Backoff backoff;
  while (team->visitors.load() != 0) backoff.pause();
}

void Round::help() {
  const size_t index = next_marker_++;
  if (index >= team->markers.size()) return;
  ++busy_;
  work(index);
}

void Round::work(size_t marker_index) {
  const sched::observer::Span span(sched::observer::Phase::kMarkerWork, marker_index);
  Marker& marker = *team->markers[marker_index];
  for (;;) {
    while (!over_budget() && (marker.gray_count() != 0 || find_work(marker))) {
      report_progress(marker, marker.drain(kStepBytes));
    }
    --busy_;
    for (platform::Backoff backoff; !work_is_offered(); backoff.pause()) {
      if (busy_.load() == 0 || over_budget()) return;
    }
    if (over_budget()) return;
    ++busy_;
  }
}

bool Round::find_work(Marker& marker) {
  if (marker.take_work_from(marker) || run_tasks(marker)) return true;
  return std::any_of(team->markers.begin(), team->markers.end(),
                     [&](Marker* victim) { return marker.take_work_from(*victim); });
}

bool Round::run_tasks(Marker& marker) {
  if (!tasks_remain()) return false;
  const size_t share = task_count_ / (kMaxTasksPerClaim * team->markers.size());
  const size_t count = std::clamp<size_t>(share, 1, kMaxTasksPerClaim);
  const size_t first = next_task_.fetch_add(count, std::memory_order_relaxed);
  for (size_t i = first; i < std::min(first + count, task_count_); ++i) task_(marker, i);
  report_progress(marker, count * kTaskBytes);
  return true;
}

void Round::report_progress(Marker& marker, size_t bytes) {
  if (budget_ != kUnlimited) done_.fetch_add(bytes, std::memory_order_relaxed);
  if (&marker == &leader()) {
    since_recruiting_ += bytes;
    if (since_recruiting_ >= kSoloBytes && could_use_help(marker)) recruit();
    if (!borrowed_) return;
  }
  marker.offer_work();
}

bool Round::could_use_help(const Marker& marker) const {
  const size_t helpers = borrowed_ ? borrowed_->count() + threads_woken_ : 0;
  return 1 + helpers < team->markers.size() && !over_budget() &&
         (marker.gray_count() > 1 || tasks_remain() || work_is_offered());
}

// Stopped workers are awake and come all at once. Each call doubles the threads that had to be
// woken.
void Round::recruit() {
  since_recruiting_ = 0;
  const size_t wanted = team->markers.size() - 1;
  if (!borrowed_) {
    team->open_round.store(this);
    borrowed_.emplace(wanted, kVisitOpenRound);
  }
  const size_t threads = std::min(2 * threads_woken_ + 1, wanted - borrowed_->count());
  team->threads.wake(threads_woken_, threads, "heddle-marker", kVisitOpenRound);
  threads_woken_ = threads;
}

bool Round::work_is_offered() const {
  return std::any_of(team->markers.begin(), team->markers.end(),
                     [](const Marker* marker) { return marker->offers_work(); });
}

void no_task(Marker& /*marker*/, size_t /*index*/) {}

void run_without_tasks(size_t budget) {
  const auto task = &no_task;
  Round(0, task, budget).lead();
}

}  // namespace

void set_rules(MarkRules rules) {
  while (team->markers.size() < sched::settings.gc_markers) {
    team->markers.push_back(new (platform::Allocator<Marker>().allocate(1)) Marker);
  }
  for (Marker* marker : team->markers) marker->set_rules(rules);
}

Marker& leader() { return *team->markers.front(); }

void mark(size_t task_count, RootTask task) { Round(task_count, task, kUnlimited).lead(); }

void mark() { run_without_tasks(kUnlimited); }

bool mark_deferred(size_t budget) {
  for (Marker* marker : team->markers) marker->resume_deferred();
  run_without_tasks(budget);
  bool finished = true;
  for (Marker* marker : team->markers) finished &= !marker->defer_remaining();
  return finished;
}

char* take_awaited_object() {
  for (Marker* marker : team->markers) {
    Vector<char*>& objects = marker->awaited_objects();
    if (objects.empty()) continue;
    char* object = objects.back();
    objects.pop_back();
    return object;
  }
  return nullptr;
}

MarkTally take_tally() {
  MarkTally total;
  for (Marker* marker : team->markers) total += marker->take_tally();
  return total;
}

void shrink() {
  for (Marker* marker : team->markers) marker->shrink();
}

void join_threads() { team->threads.join(); }

void stop() {
  join_threads();
  for (Marker* marker : team->markers) platform::destroy(marker);
  team.reset();
}

}  // namespace heddle::gc::mark_team
