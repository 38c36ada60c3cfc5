// The policy of the JIT: what is optimised, and when.
#include "backend/optimizer_queue.h"

#include <pthread.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

namespace heddle::backend {
namespace {

constexpr uint64_t kNever = UINT64_MAX;
// Optimising a small function takes as long as some hundred thousand ticks of quick code. Asking
// well before that costs only the time of another core.
constexpr uint64_t kBackgroundThreshold = 10000;
constexpr uint64_t kEagerThreshold = 20;
// A program that waits for the optimiser should have run for about as long first.
constexpr uint64_t kRepeatableThreshold = 1000000;
// A loop that left the job to the code around it asks again after this many times the threshold.
constexpr uint64_t kPatience = 32;
// Code that has been entered this often is likely to be entered again.
constexpr uint64_t kFewestEntries = 3;
// LLVM recurses deeply, and the default size follows `ulimit -s`.
constexpr size_t kThreadStackSize = size_t{16} << 20;

uint64_t threshold_of(Tiering tiering) {
  if (tiering == Tiering::kRepeatable) return kRepeatableThreshold;
  return tiering == Tiering::kEager ? kEagerThreshold : kBackgroundThreshold;
}

}  // namespace

OptimizerQueue::OptimizerQueue(const std::vector<std::optional<uint32_t>>& parents, Tiering tiering,
                               Compile compile)
    : tiering_(tiering), compile_(std::move(compile)), sites_(parents.size()) {
  for (size_t site = 0; site < parents.size(); ++site) {
    sites_[site].parent = parents[site];
    sites_[site].threshold = tiering == Tiering::kOff ? kNever : threshold_of(tiering);
  }
}

void* OptimizerQueue::tick(uint32_t site) {
  SiteState& state = sites_[site];
  const uint64_t count = ticks(site) + 1;
  state.ticks.store(count, std::memory_order_relaxed);
  if (count >= state.threshold.load(std::memory_order_relaxed)) [[unlikely]] {
    request(site);
  }
  // Pairs with the release in optimize, which comes after the code is in place.
  return state.code.load(std::memory_order_acquire);
}

void OptimizerQueue::request(uint32_t site) {
  if (sites_[site].threshold.exchange(kNever, std::memory_order_relaxed) == kNever) return;
  const int saved_errno = errno;
  bool was_draining = false;
  {
    const std::lock_guard lock(queue_mutex_);
    queue_.push_back(site);
    was_draining = std::exchange(draining_, true);
  }
  if (!was_draining) start_thread();
  errno = saved_errno;
}

void OptimizerQueue::start_thread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackSize);
  sigset_t all_signals;
  sigfillset(&all_signals);
  pthread_attr_setsigmask_np(&attributes, &all_signals);
  pthread_t thread;
  const auto body = [](void* self) -> void* {
    static_cast<OptimizerQueue*>(self)->drain();
    return nullptr;
  };
  const int failure = pthread_create(&thread, &attributes, body, this);
  pthread_attr_destroy(&attributes);

  if (failure != 0) {
    // The quick code goes on, and the next request tries again.
    const std::lock_guard lock(queue_mutex_);
    draining_ = false;
  } else if (tiering_ != Tiering::kBackground) {
    pthread_join(thread, nullptr);
  } else {
    pthread_detach(thread);
  }
}

void OptimizerQueue::drain() {
  for (;;) {
    std::unique_lock turn(turn_mutex_);
    const std::lock_guard lock(compile_mutex_);
    turn.unlock();
    const std::optional<uint32_t> site = take_hottest();
    if (!site) return;
    optimize(*site);
  }
}

std::optional<uint32_t> OptimizerQueue::take_hottest() {
  const std::lock_guard lock(queue_mutex_);
  if (queue_.empty()) {
    draining_ = false;
    return std::nullopt;
  }
  const auto hottest = std::max_element(
      queue_.begin(), queue_.end(), [&](uint32_t a, uint32_t b) { return ticks(a) < ticks(b); });
  const uint32_t site = *hottest;
  queue_.erase(hottest);
  return site;
}

// Code that starts further out is better and covers more, so a loop defers to the outermost loop or
// function around it that is still being entered.
void OptimizerQueue::optimize(uint32_t requester) {
  const auto is_optimized = [&](uint32_t site) {
    return sites_[site].code.load(std::memory_order_relaxed) != nullptr;
  };
  if (is_optimized(requester)) return;
  uint32_t chosen = requester;
  while (const std::optional<uint32_t> parent = sites_[chosen].parent) {
    if (is_optimized(*parent) || ticks(*parent) < kFewestEntries) break;
    chosen = *parent;
  }
  sites_[chosen].threshold.store(kNever, std::memory_order_relaxed);
  sites_[chosen].code.store(compile_(chosen), std::memory_order_release);

  // Requests from inside the chosen code are answered, unless their loops keep on running.
  const auto is_inside_chosen = [&](uint32_t site) {
    std::optional<uint32_t> outer = sites_[site].parent;
    while (outer && *outer != chosen) outer = sites_[*outer].parent;
    return outer.has_value();
  };
  const std::lock_guard lock(queue_mutex_);
  if (chosen != requester) queue_.push_back(requester);
  std::erase_if(queue_, [&](uint32_t site) {
    if (!is_inside_chosen(site)) return false;
    sites_[site].threshold.store(ticks(site) + kPatience * threshold_of(tiering_),
                                 std::memory_order_relaxed);
    return true;
  });
}

void OptimizerQueue::before_fork() {
  turn_mutex_.lock();
  compile_mutex_.lock();
  queue_mutex_.lock();
}

void OptimizerQueue::after_fork(bool in_child) {
  if (in_child) {
    // The child has no optimiser thread. Each site that was waiting asks again at its next tick.
    for (const uint32_t site : queue_) sites_[site].threshold.store(0, std::memory_order_relaxed);
    queue_.clear();
    draining_ = false;
  }
  queue_mutex_.unlock();
  compile_mutex_.unlock();
  turn_mutex_.unlock();
}

}  // namespace heddle::backend
