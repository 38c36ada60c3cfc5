// Select over channels.
//
// It locks all its channels, in address order, and tries the cases in a random order. If none is
// ready it joins a list of each and arms its one wait before it lets go of any. Whoever wins that
// wait carries out the case, exactly as for a plain sender or receiver; the others pass it over.
// So exactly one case happens, and two selects that meet cannot both go to sleep.
#include <algorithm>
#include <span>

#include "heddle/primitives.h"
#include "sched/seeded.h"
#include "sync/channel.h"

namespace heddle::sync {
// An array that is on the stack while it is short.
template <typename T>
class Scratch {
 public:
  explicit Scratch(size_t count) : items_(few_) {
    if (count <= std::size(few_)) return;
    const bool fits = count <= SIZE_MAX / sizeof(T);
    items_ = fits ? static_cast<T*>(platform::allocate(count * sizeof(T))) : nullptr;
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() {
    if (items_ != few_) platform::deallocate(items_);
  }

  // Null if memory ran out.
  T* data() { return items_; }

 private:
  T few_[8];
  T* items_;
};

namespace {

// A number below `bound`. Each worker has a sequence, which the seed moves; host threads share one.
size_t random_below(const Thread& self, size_t bound) {
  static constinit std::atomic<uint32_t> host_draws{0};
  uint32_t draw = self.has(Thread::kHost) ? host_draws.fetch_add(1, std::memory_order_relaxed)
                                          : self.running_worker().selections++;
  draw += static_cast<uint32_t>(sched::settings.seed) << 16;
  for (int round = 0; round < 3; ++round) draw = (draw ^ draw >> 15) * 0x9E3779B1U + 1;
  return uint64_t{draw} * bound >> 32;
}

}  // namespace

class Selection {
 public:
  struct Outcome {
    hd_status status;
    size_t chosen = 0;
    void* received = nullptr;
  };

  explicit Selection(std::span<const hd_select_case> cases)
      : cases_(cases),
        order_storage_(cases.size()),
        channel_storage_(cases.size()),
        waiter_storage_(cases.size()) {}

  Outcome run(Thread& self, hd_time deadline) {
    if (!arrange(self)) return {HD_NO_MEMORY};
    for (;;) {
      ThreadList woken;
      lock_all();
      const Outcome outcome = try_cases(self, woken);
      if (outcome.status == HD_TIMED_OUT) return wait(self, deadline);
      unlock_all();
      make_ready(woken);
      if (outcome.status != HD_NO_MEMORY) return outcome;
      if (!make_room(channel_of(outcome.chosen))) return {HD_NO_MEMORY};
    }
  }

 private:
  Channel& channel_of(size_t index) const { return Channel::from(cases_[index].channel); }
  bool sends(size_t index) const { return cases_[index].operation == HD_SELECT_SEND; }

  bool arrange(const Thread& self) {
    size_t* order = order_storage_.data();
    Channel** channels = channel_storage_.data();
    if (order == nullptr || channels == nullptr || waiter_storage_.data() == nullptr) return false;
    size_t count = 0;
    for (size_t index = 0; index < cases_.size(); ++index) {
      if (cases_[index].channel == nullptr) continue;
      channels[count] = &channel_of(index);
      order[count] = index;
      std::swap(order[count], order[random_below(self, count + 1)]);
      ++count;
    }
    std::sort(channels, channels + count, std::less<>());
    order_ = {order, count};
    channels_ = {channels, std::unique(channels, channels + count)};
    waiters_ = {waiter_storage_.data(), count};
    return true;
  }

  void lock_all() const {
    for (Channel* channel : channels_) channel->guard_.lock();
  }
  void unlock_all() const {
    for (Channel* channel : channels_) channel->guard_.unlock();
  }

