// The portable poller. Each interest is good for one notice, and each poll costs as much as there
// are descriptors being waited for.
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "platform/allocator.h"
#include "platform/clock.h"
#include "platform/futex.h"
#include "platform/poller.h"
#include "platform/saved_errno.h"

namespace heddle::platform {
namespace {

class PollPoller final : public Poller {
 public:
  bool open() { return pipe2(wakeup_, O_CLOEXEC | O_NONBLOCK) == 0; }

  bool watch(int number, PollerSlot& slot, uint32_t readiness, uint64_t tag) override {
    const std::lock_guard held(lock_);
    if (tag < slot.tag.load()) return true;
    if (slot.tag.exchange(tag) != tag && slot.watched.exchange(0) != 0) remove(slot);
    const uint32_t watched = slot.watched.fetch_or(readiness);
    if (watched == 0) {
      slot.position = interests_.size();
      interests_.push_back({number, &slot, tag});
    }
    if ((readiness & ~watched) != 0) restart_sleeper();
    return true;
  }

  // A poll in progress keeps the file open, so it has to end before this returns.
  void forget(int /*number*/, PollerSlot& slot, uint64_t tag) override {
    std::unique_lock held(lock_);
    if (tag < slot.tag.load() || slot.watched.exchange(0) == 0) return;
    remove(slot);
    if (!is_polling_) return;
    restart_sleeper();
    end_is_awaited_ = true;
    const uint32_t ends = awaited_ends_.load();
    held.unlock();
    while (awaited_ends_.load() == ends) futex_wait(awaited_ends_, ends);
  }

  void collect(hd_time deadline) override {
    const SavedErrno saved;
    const bool sleeps = deadline != HD_NO_WAIT;
    begin_poll(sleeps);
    const timespec timeout = to_timespec(sleeps ? std::max<hd_time>(deadline - now(), 0) : 0);
    ppoll(polled_.data(), polled_.size(), deadline == HD_FOREVER ? nullptr : &timeout, nullptr);
    end_poll();
    if (!sleeps) return;
    if (char bytes[256]; polled_.back().revents != 0) {
      while (read(wakeup_[0], bytes, sizeof bytes) == sizeof bytes) {
      }
    }
  }

  void drain(FunctionRef<void(uint64_t, uint32_t)> notice) override {
    for (size_t i = 0; i < snapshot_.size(); ++i) {
      const uint32_t readiness = polled_[i].revents;
      if (readiness == 0) continue;
      // First, so that a thread which this notice is too early for renews its interest.
      use_up(snapshot_[i], readiness);
      notice(snapshot_[i].tag, (readiness & POLLNVAL) != 0 ? POLLERR : readiness);
    }
    snapshot_.clear();
  }

  void wake() override {
    const SavedErrno saved;
    [[maybe_unused]] const ssize_t written = write(wakeup_[1], "", 1);  // Full is as good.
  }

  void close_descriptors() override {
    const SavedErrno saved;
    for (const int end : wakeup_) {
      if (end >= 0) close(end);
    }
  }

  void destroy() override {
    close_descriptors();
    platform::destroy(this);
  }

 private:
  struct Interest {
    int number;
    PollerSlot* slot;
    uint64_t tag;
  };

  void restart_sleeper() {
    if (std::exchange(needs_waking_, false)) wake();
  }

  void remove(const PollerSlot& slot) {
    interests_[slot.position] = interests_.back();
    interests_[slot.position].slot->position = slot.position;
    interests_.pop_back();
  }

  void begin_poll(bool sleeps) {
    const std::lock_guard held(lock_);
    snapshot_ = interests_;
    polled_.clear();
    for (const Interest& interest : snapshot_) {
      polled_.push_back({interest.number, static_cast<short>(interest.slot->watched.load()), 0});
    }
    if (sleeps) polled_.push_back({wakeup_[0], POLLIN, 0});
    is_polling_ = true;
    needs_waking_ = sleeps;
  }

  void end_poll() {
    const std::lock_guard held(lock_);
    is_polling_ = needs_waking_ = false;
    if (!std::exchange(end_is_awaited_, false)) return;
    awaited_ends_.fetch_add(1);
    futex_wake_all(awaited_ends_);
  }

  void use_up(const Interest& interest, uint32_t readiness) {
    const std::lock_guard held(lock_);
    PollerSlot& slot = *interest.slot;
    if (slot.watched.load() == 0 || interests_[slot.position].tag != interest.tag) return;
    const bool ends_all = (readiness & (POLLERR | POLLHUP | POLLNVAL)) != 0;
    slot.watched.store(ends_all ? 0 : slot.watched.load() & ~readiness);
    if (slot.watched.load() == 0) remove(slot);
  }

  int wakeup_[2] = {-1, -1};
  Lock lock_;
  Vector<Interest> interests_;
  bool is_polling_ = false;    // A poll is in progress, and lacks any later change.
  bool needs_waking_ = false;  // It may sleep, and nothing has been written to end it.
  bool end_is_awaited_ = false;
  std::atomic<uint32_t> awaited_ends_{0};  // Changes under the lock; `forget` sleeps on it.
  // The collecting thread's.
  Vector<Interest> snapshot_;
  Vector<pollfd> polled_;
};

}  // namespace

Poller* create_poll_poller() {
  auto* poller = create<PollPoller>();
  if (poller == nullptr) errno = ENOMEM;
  if (poller != nullptr && !poller->open()) std::exchange(poller, nullptr)->destroy();
  return poller;
}

}  // namespace heddle::platform
