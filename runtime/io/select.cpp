// Waiting for the readiness of a set of descriptors.
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "heddle/safepoint.h"
#include "io/descriptor.h"
#include "platform/allocator.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/seeded.h"
#include "sched/wait.h"

namespace heddle::io {
namespace {

// One direction of one descriptor.
struct Subscription {
  hd_fd fd;
  Descriptor* descriptor;
  Direction direction;
  uint32_t seen;
  bool is_shared;
  sched::Waiter waiter;
};

class Selection {
 public:
  explicit Selection(std::span<hd_fd_interest> set) : set_(set) {}

  // Sets `ready` throughout. HD_TIMED_OUT if nothing is; the poller is then watching, if asked.
  hd_status check(bool will_wait) {
    subscriptions_.clear();
    polled_.clear();
    hd_status status = pin_all();
    if (status == HD_OK) status = poll_pinned();
    for (size_t i = 0; status == HD_TIMED_OUT && will_wait && i < set_.size(); ++i) {
      const hd_fd_interest& interest = set_[i];
      if (interest.wanted != 0 && !watch(interest.fd, *pins_[i], interest.wanted)) {
        status = HD_SYSTEM_ERROR;
      }
    }
    // The brief pins go first: any other may have to close its file, which can block.
    for (Pinned& pinned : pins_) {
      if (pinned.is_brief()) pinned.release();
    }
    pins_.clear();
    return status;
  }

  // Parks until any descriptor has had a notice since `check`.
  hd_status wait(sched::Thread& self, hd_time deadline) {
    const sched::WaitReason reason{"the readiness of a descriptor"};
    if (const hd_status refusal = reason_not_to_wait(self, reason, deadline); refusal != HD_OK) {
      return refusal;
    }
    // With nothing to watch there is no poller to sleep in, and only an interrupt can end this.
    if (subscriptions_.empty()) {
      const hd_status status = hd_sleep_until(std::min(deadline, HD_FOREVER - 1));
      return status == HD_OK ? HD_TIMED_OUT : status;
    }
    const sched::EventWait awaited;
    sched::OutsideWait outside;
    for (const Subscription& subscription : subscriptions_) {
      outside.consider_descriptor(subscription.descriptor->number, subscription.is_shared);
    }
    // Armed first: the first list that it joins may wake it before it has joined the last.
    arm(self, reason);
    sched::ThreadList woken;
    for (Subscription& subscription : subscriptions_) subscribe(self, subscription, woken);
    make_ready(woken);
    const hd_status status = park(self, deadline);
    for (Subscription& subscription : subscriptions_) {
      const std::lock_guard held(subscription.descriptor->lock);
      if (sched::WaitList* list = subscription.waiter.list) list->remove(subscription.waiter);
    }
    return status;
  }

 private:
  hd_status pin_all() {
    for (const hd_fd_interest& interest : set_) {
      const Pinned& pinned = pins_.emplace_back(interest.fd);
      if (!pinned) return HD_CLOSED;
      polled_.push_back({pinned->number, static_cast<short>(to_poll_bits(interest.wanted)), 0});
      for (const Direction direction : {kRead, kWrite, kPriority}) {
        if ((interest.wanted >> direction & 1) == 0) continue;
        subscriptions_.push_back({interest.fd, &*pinned, direction,
                                  pinned->notices[direction].load(),
                                  pinned.mode() == Descriptor::Mode::kShared});
      }
    }
    return HD_OK;
  }

  hd_status poll_pinned() {
    while (poll(polled_.data(), polled_.size(), 0) < 0) {
      if (HD_ERRNO != EINTR) return HD_SYSTEM_ERROR;
    }
    uint32_t any = 0;
    for (size_t i = 0; i < set_.size(); ++i) {
      // A descriptor that has hung up would end every wait for priority data without being ready.
      const bool broken = (polled_[i].revents & (POLLERR | POLLHUP)) != 0;
      const bool only_priority = set_[i].wanted == HD_PRIORITY;
      set_[i].ready = from_poll_bits(polled_[i].revents) & set_[i].wanted;
      if (broken && only_priority) set_[i].ready = HD_PRIORITY;
      any |= set_[i].ready;
    }
    return any != 0 ? HD_OK : HD_TIMED_OUT;
  }

  static void subscribe(sched::Thread& self, Subscription& subscription, sched::ThreadList& woken) {
    Descriptor& descriptor = *subscription.descriptor;
    const std::lock_guard held(descriptor.lock);
    if (descriptor.is_open_as(subscription.fd) &&
        descriptor.notices[subscription.direction].load() == subscription.seen) {
      subscription.waiter.thread = &self;
      descriptor.waiters[subscription.direction].push_back(subscription.waiter);
    } else {
      end_wait(self, HD_OK, woken);
    }
  }

  std::span<hd_fd_interest> set_;
  platform::Vector<Subscription> subscriptions_;
  platform::Vector<pollfd> polled_;
  platform::Vector<Pinned> pins_;  // Only within `check`.
};

}  // namespace
}  // namespace heddle::io

using namespace heddle;

hd_status hd_fd_select(hd_fd_interest* set, size_t count, hd_time deadline) {
  sched::switch_point();
  sched::Thread& self = sched::green_thread(__func__);
  io::Selection selection({set, count});
  for (;;) {
    hd_status status = selection.check(deadline > HD_NO_WAIT);
    if (status != HD_TIMED_OUT) return status;
    status = selection.wait(self, deadline);
    if (status != HD_OK) return status;
  }
}

hd_status hd_fd_wait(hd_fd fd, uint32_t wanted, hd_time deadline) {
  hd_fd_interest interest{fd, wanted, 0};
  return hd_fd_select(&interest, 1, deadline);
}
