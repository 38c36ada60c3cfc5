#include "io/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <memory>
#include <optional>

#include "heddle/safepoint.h"
#include "platform/saved_errno.h"
#include "sched/dispatch.h"
#include "sched/event_source.h"
#include "sched/seeded.h"
#include "sched/wait.h"

namespace heddle::io {
namespace {

using Mode = Descriptor::Mode;

// Page i holds the numbers from kFirstPage * (2^i - 1) on, so a few pages cover every int.
constexpr uint32_t kFirstPage = 64;
constexpr unsigned kPages = 26;

unsigned page_of(uint32_t number) { return std::bit_width(number / kFirstPage + 1) - 1; }
uint32_t page_size(unsigned page) { return kFirstPage << page; }
uint32_t page_start(unsigned page) { return page_size(page) - kFirstPage; }

class Notices final : public sched::EventSource {
 public:
  std::atomic<platform::Poller*> poller{nullptr};

  void collect(hd_time deadline) override { poller.load()->collect(deadline); }
  void wake() override { poller.load()->wake(); }

  void dispatch(sched::ThreadList& woken) override {
    poller.load()->drain([&](hd_fd fd, uint32_t bits) {
      Descriptor& descriptor = *find_descriptor(fd);
      const uint32_t readiness =
          from_poll_bits(bits) | ((bits & (POLLERR | POLLHUP)) != 0 ? HD_PRIORITY : 0);
      const std::lock_guard held(descriptor.lock);
      for (unsigned direction = 0; direction < kDirections; ++direction) {
        if (!descriptor.is_open_as(fd) || (readiness >> direction & 1) == 0) continue;
        descriptor.notices[direction].fetch_add(1);
        wake_all(descriptor.waiters[direction], HD_OK, woken);
      }
    });
  }
};

constinit platform::Lock setup_lock;  // For creating pages and the poller.
// Either a share finds a new duplicate among the descriptors, or that finds its file blocking.
constinit platform::RankedLock<platform::LockRank::kSubsystem> sharing_lock;
constinit std::atomic<Descriptor*> pages[kPages] = {};
constinit Notices notices;
constinit uint32_t first_generation = 0;  // Above those of earlier runs, and even.

Descriptor* create_descriptor(int number) {
  const unsigned page = page_of(number);
  if (pages[page].load(std::memory_order_acquire) == nullptr) {
    const std::lock_guard held(setup_lock);
    if (pages[page].load() == nullptr) {
      auto* records =
          static_cast<Descriptor*>(platform::allocate(page_size(page) * sizeof(Descriptor)));
      if (records == nullptr) return nullptr;
      for (uint32_t i = 0; i < page_size(page); ++i) {
        new (&records[i]) Descriptor{.number = static_cast<int>(page_start(page) + i),
                                     .generation = first_generation};
      }
      pages[page].store(records, std::memory_order_release);
    }
  }
  return find_descriptor(number);
}

void for_each_descriptor(FunctionRef<void(Descriptor&)> visit) {
  for (unsigned page = 0; page < kPages; ++page) {
    Descriptor* records = pages[page].load();
    for (uint32_t i = 0; records != nullptr && i < page_size(page); ++i) visit(records[i]);
  }
}

platform::Poller* poller() {
  if (platform::Poller* existing = notices.poller.load()) return existing;
  const std::lock_guard held(setup_lock);
  if (notices.poller.load() == nullptr) {
    sched::set_event_source(&notices);
    notices.poller.store(sched::settings.poller == HD_POLLER_POLL
                             ? platform::create_poll_poller()
                             : platform::create_epoll_poller());
  }
  return notices.poller.load();
}

bool is_non_blocking(int number) { return (fcntl(number, F_GETFL) & O_NONBLOCK) != 0; }

bool make_blocking(int number) {
  const int flags = fcntl(number, F_GETFL);
  return flags >= 0 && fcntl(number, F_SETFL, flags & ~O_NONBLOCK) == 0;
}

// Returns close()'s result if this was the last pin on a closed descriptor, else 0.
int unpin(Descriptor& descriptor, bool is_brief = false) {
  std::unique_lock held(descriptor.lock);
  // A forked child has forgotten all pins, since most were held by threads that it lacks.
  if (descriptor.pins == 0) return 0;
  --descriptor.pins;
  if (is_brief) --descriptor.brief_pins;
  if (descriptor.pins != 0 || descriptor.generation % 2 == 1) return 0;
  const bool borrowed = descriptor.borrowed;
  const hd_fd closed = descriptor.handle();  // Between the last open handle and the next.
  held.unlock();
  if (platform::Poller* watcher = notices.poller.load()) {
    watcher->forget(descriptor.number, descriptor.poller_slot, closed);
  }
  return borrowed ? 0 : close(descriptor.number);
}

// Calls `use` under the descriptor's lock. Null, and no call, if the descriptor is closed.
Descriptor* if_open(hd_fd fd, const auto& use) {
  Descriptor* descriptor = find_descriptor(fd);
  if (descriptor == nullptr) return nullptr;
  const std::lock_guard held(descriptor->lock);
  if (!descriptor->is_open_as(fd)) return nullptr;
  use(*descriptor);
  return descriptor;
}

// For a caller that holds a pin, and has closed or shared the descriptor so that no brief one is
// taken any more. It gives up if another process has made the file blocking: then none is brief.
void await_brief_pins(Descriptor& descriptor) {
  const auto has_brief_pins = [&] {
    const std::lock_guard held(descriptor.lock);
    return descriptor.brief_pins != 0;
  };
  for (platform::Backoff backoff; has_brief_pins() && is_non_blocking(descriptor.number);) {
    backoff.pause();
  }
}

// Once this returns, no call on any descriptor of that file counts on its being non-blocking.
void expect_blocking(const FileIdentity& identity) {
  for_each_descriptor([&](Descriptor& descriptor) {
    {
      const std::lock_guard held(descriptor.lock);
      const bool is_in_use = descriptor.generation % 2 == 1 || descriptor.brief_pins != 0;
      if (!is_in_use || descriptor.identity != identity) return;
      if (descriptor.mode == Mode::kNonBlocking) descriptor.mode = Mode::kShared;
      ++descriptor.pins;
    }
    await_brief_pins(descriptor);
    unpin(descriptor);
  });
}

}  // namespace

Descriptor* find_descriptor(hd_fd fd) {
  const auto number = static_cast<uint32_t>(fd);
  const unsigned page = page_of(number);
  Descriptor* records = page < kPages ? pages[page].load(std::memory_order_acquire) : nullptr;
  return records != nullptr ? &records[number - page_start(page)] : nullptr;
}

Pinned::Pinned(hd_fd fd) {
  descriptor_ = if_open(fd, [&](Descriptor& descriptor) {
    mode_ = descriptor.mode;
    is_socket_ = descriptor.is_socket;
    ++descriptor.pins;
    if (is_brief()) ++descriptor.brief_pins;
  });
}

[[gnu::noinline]] void Pinned::release() {
  const platform::SavedErrno saved;
  if (descriptor_ != nullptr) unpin(*std::exchange(descriptor_, nullptr), is_brief());
}

uint32_t to_poll_bits(uint32_t readiness) {
  return ((readiness & HD_READABLE) != 0 ? POLLIN : 0) |
         ((readiness & HD_WRITABLE) != 0 ? POLLOUT : 0) |
         ((readiness & HD_PRIORITY) != 0 ? POLLPRI : 0);
}

uint32_t from_poll_bits(uint32_t bits) {
  constexpr uint32_t kBroken = POLLERR | POLLHUP | POLLNVAL;
  return ((bits & (POLLIN | kBroken)) != 0 ? HD_READABLE : 0) |
         ((bits & (POLLOUT | kBroken)) != 0 ? HD_WRITABLE : 0) |
         ((bits & POLLPRI) != 0 ? HD_PRIORITY : 0);
}

bool watch(hd_fd fd, Descriptor& pinned, uint32_t readiness) {
  platform::Poller* watcher = poller();
  if (watcher == nullptr) return false;
  // What epoll refuses never changes its readiness, so there is no notice to miss.
  return watcher->watch(pinned.number, pinned.poller_slot, to_poll_bits(readiness), fd) ||
         HD_ERRNO == EPERM;
}

hd_status await_notice(hd_fd fd, Pinned& descriptor, Direction direction, uint32_t seen,
                       hd_time deadline) {
  if (deadline <= HD_NO_WAIT) return HD_TIMED_OUT;
  Descriptor& record = *descriptor;
  if (!watch(fd, record, 1U << direction)) return HD_SYSTEM_ERROR;
  sched::OutsideWait outside;
  outside.consider_descriptor(record.number, descriptor.mode() == Mode::kShared);
  descriptor.release();

  const sched::EventWait awaited;
  std::unique_lock held(record.lock);
  if (!record.is_open_as(fd)) return HD_CLOSED;
  if (record.notices[direction].load() != seen) return HD_OK;
  return wait_in(record.waiters[direction], *held.release(), *sched::running_thread(),
                 {direction == kRead ? "input on a descriptor" : "room on a descriptor"}, deadline);
}

void stop_descriptors() {
  for_each_descriptor([](Descriptor& descriptor) {
    first_generation = std::max(first_generation, (descriptor.generation + 1) & ~1U);
  });
  for (auto& page : pages) platform::deallocate(page.exchange(nullptr));
  if (platform::Poller* watcher = notices.poller.exchange(nullptr)) watcher->destroy();
}

void reset_descriptors_after_fork() {
  // The parent's poller is still in use by the parent.
  if (platform::Poller* watcher = notices.poller.exchange(nullptr)) watcher->close_descriptors();
  for_each_descriptor([](Descriptor& descriptor) {
    const bool closing = descriptor.generation % 2 == 0 && descriptor.pins != 0;
    if (closing && !descriptor.borrowed) close(descriptor.number);
    descriptor.brief_pins = descriptor.pins = 0;
    std::construct_at(&descriptor.poller_slot);
    for (sched::WaitList& waiters : descriptor.waiters) waiters = {};
  });
}

}  // namespace heddle::io

