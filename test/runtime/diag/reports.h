// Collects the reports that the runtime delivers.
#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include "support/green.h"

namespace heddle::test {

struct SeenReport {
  hd_report_kind kind;
  std::string text;
  std::vector<hd_thread> threads;
  std::vector<hd_thread> holders;

  bool says(const std::string& words) const { return text.find(words) != std::string::npos; }
  bool names_only(const std::vector<hd_thread>& expected) const {
    return std::ranges::is_permutation(threads, expected);
  }
};

class Reports {
 public:
  explicit Reports(hd_report_hooks hooks = {}) {
    hooks.size = sizeof hooks;
    hooks.data = this;
    hooks.on_report = [](void* data, const hd_report* report) {
      auto& self = *static_cast<Reports*>(data);
      std::unique_lock held(self.lock_);
      self.seen_.push_back(copy(*report));
      const bool is_first = self.seen_.size() == 1;
      held.unlock();
      if (is_first && self.during_first) self.during_first();
    };
    hd_set_report_hooks(&hooks);
  }
  Reports(const Reports&) = delete;
  ~Reports() { hd_set_report_hooks(nullptr); }

  static SeenReport copy(const hd_report& report) {
    SeenReport seen{report.kind, report.text};
    for (size_t i = 0; i < report.thread_count; ++i) {
      const hd_report_thread& thread = *report.threads[i];
      seen.threads.push_back(thread.thread);
      seen.holders.push_back(thread.holder != nullptr ? thread.holder->thread : 0);
    }
    return seen;
  }

  size_t count() {
    const std::lock_guard held(lock_);
    return seen_.size();
  }

  // Waits for the report with that number, from 0.
  SeenReport await(size_t number) {
    until([&] { return count() > number; });
    const std::lock_guard held(lock_);
    return seen_[number];
  }

  // Runs inside the delivery of the first report, and so holds up the thread that found it.
  Body during_first;

 private:
  std::mutex lock_;
  std::vector<SeenReport> seen_;
};

inline void interrupt_and_join(const std::vector<hd_thread>& threads) {
  for (const hd_thread thread : threads) hd_interrupt(thread, 1);
  std::ranges::for_each(threads, join);
}

}  // namespace heddle::test
