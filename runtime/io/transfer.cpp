// Reading, writing, accepting and connecting: try the system call, and park if it would block.
//
// errno is read through HD_ERRNO throughout, because these functions migrate.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "heddle/runtime.h"
#include "heddle/safepoint.h"
#include "io/descriptor.h"
#include "platform/outside.h"
#include "sched/current.h"
#include "sched/foreign.h"
#include "sched/seeded.h"

namespace heddle::io {
namespace {

using Mode = Descriptor::Mode;
using SystemCall = FunctionRef<ssize_t(const Pinned&)>;

bool is_ready(const Descriptor& descriptor, Direction direction, int timeout_ms = 0) {
  pollfd entry{descriptor.number, static_cast<short>(to_poll_bits(1U << direction)), 0};
  return poll(&entry, 1, timeout_ms) > 0;
}

// Linux's accept also reports what has gone wrong with a connection while it was in the queue.
bool is_lost_connection(int error) {
  constexpr int kErrors[] = {ECONNABORTED, EPROTO,    ENOPROTOOPT, ENETDOWN,
                             ENETUNREACH,  EHOSTDOWN, ENONET,      EHOSTUNREACH};
  return std::ranges::count(kErrors, error) != 0;
}

// Under a seed, a slow reader of the program's output holds up every thread, and so reorders none.
bool await_reader_under_seed(const Descriptor& descriptor, Direction direction) {
  return sched::seeded && direction == kWrite && platform::is_standard_output(descriptor.number) &&
         is_ready(descriptor, direction, -1);
}

// Fails with EAGAIN where it would have to wait.
ssize_t attempt(const Pinned& descriptor, Direction direction, SystemCall call) {
  const Mode mode = descriptor.mode();
  if (mode == Mode::kNonBlocking || (mode == Mode::kFile && sched::seeded)) return call(descriptor);
  if (mode == Mode::kShared && !is_ready(*descriptor, direction) &&
      !await_reader_under_seed(*descriptor, direction)) {
    HD_ERRNO = EAGAIN;
    return -1;
  }
  // Another process may get there first, and then the call blocks after all.
  ssize_t result = 0;
  sched::call_foreign([&] { result = call(descriptor); },
                      mode == Mode::kShared ? HD_FOREIGN_INTERRUPTIBLE : 0);
  return result;
}

hd_status perform(hd_fd fd, Direction direction, hd_time deadline, SystemCall call,
                  size_t& result) {
  const sched::Thread& self = sched::green_thread("I/O");
  for (;;) {
    sched::poll_in_runtime();  // A descriptor that is always ready must not keep a pause waiting.
    Pinned descriptor(fd);
    if (!descriptor) return HD_CLOSED;
    const uint32_t seen = descriptor->notices[direction].load();
    if (const ssize_t outcome = attempt(descriptor, direction, call); outcome >= 0) {
      result = outcome;
      return HD_OK;
    }
    hd_status status = HD_SYSTEM_ERROR;
    if (HD_ERRNO == EINTR) status = self.unmasked_interrupts() != 0 ? HD_INTERRUPTED : HD_OK;
    if (HD_ERRNO == EAGAIN) status = await_notice(fd, descriptor, direction, seen, deadline);
    // A borrowed number that was closed meanwhile may stand for another kind of file by now.
    if (status == HD_SYSTEM_ERROR && !Pinned(fd)) return HD_CLOSED;
    if (status != HD_OK) return status;
  }
}

}  // namespace
}  // namespace heddle::io

using namespace heddle::io;

hd_status hd_fd_read(hd_fd fd, void* buffer, size_t size, hd_time deadline, size_t* count) {
  heddle::sched::switch_point();
  *count = 0;
  // recv and send skip the kernel's file layer.
  const auto call = [=](const Pinned& from) {
    return from.is_socket() ? recv(from->number, buffer, size, MSG_DONTWAIT)
                            : read(from->number, buffer, size);
  };
  return perform(fd, kRead, deadline, call, *count);
}

hd_status hd_fd_write(hd_fd fd, const void* buffer, size_t size, hd_time deadline, size_t* count) {
  heddle::sched::switch_point();
  size_t done = 0;
  const auto call = [&](const Pinned& to) {
    const void* rest = static_cast<const char*>(buffer) + done;
    if (to.is_socket()) return send(to->number, rest, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
    // A blocking pipe that polls as writable has room for PIPE_BUF bytes, and blocks on more.
    const bool shared = to.mode() == Mode::kShared;
    return write(to->number, rest, std::min<size_t>(size - done, shared ? PIPE_BUF : SSIZE_MAX));
  };
  hd_status status = HD_OK;
  do {
    size_t written = 0;
    status = perform(fd, kWrite, deadline, call, written);
    done += written;
  } while (status == HD_OK && done < size);
  if (count != nullptr) *count = done;
  return status;
}

hd_status hd_fd_accept(hd_fd listener, hd_time deadline, hd_fd* connection) {
  heddle::sched::switch_point();
  const auto call = [](const Pinned& from) -> ssize_t {
    const int accepted = accept4(from->number, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (accepted < 0 && is_lost_connection(HD_ERRNO)) HD_ERRNO = EINTR;  // Try for the next one.
    return accepted;
  };
  size_t number = 0;
  hd_status status = perform(listener, kRead, deadline, call, number);
  if (status != HD_OK) return status;
  status = hd_fd_adopt(static_cast<int>(number), 0, connection);
  if (status != HD_OK) close(static_cast<int>(number));
  return status;
}

hd_status hd_fd_connect(hd_fd socket, const sockaddr* address, socklen_t length, hd_time deadline) {
  heddle::sched::switch_point();
  // Calling connect again reports how the first call's attempt stands.
  const auto call = [=](const Pinned& from) -> ssize_t {
    if (connect(from->number, address, length) == 0 || HD_ERRNO == EISCONN) return 0;
    if (HD_ERRNO == EINPROGRESS || HD_ERRNO == EALREADY) {
      HD_ERRNO = EAGAIN;
    } else if (HD_ERRNO == EAGAIN) {
      HD_ERRNO = ECONNREFUSED;  // A local socket's backlog is full; no notice would end the wait.
    }
    return -1;
  };
  size_t unused = 0;
  return perform(socket, kWrite, deadline, call, unused);
}
