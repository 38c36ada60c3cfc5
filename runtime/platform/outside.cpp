#include "platform/outside.h"

#include <linux/magic.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>
#include <utility>

#include "platform/saved_errno.h"

namespace heddle::platform {
namespace {

using FileIdentity = std::optional<std::pair<dev_t, ino_t>>;

constinit FileIdentity standard_output;
constinit FileIdentity standard_error;

FileIdentity identity_of(int number) {
  const SavedErrno saved;
  struct stat file{};
  if (fstat(number, &file) != 0) return std::nullopt;
  return std::pair(file.st_dev, file.st_ino);
}

}  // namespace

Children children() {
  const SavedErrno saved;
  siginfo_t ended{};
  if (waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) != 0) return Children::kNone;
  return ended.si_pid == 0 ? Children::kRunning : Children::kSomeEnded;
}

int open_process_descriptor(int pid) { return static_cast<int>(syscall(SYS_pidfd_open, pid, 0)); }

bool is_private_channel(int number) {
  const SavedErrno saved;
  if (struct statfs system{}; fstatfs(number, &system) == 0 && system.f_type == PIPEFS_MAGIC) {
    return true;
  }
  // A listener reports its own process as its peer, but has no peer's name.
  ucred peer{};
  socklen_t peer_size = sizeof peer;
  sockaddr_storage name{};
  socklen_t name_size = sizeof name;
  return getsockopt(number, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) == 0 &&
         peer.pid == getpid() &&
         getpeername(number, reinterpret_cast<sockaddr*>(&name), &name_size) == 0;
}

void note_standard_output() {
  standard_output = identity_of(STDOUT_FILENO);
  standard_error = identity_of(STDERR_FILENO);
}

bool is_standard_output(int number) {
  const FileIdentity identity = identity_of(number);
  return identity && (identity == standard_output || identity == standard_error);
}

}  // namespace heddle::platform
