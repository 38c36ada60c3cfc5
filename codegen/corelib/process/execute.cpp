#include "corelib/process/execute.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <span>
#include <vector>

#include "heddle/stats.h"

namespace rb {
namespace {

// Redirections of this process's own descriptors, undone by the destructor.
class Redirections {
 public:
  Redirections() = default;
  Redirections(const Redirections&) = delete;
  Redirections& operator=(const Redirections&) = delete;
  ~Redirections() {
    for (const Change& change : changes_) {
      if (change.original >= 0) {
        dup2(change.original, change.target);
        fcntl(change.target, F_SETFD, change.original_flags);
        close(change.original);
      } else {
        close(change.target);
      }
      if (change.source >= 0) close(change.source);
    }
  }

  // Everything is first copied to a number above every target, so that none overwrites another.
  bool apply(std::span<const hd_redirection> redirections, int spare_numbers_from) {
    const auto copy = [&](int number) {
      return fcntl(number, F_DUPFD_CLOEXEC, spare_numbers_from);
    };
    for (const auto& [target, source] : redirections) {
      const Change change = {target, copy(target), fcntl(target, F_GETFD), copy(source)};
      if (change.original < 0 && change.original_flags >= 0) return false;
      changes_.push_back(change);
      if (source >= 0 && change.source < 0) return false;
    }
    return std::ranges::all_of(changes_, [](const Change& change) {
      if (change.source >= 0) return dup2(change.source, change.target) >= 0;
      close(change.target);
      return true;
    });
  }

 private:
  struct Change {
    int target;
    int original;  // -1 if the target was not open.
    int original_flags;
    int source;  // -1 to close the target.
  };

  std::vector<Change> changes_;
};

int execute_with_default_signals(const hd_child_options& options) {
  sigset_t none;
  sigset_t mask;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, &mask);
  // A handler becomes the default in the new program, and until then SIGPIPE stays harmless.
  struct sigaction handled = {};
  struct sigaction pipe_action = {};
  handled.sa_handler = [](int) {};
  sigaction(SIGPIPE, &handled, &pipe_action);
  execvpe(options.program, const_cast<char* const*>(options.arguments),
          const_cast<char* const*>(options.environment));
  const int error = errno;
  sigaction(SIGPIPE, &pipe_action, nullptr);
  pthread_sigmask(SIG_SETMASK, &mask, nullptr);
  return error;
}

}  // namespace

int execute(const hd_child_options& options) {
  const std::span wanted(options.redirections, options.redirection_count);
  hd_trace_file_flush();
  int above = 0;
  for (const hd_redirection& redirection : wanted) above = std::max(above, redirection.target + 1);
  if (options.set_process_group && setpgid(0, options.process_group) != 0) return errno;
  Redirections redirections;
  if (!redirections.apply(wanted, above)) return errno;
  if (options.directory == nullptr) return execute_with_default_signals(options);

  const int here = open(".", O_PATH | O_CLOEXEC);
  if (here < 0) return errno;
  int error = chdir(options.directory) == 0 ? execute_with_default_signals(options) : errno;
  if (fchdir(here) != 0) error = errno;
  close(here);
  return error;
}

}  // namespace rb
