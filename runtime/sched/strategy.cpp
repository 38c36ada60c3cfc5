#include "sched/strategy.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace heddle::sched {
namespace {

// Preempts at random steps, and picks among the ready threads at random. It finds the bugs that
// need many switches close together.
class RandomWalk final : public Strategy {
 public:
  explicit RandomWalk(Dice dice) : dice_(dice), longest_stretch_(1 << dice_.between(1, 6)) {}

  bool add(Thread& thread, Arrival how) override {
    if (how == Arrival::kWoken) {
      ready_.push_back(&thread);
    } else {
      gave_way_ = &thread;
    }
    return false;
  }

  Thread& take() override {
    Thread* gave_way = std::exchange(gave_way_, nullptr);
    if (ready_.empty()) return *gave_way;
    std::swap(ready_[dice_.below(ready_.size())], ready_.back());
    Thread& taken = *ready_.back();
    ready_.pop_back();
    if (gave_way != nullptr) ready_.push_back(gave_way);
    return taken;
  }

  // Stretches grow as the run goes on, so that a long one is not spent on switching.
  uint64_t steps_to_next_change() override {
    constexpr uint64_t kChangesPerGrowth = 1024;
    return dice_.between(1, longest_stretch_ * (1 + changes_++ / kChangesPerGrowth));
  }

  void forget_ready_threads() override { ready_.clear(); }

 private:
  Dice dice_;
  uint64_t longest_stretch_;
  uint64_t changes_ = 0;
  platform::Vector<Thread*> ready_;
  Thread* gave_way_ = nullptr;  // Sits out one choice.
};

// Probabilistic concurrency testing (PCT): every thread has a random rank and the highest ready one
// runs; at a few random steps the running thread drops below all others. It finds the bugs that
// need one thread to stall while the rest get far ahead.
//
// The length of a run is not known beforehand. So the seed guesses it, and a run that outlasts its
// change points gets new ones, spread much wider. A thread that yields drops too, or one that spins
// would starve the thread that it is waiting for.
class RankedSearch final : public Strategy {
 public:
  explicit RankedSearch(Dice dice)
      : dice_(dice), depth_(dice_.between(1, 3)), horizon_(1 << dice_.between(3, 11)) {}

  void admit(const Thread& thread) override {
    if (thread.index >= ranks_.size()) ranks_.resize(thread.index + 1);
    ranks_[thread.index] = static_cast<int64_t>(dice_.next() >> 1);
  }

  bool add(Thread& thread, Arrival how) override {
    if (how == Arrival::kYielded) demote(thread);
    const int64_t rank = ranks_[thread.index];
    ready_.push_back({rank, &thread});
    std::ranges::push_heap(ready_, {}, &Entry::rank);
    return rank > running_rank_;
  }

  Thread& take() override {
    std::ranges::pop_heap(ready_, {}, &Entry::rank);
    const Entry highest = ready_.back();
    ready_.pop_back();
    running_rank_ = highest.rank;
    return *highest.thread;
  }

  uint64_t steps_to_next_change() override {
    if (changes_.empty()) plan_changes();
    const uint64_t step = changes_.back();
    changes_.pop_back();
    return std::max<uint64_t>(step - std::exchange(last_change_, step), 1);
  }

  void demote(const Thread& thread) override { ranks_[thread.index] = --lowest_rank_; }

  void forget_ready_threads() override { ready_.clear(); }

 private:
  struct Entry {
    int64_t rank;
    Thread* thread;
  };

  void plan_changes() {
    constexpr uint64_t kGrowth = 8;
    constexpr uint64_t kFarthestHorizon = uint64_t{1} << 40;
    for (uint64_t i = 0; i < depth_; ++i) changes_.push_back(dice_.between(1, horizon_));
    std::ranges::sort(changes_, std::greater());
    last_change_ = 0;
    horizon_ = std::min(horizon_ * kGrowth, kFarthestHorizon);
  }

  Dice dice_;
  uint64_t depth_;                      // Change points in each horizon.
  uint64_t horizon_;                    // In steps.
  platform::Vector<uint64_t> changes_;  // Those to come, the latest first.
  uint64_t last_change_ = 0;
  platform::Vector<int64_t> ranks_;  // By the thread's index.
  int64_t lowest_rank_ = 0;
  int64_t running_rank_ = 0;
  platform::Vector<Entry> ready_;  // A heap.
};

}  // namespace

Strategy* create_strategy(uint64_t seed) {
  if (seed % 3 == 0) return platform::create<RankedSearch>(Dice(seed));
  return platform::create<RandomWalk>(Dice(seed));
}

}  // namespace heddle::sched