  // HD_TIMED_OUT if no case is ready. HD_NO_MEMORY if the chosen one needs a larger buffer first.
  Outcome try_cases(const Thread& self, ThreadList& woken) const {
    for (const size_t index : order_) {
      Channel& channel = channel_of(index);
      if (void* value = nullptr; !sends(index) && channel.take(value, woken)) {
        return {HD_OK, index, value};
      }
      if (channel.closed_) return {HD_CLOSED, index};
      if (!sends(index)) continue;
      if (channel.give(self, cases_[index].value, woken)) return {HD_OK, index};
      if (channel.buffer_.length() >= channel.capacity()) continue;
      if (channel.buffer_.full()) return {HD_NO_MEMORY, index};
      channel.buffer_.push_back(cases_[index].value);
      return {HD_OK, index};
    }
    return {HD_TIMED_OUT};
  }

  // No lock_guard: growing drops the lock, and the out-of-memory hook may unwind meanwhile.
  static bool make_room(Channel& channel) {
    channel.guard_.lock();
    const bool has_room = !channel.buffer_.full() || channel.grow();
    channel.guard_.unlock();
    return has_room;
  }

  // Releases the locks.
  Outcome wait(Thread& self, hd_time deadline) {
    const sched::SeveralObjects objects{reinterpret_cast<const void* const*>(channels_.data()),
                                        channels_.size(), sizeof(void*), waiters_};
    const sched::WaitReason reason{"any of several channels", &objects,
                                   sched::WaitReason::Kind::kSeveral};
    if (const hd_status refusal = reason_not_to_wait(self, reason, deadline); refusal != HD_OK) {
      unlock_all();
      return {refusal};
    }
    for (size_t i = 0; i < order_.size(); ++i) {
      Channel& channel = channel_of(order_[i]);
      new (&waiters_[i]) sched::ExtraWaiter{{&self}, cases_[order_[i]].value};
      (sends(order_[i]) ? channel.senders_ : channel.receivers_).push_back(waiters_[i]);
    }
    arm(self, reason);
    unlock_all();
    Outcome outcome{park(self, deadline)};
    outcome.chosen = leave_lists();
    // The waiters are about to go, and a report may still ask about this wait.
    self.reason = {reason.what};
    if (outcome.status == HD_OK && !sends(outcome.chosen)) {
      outcome.status = channel_of(outcome.chosen).accept(self, outcome.received);
    }
    return outcome;
  }

  // Returns the case whose waiter was woken, if one was.
  size_t leave_lists() {
    size_t served = 0;
    for (size_t i = 0; i < order_.size(); ++i) {
      sched::Waiter& waiter = waiters_[i];
      const std::lock_guard held(channel_of(order_[i]).guard_);
      if (waiter.list != nullptr) {
        waiter.list->remove(waiter);
      } else if (!waiter.was_passed_over()) {
        served = order_[i];
      }
    }
    return served;
  }

  std::span<const hd_select_case> cases_;
  std::span<size_t> order_;                // The cases that have a channel, shuffled.
  std::span<Channel*> channels_;           // Each once, in the order of locking.
  std::span<sched::ExtraWaiter> waiters_;  // One for each entry of `order_`.
  Scratch<size_t> order_storage_;
  Scratch<Channel*> channel_storage_;
  Scratch<sched::ExtraWaiter> waiter_storage_;
};

}  // namespace heddle::sync

using namespace heddle;
using namespace heddle::sync;

hd_status hd_select(const hd_select_case* cases, size_t count, hd_time deadline, size_t* chosen,
                    void** received) {
  sched::switch_point();
  const std::span all(cases, count);
  if (std::ranges::any_of(all, [](auto& each) { return each.operation > HD_SELECT_SEND; })) {
    return HD_INVALID;
  }
  const auto operation = [&](Thread& self) {
    const Selection::Outcome outcome = Selection(all).run(self, deadline);
    if (outcome.status == HD_OK || outcome.status == HD_CLOSED) *chosen = outcome.chosen;
    const bool has_received =
        outcome.status == HD_OK && all[outcome.chosen].operation == HD_SELECT_RECEIVE;
    if (has_received && received != nullptr) *received = outcome.received;
    return outcome.status;
  };
  if (Thread* self = sched::running_thread()) return operation(*self);
  *chosen = count;
  const auto in_heap = [](auto& each) { return hd_gc_object_start(each.channel) != nullptr; };
  return operate_from_host(std::ranges::any_of(all, in_heap), operation);
}