using namespace heddle;
using namespace heddle::io;

hd_status hd_fd_adopt(int number, uint32_t flags, hd_fd* fd) {
  sched::green_thread(__func__);
  const bool is_duplicate = (flags & HD_FD_DUPLICATE) != 0;
  std::unique_lock sharing(sharing_lock, std::defer_lock);
  if (is_duplicate) sharing.lock();
  struct stat file{};
  const int status_flags = fcntl(number, F_GETFL);
  if (status_flags < 0 || fstat(number, &file) != 0) return HD_SYSTEM_ERROR;
  Descriptor* descriptor = create_descriptor(number);
  if (descriptor == nullptr) return HD_NO_MEMORY;
  {
    const std::lock_guard held(descriptor->lock);
    *fd = descriptor->handle();
    if (descriptor->is_open_as(*fd)) return HD_INVALID;
  }
  const bool is_blocking = (status_flags & O_NONBLOCK) == 0;
  const bool is_shared = (flags & HD_FD_SHARED) != 0 || (is_duplicate && is_blocking);
  Mode mode = is_shared ? Mode::kShared : Mode::kNonBlocking;
  if (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode) || S_ISBLK(file.st_mode)) mode = Mode::kFile;
  if (mode == Mode::kNonBlocking && is_blocking &&
      fcntl(number, F_SETFL, status_flags | O_NONBLOCK) != 0) {
    return HD_SYSTEM_ERROR;
  }

  const std::lock_guard held(descriptor->lock);
  descriptor->mode = mode;
  descriptor->borrowed = (flags & HD_FD_BORROWED) != 0;
  descriptor->is_socket = S_ISSOCK(file.st_mode);
  descriptor->was_made_non_blocking = mode == Mode::kNonBlocking;
  descriptor->identity = {file.st_dev, file.st_ino, status_flags & O_ACCMODE};
  descriptor->generation |= 1;
  *fd = descriptor->handle();
  return HD_OK;
}

