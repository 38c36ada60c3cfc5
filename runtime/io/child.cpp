// Child processes.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <span>

#include "heddle/io.h"
#include "heddle/safepoint.h"
#include "platform/allocator.h"
#include "platform/clock.h"
#include "platform/outside.h"
#include "platform/sized_struct.h"
#include "sched/foreign.h"

namespace heddle::io {
namespace {

// Without a process descriptor, a wait that has a deadline looks at the child from time to time.
constexpr hd_time kFirstNap = platform::kMillisecond;
constexpr hd_time kLongestNap = 32 * platform::kMillisecond;

// Each step returns an error number, or 0.
class Launch {
 public:
  Launch() {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
  }
  Launch(const Launch&) = delete;
  ~Launch() {
    for (const int copy : copies_) close(copy);
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&actions_);
  }

  int run(const hd_child_options& options, pid_t& pid) {
    int error = redirect({options.redirections, options.redirection_count});
    if (error == 0 && options.directory != nullptr) {
      error = posix_spawn_file_actions_addchdir_np(&actions_, options.directory);
    }
    if (error != 0) return error;
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes_, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes_, &signals);
    posix_spawnattr_setpgroup(&attributes_, options.process_group);
    posix_spawnattr_setflags(&attributes_,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                 (options.set_process_group ? POSIX_SPAWN_SETPGROUP : 0));
    return posix_spawnp(&pid, options.program, &actions_, &attributes_, options.arguments,
                        options.environment != nullptr ? options.environment : environ);
  }

 private:
  // Each source is first copied to a number above every target, so that none overwrites another.
  int redirect(std::span<const hd_redirection> redirections) {
    int above = 0;
    for (const hd_redirection& redirection : redirections) {
      above = std::max(above, redirection.target + 1);
    }
    for (const auto& [target, source] : redirections) {
      const int copy = source >= 0 ? fcntl(source, F_DUPFD_CLOEXEC, above) : -1;
      if (source >= 0 && copy < 0) return errno;
      if (copy >= 0) copies_.push_back(copy);
      const int error = copy >= 0 ? posix_spawn_file_actions_adddup2(&actions_, copy, target)
                                  : posix_spawn_file_actions_addclose(&actions_, target);
      if (error != 0) return error;
    }
    return 0;
  }

  posix_spawn_file_actions_t actions_;
  posix_spawnattr_t attributes_;
  platform::Vector<int> copies_;
};

// Parks until the process has ended. HD_INVALID if the kernel cannot tell us that way.
hd_status await_process_descriptor(int pid, hd_time deadline) {
  const int number = platform::open_process_descriptor(pid);
  if (number < 0) return HD_INVALID;
  hd_fd process = 0;
  if (hd_fd_adopt(number, 0, &process) != HD_OK) {
    close(number);
    return HD_INVALID;
  }
  const hd_status status = hd_fd_wait(process, HD_READABLE, deadline);
  hd_fd_close(process);
  return status;
}

}  // namespace
}  // namespace heddle::io

using namespace heddle;

hd_status hd_child_spawn(const hd_child_options* options, int* pid) {
  int error = 0;
  sched::call_foreign([&] { error = io::Launch().run(platform::read_sized(options), *pid); }, 0);
  if (error == 0) return HD_OK;
  HD_ERRNO = error;
  return HD_SYSTEM_ERROR;
}

hd_status hd_child_wait(int pid, int flags, hd_time deadline, int* ended, int* status) {
  const bool is_plain = pid > 0 && flags == 0;
  hd_time nap = io::kFirstNap;
  for (bool by_descriptor = is_plain;;) {
    *ended = waitpid(pid, status, flags | WNOHANG);
    if (*ended != 0) return *ended > 0 ? HD_OK : HD_SYSTEM_ERROR;
    if (deadline <= HD_NO_WAIT) return HD_TIMED_OUT;
    if (hd_interrupt_pending() != 0) return HD_INTERRUPTED;
    if (by_descriptor) {
      const hd_status outcome = io::await_process_descriptor(pid, deadline);
      if (outcome != HD_OK && outcome != HD_INVALID) return outcome;
      by_descriptor = outcome == HD_OK;
      continue;
    }
    if (deadline != HD_FOREVER) {
      if (!is_plain) return HD_INVALID;
      if (hd_now() >= deadline) return HD_TIMED_OUT;
      const hd_status outcome = hd_sleep_until(std::min(deadline, hd_now() + nap));
      if (outcome == HD_RELEASED) return outcome;
      nap = std::min(2 * nap, io::kLongestNap);
      continue;
    }
    sched::call_foreign([&] { *ended = waitpid(pid, status, flags); },
                        HD_FOREIGN_BLOCKS | HD_FOREIGN_INTERRUPTIBLE);
    if (*ended > 0) return HD_OK;
    if (HD_ERRNO != EINTR) return HD_SYSTEM_ERROR;
  }
}
