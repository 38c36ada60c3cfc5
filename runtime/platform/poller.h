// Readiness of many descriptors, by epoll or by poll.
//
// The contract is the weaker of the two: after `watch`, one notice comes when the descriptor is or
// becomes ready, unless a notice since its last EAGAIN has told of that already. So a caller must
// retry its system call after each notice, and call `watch` again before each wait.
#pragma once

#include <atomic>
#include <cstdint>

#include "heddle/base.h"
#include "platform/function_ref.h"

namespace heddle::platform {

// A poller's own notes on one descriptor number.
struct PollerSlot {
  std::atomic<uint32_t> watched{0};
  std::atomic<uint64_t> tag{0};
  uint32_t position = 0;
};

// Readiness is in poll()'s bits: POLLIN, POLLOUT, POLLPRI, POLLERR and POLLHUP.
class Poller {
 public:
  // Any thread. `tag` comes back with the notice. Tags for one number only rise, and a call with
  // one that has been overtaken does nothing. False, with errno set, if the OS refuses.
  virtual bool watch(int number, PollerSlot& slot, uint32_t readiness, uint64_t tag) = 0;
  // Any thread, before the descriptor is closed. Once it returns, the poller does not keep the file
  // open. A notice that was collected may still come.
  virtual void forget(int number, PollerSlot& slot, uint64_t tag) = 0;

  // One thread at a time. `collect` may return early.
  virtual void collect(hd_time deadline) = 0;
  virtual void drain(FunctionRef<void(uint64_t tag, uint32_t readiness)> notice) = 0;

  // Any thread. Ends the current or the next `collect` whose deadline is not HD_NO_WAIT.
  virtual void wake() = 0;

  // Closes the poller's own descriptors, and frees it.
  virtual void destroy() = 0;
  // Only closes them: for a forked child, in which the poller's memory may be half changed.
  virtual void close_descriptors() = 0;

 protected:
  ~Poller() = default;
};

// Null, with errno set, if the OS refuses.
Poller* create_epoll_poller();
Poller* create_poll_poller();

}  // namespace heddle::platform
