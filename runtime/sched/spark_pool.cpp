#include "sched/spark_pool.h"

#include <algorithm>

#include "sched/idle.h"
#include "sched/lifecycle.h"
#include "sched/monitor.h"

namespace heddle::sched {
namespace {

bool has_started(const SparkHead& spark) { return spark.started.load(std::memory_order_relaxed); }

// The sparks are in slots from `head_` up to `tail_`. Takers advance the head under the lock, which
// is a leaf. The owner fills the slot at the tail without it, and takes it to move anything.
class alignas(128) SparkPool {
 public:
  bool empty() const { return head_.load() >= tail_.load(); }

  void offer(SparkHead& spark) {
    size_t tail = tail_.load(std::memory_order_relaxed);
    const bool was_full = tail == capacity_;
    if (was_full) [[unlikely]] {
      if (!make_room()) return;
      tail = tail_.load(std::memory_order_relaxed);
    }
    slots_[tail] = &spark;
    if (needs_a_worker()) [[unlikely]]
      return publish_and_wake(tail);
    tail_.store(tail + 1, std::memory_order_release);  // Publishes the slot and the spark.
    // No worker goes to sleep beside a pool that is not empty, so only the first spark in one, or
    // in one that has just been moved about, pays for the handshake of idle.h. If `head_` was read
    // just as the pool emptied, the next spark wakes a worker, or the owner gets to this one.
    if (was_full || head_.load(std::memory_order_relaxed) == tail) announce_work();
  }

  SparkHead* take() {
    if (empty()) return nullptr;
    if (owner_is_waking_.load()) {
      platform::yield_cpu();
      return nullptr;
    }
    const std::lock_guard held(lock_);
    const size_t tail = tail_.load(std::memory_order_acquire);
    size_t head = head_.load(std::memory_order_relaxed);
    while (head < tail && has_started(*slots_[head])) ++head;
    SparkHead* spark = head < tail ? slots_[head++] : nullptr;
    head_.store(head);
    return spark;
  }

  void remove_if(bool only_recent, FunctionRef<bool(const SparkHead&)> is_dead) {
    const size_t head = head_.load();
    SparkHead** from = slots_ + (only_recent ? std::max(head, recent_) : head);
    SparkHead** end = std::remove_if(from, slots_ + tail_.load(), [&](const SparkHead* spark) {
      return is_dead(*spark) || has_started(*spark);
    });
    recent_ = end - slots_;
    tail_.store(recent_);
  }

  void reset() {
    platform::deallocate(slots_);
    std::construct_at(this);
  }

 private:
  static constexpr size_t kFirstCapacity = 256;

  static bool needs_a_worker() {
    return idle_counts.idle.load(std::memory_order_relaxed) != 0 &&
           idle_counts.searching.load(std::memory_order_relaxed) == 0;
  }

  // The woken worker may well take the owner's core. It is kept off until the owner is back, so
  // that a wake-up alone does not decide which of them gets to the spark first.
  [[gnu::noinline]] void publish_and_wake(size_t tail) {
    owner_is_waking_.store(true);
    tail_.store(tail + 1);
    wake_any_worker();
    owner_is_waking_.store(false);
  }

  // Drops the sparks that have started, and grows unless that has freed half of the slots.
  [[gnu::noinline]] bool make_room() {
    if (!start_monitor()) return false;
    {
      const std::lock_guard held(lock_);
      size_t kept = 0;
      size_t recent = 0;
      for (size_t i = head_.load(std::memory_order_relaxed); i < capacity_; ++i) {
        if (!has_started(*slots_[i])) slots_[kept++] = slots_[i];
        if (i < recent_) recent = kept;
      }
      recent_ = recent;
      head_.store(0, std::memory_order_relaxed);
      tail_.store(kept, std::memory_order_relaxed);
    }
    const size_t size = tail_.load(std::memory_order_relaxed);
    if (2 * size >= capacity_) grow(size);
    return size < capacity_;
  }

  void grow(size_t size);

  std::atomic<size_t> head_{0};
  std::atomic<size_t> tail_{0};
  SparkHead** slots_ = nullptr;
  size_t capacity_ = 0;
  size_t recent_ = 0;  // The slots from here on were filled since the last collection.
  platform::SpinLock lock_;
  std::atomic<bool> owner_is_waking_{false};
};

constinit SparkPool pools[kMaxWorkers];
constinit std::atomic<bool> pools_in_use{false};

void SparkPool::grow(size_t size) {
  const size_t capacity = std::max(2 * capacity_, kFirstCapacity);
  auto* slots = static_cast<SparkHead**>(platform::allocate(capacity * sizeof(SparkHead*)));
  if (slots == nullptr) return;
  pools_in_use.store(true);
  std::copy_n(slots_, size, slots);
  {
    const std::lock_guard held(lock_);
    std::swap(slots_, slots);
  }
  capacity_ = capacity;
  platform::deallocate(slots);
}

std::span<SparkPool> used_pools() {
  return {pools, pools_in_use.load() ? workers.created.load() : 0};
}

}  // namespace

void offer_spark(Worker& worker, SparkHead& spark) { pools[worker.index].offer(spark); }

bool sparks_are_on_offer() {
  return !std::ranges::all_of(used_pools(), &SparkPool::empty) && !workers.closing.load();
}

Thread* start_spark_thread(Worker& worker) {
  const std::span<SparkPool> candidates = used_pools();
  for (size_t i = 0; i < candidates.size(); ++i) {
    SparkHead* spark = candidates[(worker.index + i) % candidates.size()].take();
    if (spark == nullptr) continue;
    // With no thread to be had, it is left to whoever wants its value.
    const hd_thread_options options = {.size = sizeof options, .flags = HD_THREAD_DETACHED};
    Thread* thread = nullptr;
    return create_thread(options, run_spark_thread, spark, thread) == HD_OK ? thread : nullptr;
  }
  return nullptr;
}

void remove_sparks_if(bool only_recent, FunctionRef<bool(const SparkHead&)> is_dead) {
  for (SparkPool& pool : used_pools()) pool.remove_if(only_recent, is_dead);
}

void forget_sparks() {
  for (SparkPool& pool : used_pools()) pool.reset();
  pools_in_use.store(false);
}

}  // namespace heddle::sched