hd_status hd_fd_share(hd_fd fd) {
  std::optional<FileIdentity> to_restore;
  const Descriptor* descriptor = if_open(fd, [&](Descriptor& shared) {
    ++shared.pins;
    if (shared.was_made_non_blocking) to_restore = shared.identity;
  });
  if (descriptor == nullptr) return HD_CLOSED;
  bool succeeded = true;
  if (to_restore) {
    const std::lock_guard sharing(sharing_lock);
    expect_blocking(*to_restore);
    succeeded = make_blocking(descriptor->number);
  }
  hd_fd_unpin(fd);
  return succeeded ? HD_OK : HD_SYSTEM_ERROR;
}

hd_status hd_fd_close(hd_fd fd) {
  sched::ThreadList woken;
  Descriptor* descriptor = if_open(fd, [&](Descriptor& closing) {
    ++closing.generation;
    ++closing.pins;
    for (sched::WaitList& waiters : closing.waiters) wake_all(waiters, HD_CLOSED, woken);
  });
  if (descriptor == nullptr) return HD_CLOSED;
  make_ready(woken);
  await_brief_pins(*descriptor);
  return unpin(*descriptor) == 0 || errno == EINTR ? HD_OK : HD_SYSTEM_ERROR;
}

hd_status hd_fd_pin(hd_fd fd, int* number) {
  const Descriptor* descriptor = if_open(fd, [](Descriptor& used) { ++used.pins; });
  if (descriptor == nullptr) return HD_CLOSED;
  *number = descriptor->number;
  return HD_OK;
}

void hd_fd_unpin(hd_fd fd) {
  const platform::SavedErrno saved;
  unpin(*find_descriptor(fd));
}
