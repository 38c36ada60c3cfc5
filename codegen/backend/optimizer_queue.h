// Counts the ticks of quick code, and has the hottest sites optimised on another OS thread.
//
// That thread exists only while there is work. It is unknown to the runtime and takes no signals.
// Locks: turn_mutex_, compile_mutex_, queue_mutex_, in that order. None is held across a safepoint.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "backend/backend.h"

namespace heddle::backend {

class OptimizerQueue {
 public:
  /// Optimises a site and returns the new code. One call runs at a time.
  using Compile = std::function<void*(uint32_t site)>;

  /// `parents` has, for each site, the one that encloses it. The queue must never be destroyed.
  OptimizerQueue(const std::vector<std::optional<uint32_t>>& parents, Tiering tiering,
                 Compile compile);

  /// Counts one pass of a site, and returns its optimised code once there is any.
  void* tick(uint32_t site);

  /// Roughly how often a site has been passed; racing threads lose counts.
  uint64_t ticks(uint32_t site) const { return sites_[site].ticks.load(std::memory_order_relaxed); }

  /// For pthread_atfork. A fork waits for the compilation in progress, so LLVM's state is whole.
  void before_fork();
  void after_fork(bool in_child);

 private:
  struct SiteState {
    std::atomic<uint64_t> ticks{0};
    /// The site asks to be optimised when its ticks reach this.
    std::atomic<uint64_t> threshold{0};
    std::atomic<void*> code{nullptr};
    std::optional<uint32_t> parent;
  };

  void request(uint32_t site);
  void start_thread();
  void drain();
  std::optional<uint32_t> take_hottest();
  void optimize(uint32_t site);

  Tiering tiering_;
  Compile compile_;
  std::vector<SiteState> sites_;

  /// Held while waiting for compile_mutex_, so that the optimiser cannot take it back from a fork.
  std::mutex turn_mutex_;
  std::mutex compile_mutex_;
  std::mutex queue_mutex_;
  std::vector<uint32_t> queue_;
  bool draining_ = false;
};

}  // namespace heddle::backend
