// The record of each adopted descriptor, and the waits on it.
//
// Records are indexed by number and never freed. Every handle and every notice from the poller
// carries the generation of the descriptor that it is about, and closing advances the generation.
//
// A thread waits by reading `notices`, trying its system call, and parking unless `notices` has
// changed since. Each notice wakes every waiter of its direction, and they try again.
//
// A pin keeps the number open for a system call, and the last pin on a closed descriptor closes the
// number. Those for the runtime's own calls on a non-blocking descriptor are brief: their holders
// neither block nor reach a safepoint. Closing and sharing wait for these to go.
//
// A descriptor's lock is a leaf.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <utility>

#include "heddle/io.h"
#include "platform/futex.h"
#include "platform/poller.h"
#include "sched/wait_list.h"

namespace heddle::io {

// The index of a bit of HD_READABLE, HD_WRITABLE and HD_PRIORITY.
enum Direction : uint8_t { kRead, kWrite, kPriority, kDirections };

// Equal for a descriptor and its duplicates, and unequal for the two ends of a pipe.
struct FileIdentity {
  dev_t device = 0;
  ino_t inode = 0;
  int access_mode = 0;

  bool operator==(const FileIdentity&) const = default;
};

struct Descriptor {
  enum class Mode : uint8_t {
    kNonBlocking,
    kShared,  // Blocking, but it can be polled first.
    kFile,    // Blocking, and always ready.
  };

  platform::SpinLock lock;
  bool borrowed = false;
  bool is_socket = false;
  bool was_made_non_blocking = false;
  Mode mode = Mode::kFile;
  int number = 0;
  uint32_t generation = 0;  // Odd while it is open.
  uint32_t pins = 0;
  uint32_t brief_pins = 0;  // Of those.
  std::atomic<uint32_t> notices[kDirections] = {};
  sched::WaitList waiters[kDirections];
  platform::PollerSlot poller_slot;
  FileIdentity identity;

  hd_fd handle() const { return uint64_t{generation} << 32 | static_cast<uint32_t>(number); }
  bool is_open_as(hd_fd fd) const { return generation % 2 == 1 && handle() == fd; }
};

// Null if no descriptor with the handle's number was ever adopted.
Descriptor* find_descriptor(hd_fd fd);

// A pin for one of the runtime's own calls. Not held while parked, so that a close takes effect at
// once.
class Pinned {
 public:
  explicit Pinned(hd_fd fd);
  Pinned(Pinned&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, nullptr)),
        mode_(other.mode_),
        is_socket_(other.is_socket_) {}
  ~Pinned() { release(); }

  explicit operator bool() const { return descriptor_ != nullptr; }
  Descriptor* operator->() const { return descriptor_; }
  Descriptor& operator*() const { return *descriptor_; }
  // As they were when pinned: a borrowed number may be closed and adopted again meanwhile.
  Descriptor::Mode mode() const { return mode_; }
  bool is_socket() const { return is_socket_; }
  bool is_brief() const { return mode_ == Descriptor::Mode::kNonBlocking; }

  void release();

 private:
  Descriptor* descriptor_ = nullptr;
  Descriptor::Mode mode_ = Descriptor::Mode::kFile;
  bool is_socket_ = false;
};

// HD_READABLE and its kin, to and from poll()'s bits.
uint32_t to_poll_bits(uint32_t readiness);
uint32_t from_poll_bits(uint32_t bits);

// Asks the poller for a notice. False, with errno set, if it cannot.
bool watch(hd_fd fd, Descriptor& pinned, uint32_t readiness);

// Parks until a notice later than `seen` comes. It releases the pin.
hd_status await_notice(hd_fd fd, Pinned& descriptor, Direction direction, uint32_t seen,
                       hd_time deadline);

void stop_descriptors();
void reset_descriptors_after_fork();

}  // namespace heddle::io
