#include "sched/pause.h"

#include "platform/clock.h"
#include "sched/current.h"
#include "sched/observer.h"

namespace heddle::sched {

alignas(64) constinit std::atomic<bool> pausing{false};

namespace {

// Tells the stopped that something has changed: the pause is over, or there is a job to share.
class Bulletin {
 public:
  uint32_t edition() const { return edition_.load(); }

  void publish() {
    edition_.fetch_add(1);
    if (sleepers_.load() != 0) platform::futex_wake_all(edition_);
  }

  // Most pauses are shorter than a sleep and a wake-up, so spin first, if there are cores for it.
  void await_newer_than(uint32_t seen, bool spin) {
    constexpr unsigned kSpins = 4000;
    for (unsigned i = 0; spin && i < kSpins; ++i) {
      if (edition() != seen) return;
      platform::cpu_relax();
    }
    sleepers_.fetch_add(1);
    platform::futex_wait(edition_, seen);
    sleepers_.fetch_sub(1);
  }

  void forget_sleepers() { sleepers_.store(0); }

 private:
  std::atomic<uint32_t> edition_{0};
  std::atomic<uint32_t> sleepers_{0};
};

// A job that the pauser shares with stopped workers.
struct Loan {
  std::atomic<uint32_t> number{0};
  std::atomic<int32_t> places{0};
  std::atomic<int32_t> borrowed{0};  // Counted before taking a place, so the recall misses nobody.
  const FunctionRef<void()>* job = nullptr;
};

alignas(64) constinit Bulletin bulletin;
constinit Loan loan;
constinit std::atomic<int32_t> excluding_hosts{0};

// `served` is the number of the last loan that this worker has seen to.
void serve_loan(uint32_t& served) {
  if (loan.places.load() <= 0) return;
  loan.borrowed.fetch_add(1);
  // While we count as borrowed, a loan that still has places cannot give way to the next.
  if (loan.places.load() > 0 && loan.number.load() != served && loan.places.fetch_sub(1) > 0) {
    served = loan.number.load();
    (*loan.job)();
  }
  loan.borrowed.fetch_sub(1);
}

void stop_everyone_but(const Worker& own) {
  constexpr unsigned kLooksBeforeNaps = 2000;
  constexpr hd_time kNap = 100 * platform::kMicrosecond;
  const observer::Span span(observer::Phase::kStopping);
  platform::Backoff backoff;
  for (unsigned looks = 0;; ++looks) {
    bool stopped = excluding_hosts.load() == 0;
    for (Worker& worker : all_workers()) {
      if (&worker == &own || worker.activity.load() != Worker::kRunning) continue;
      stopped = false;
      if (looks % 64 == 0 || looks > kLooksBeforeNaps) worker.request(Worker::kPause);
    }
    if (stopped) return;
    if (looks < kLooksBeforeNaps) {
      backoff.pause();
    } else {
      platform::Event().wait(platform::now() + kNap);  // Someone is in code that does not poll.
    }
  }
}

void resume_everyone() {
  // Marking them as running on their behalf makes the next pause wait until each has got somewhere.
  for (Worker& worker : all_workers()) {
    uintptr_t stopped = Worker::kStopped;
    worker.activity.compare_exchange_strong(stopped, Worker::kRunning);
  }
  pausing.store(false);
  bulletin.publish();
}

uintptr_t& exclusion_depth() { return this_tls().pause_exclusions; }

void exclude_pauses() {
  for (;;) {
    const uint32_t seen = bulletin.edition();
    excluding_hosts.fetch_add(1);  // seq_cst, as a worker's kRunning is.
    if (!pausing.load()) return;
    excluding_hosts.fetch_sub(1);
    bulletin.await_newer_than(seen, false);
  }
}

}  // namespace

void wait_out_pause(Worker& worker) {
  uint32_t served = 0;
  const bool spin = workers.active.load() <= usable_cpus;
  worker.activity.store(Worker::kStopped);
  for (;;) {
    const uint32_t seen = bulletin.edition();
    if (worker.activity.load() == Worker::kRunning) return;
    if (pausing.load()) {
      serve_loan(served);
      bulletin.await_newer_than(seen, spin);
    } else {
      // The pause ended without having seen us stop.
      worker.activity.store(Worker::kRunning);
      if (!pausing.load()) return;
      worker.activity.store(Worker::kStopped);
    }
  }
}

bool try_pause(FunctionRef<void()> job) {
  Thread& self = green_thread("a collection");
  Worker& worker = self.running_worker();
  bool won = false;
  self.context.call_as_suspended([&] {
    won = !pausing.exchange(true);
    if (!won) return wait_out_pause(worker);
    {
      const observer::Span span(observer::Phase::kPause);  // Over before the next can begin.
      stop_everyone_but(worker);
      job();
    }
    resume_everyone();
  });
  return won;
}

BorrowedWorkers::BorrowedWorkers(unsigned at_most, FunctionRef<void()> job) : job_(job), count_(0) {
  for (const Worker& worker : all_workers()) {
    if (count_ < at_most && worker.activity.load() == Worker::kStopped) ++count_;
  }
  if (count_ == 0) return;
  loan.job = &job_;
  loan.number.fetch_add(1);
  loan.places.store(static_cast<int32_t>(count_));
  bulletin.publish();
}

BorrowedWorkers::~BorrowedWorkers() {
  loan.places.store(0);
  for (platform::Backoff backoff; loan.borrowed.load() != 0;) backoff.pause();
}

void PauseExclusion::enter() {
  if (exclusion_depth()++ == 0) exclude_pauses();
}

void PauseExclusion::leave() {
  if (--exclusion_depth() == 0) excluding_hosts.fetch_sub(1);
}

PauseAllowance::PauseAllowance() {
  if (exclusion_depth() != 0) excluding_hosts.fetch_sub(1);
}

PauseAllowance::~PauseAllowance() {
  if (exclusion_depth() != 0) exclude_pauses();
}

void reset_pause_after_fork() {
  excluding_hosts.store(0);
  loan.borrowed.store(0);
  bulletin.forget_sleepers();
}

Mutator& current_mutator(const char* caller) {
  return *green_thread(caller).running_worker().mutator;
}

void for_each_mutator(FunctionRef<void(Mutator&)> visit) {
  for (Worker& worker : all_workers()) visit(*worker.mutator);
}

}  // namespace heddle::sched
