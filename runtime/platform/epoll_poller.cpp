// The poller for Linux. A descriptor is registered once, edge-triggered, so a wait costs no call.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "platform/allocator.h"
#include "platform/clock.h"
#include "platform/futex.h"
#include "platform/poller.h"
#include "platform/saved_errno.h"

namespace heddle::platform {
namespace {

static_assert(EPOLLIN == POLLIN && EPOLLOUT == POLLOUT && EPOLLPRI == POLLPRI &&
              EPOLLERR == POLLERR && EPOLLHUP == POLLHUP);

class EpollPoller final : public Poller {
 public:
  bool open() {
    epoll_ = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ >= 0) wakeup_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    epoll_event event{EPOLLIN, {.u64 = kWakeupTag}};
    return wakeup_ >= 0 && epoll_ctl(epoll_, EPOLL_CTL_ADD, wakeup_, &event) == 0;
  }

  bool watch(int number, PollerSlot& slot, uint32_t readiness, uint64_t tag) override {
    // The tag is read first and written last: seeing ours, we see what was watched with it.
    if (slot.tag.load() == tag && (readiness & ~slot.watched.load()) == 0) return true;
    const std::lock_guard held(registration_lock_);
    if (tag < slot.tag.load()) return true;
    const uint32_t watched = slot.watched.load();
    epoll_event event{watched | readiness | EPOLLET, {.u64 = tag}};
    if (epoll_ctl(epoll_, watched == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, number, &event) != 0) {
      return false;
    }
    slot.watched.store(watched | readiness);
    slot.tag.store(tag);
    return true;
  }

  // Closing would not do it: a duplicate, perhaps in a child, keeps the registration alive.
  void forget(int number, PollerSlot& slot, uint64_t tag) override {
    const std::lock_guard held(registration_lock_);
    if (tag >= slot.tag.load() && slot.watched.exchange(0) != 0) {
      epoll_ctl(epoll_, EPOLL_CTL_DEL, number, nullptr);
    }
  }

  void collect(hd_time deadline) override {
    const SavedErrno saved;
    count_ = std::max(wait(deadline), 0);
    const auto is_wakeup = [](const epoll_event& event) { return event.data.u64 == kWakeupTag; };
    if (deadline != HD_NO_WAIT && std::any_of(events_, events_ + count_, is_wakeup)) {
      eventfd_t ignored = 0;
      eventfd_read(wakeup_, &ignored);
    }
  }

  void drain(FunctionRef<void(uint64_t, uint32_t)> notice) override {
    for (int i = 0, count = std::exchange(count_, 0); i < count; ++i) {
      if (events_[i].data.u64 != kWakeupTag) notice(events_[i].data.u64, events_[i].events);
    }
  }

  void wake() override {
    const SavedErrno saved;
    eventfd_write(wakeup_, 1);
  }

  void close_descriptors() override {
    const SavedErrno saved;
    if (epoll_ >= 0) close(epoll_);
    if (wakeup_ >= 0) close(wakeup_);
  }

  void destroy() override {
    close_descriptors();
    platform::destroy(this);
  }

 private:
  static constexpr uint64_t kWakeupTag = 0;
  static constexpr int kBatch = 256;

  int wait(hd_time deadline) {
    if (deadline == HD_NO_WAIT || deadline == HD_FOREVER) {
      return epoll_wait(epoll_, events_, kBatch, deadline == HD_NO_WAIT ? 0 : -1);
    }
    const hd_time left = std::max<hd_time>(deadline - now(), 0);
#ifdef SYS_epoll_pwait2
    if (has_precise_wait_) {
      const timespec timeout = to_timespec(left);
      const long count = syscall(SYS_epoll_pwait2, epoll_, events_, kBatch, &timeout, nullptr, 0);
      if (count >= 0 || errno == EINTR) return static_cast<int>(count);
      has_precise_wait_ = false;  // Before Linux 5.11, or behind a filter that does not know it.
    }
#endif
    const hd_time milliseconds = left / kMillisecond + (left % kMillisecond != 0 ? 1 : 0);
    return epoll_wait(epoll_, events_, kBatch,
                      static_cast<int>(std::min<hd_time>(milliseconds, INT_MAX)));
  }

  int epoll_ = -1;
  int wakeup_ = -1;
  bool has_precise_wait_ = true;
  Lock registration_lock_;
  int count_ = 0;
  epoll_event events_[kBatch];
};

}  // namespace

Poller* create_epoll_poller() {
  auto* poller = create<EpollPoller>();
  if (poller == nullptr) errno = ENOMEM;
  if (poller != nullptr && !poller->open()) std::exchange(poller, nullptr)->destroy();
  return poller;
}

}  // namespace heddle::platform
