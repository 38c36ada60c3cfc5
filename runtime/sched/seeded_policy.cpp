#include "sched/seeded_policy.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "sched/idle.h"
#include "sched/seeded.h"
#include "sched/strategy.h"

namespace heddle::sched {
namespace {

class SeededPolicy final : public Policy {
 public:
  // False if memory ran out.
  bool start(uint64_t seed) {
    strategy_ = create_strategy(seed);
    if (strategy_ == nullptr) return false;
    steps_to_change_ = strategy_->steps_to_next_change();
    ready_.store(0);
    return true;
  }

  hd_status admit(Thread& thread, const hd_thread_options& /*options*/,
                  const Thread* /*creator*/) override {
    const std::lock_guard held(lock_);
    strategy_->admit(thread);
    return HD_OK;
  }

  void make_ready(Thread& thread, Arrival how) override {
    if (how == Arrival::kYielded) pass_time(kYieldTime);
    {
      const std::lock_guard held(lock_);
      if (strategy_->add(thread, how)) workers.all[0].requests.fetch_or(Worker::kMakeRoom);
      ready_.fetch_add(1);  // seq_cst: see idle.h.
    }
    wake_worker(workers.all[0]);
  }

  Thread* pick(Worker& worker) override {
    const std::lock_guard held(lock_);
    worker.requests.fetch_and(~Worker::kMakeRoom);  // It was for the last thread.
    if (ready_.load() == 0) return nullptr;
    ready_.fetch_sub(1);
    return &strategy_->take();
  }

  bool has_work_for(const Worker& /*worker*/) override { return ready_.load() != 0; }

  void count_poll(Thread& self) override { count_switch_point(self); }

  void count_switch_point(Thread& self) override {
    if (ready_.load(std::memory_order_relaxed) == 0 || --steps_to_change_ != 0) return;
    const std::lock_guard held(lock_);
    steps_to_change_ = strategy_->steps_to_next_change();
    self.running_worker().requests.fetch_or(Worker::kPreempt);
  }

  bool gives_way(Thread& self, uint32_t requests) override {
    const std::lock_guard held(lock_);
    if (ready_.load() == 0) return false;
    if ((requests & Worker::kPreempt) != 0) strategy_->demote(self);
    return true;
  }

  void reset_after_fork(Thread& /*survivor*/) override {
    std::construct_at(&lock_);
    strategy_->forget_ready_threads();
    ready_.store(0);
  }

  void stop() override { platform::destroy(std::exchange(strategy_, nullptr)); }

 private:
  // Guards the strategy, since a host thread may wake or spawn a thread.
  platform::RankedSpinLock<platform::LockRank::kPolicy> lock_;
  Strategy* strategy_ = nullptr;
  std::atomic<size_t> ready_{0};  // Changed under the lock.
  uint64_t steps_to_change_ = 0;  // The running thread's.
};

constinit SeededPolicy seeded_policy;

}  // namespace

Policy* start_seeded_policy(uint64_t seed) {
  return seeded_policy.start(seed) ? &seeded_policy : nullptr;
}

}  // namespace heddle::sched
