// Tests of fatal errors.
#pragma once

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <functional>
#include <string>

namespace heddle::test {

// Runs `body` in a child process. Returns its stderr if it dies or fails, and otherwise "survived".
inline std::string last_words(const std::function<void()>& body) {
  int ends[2];
  if (pipe(ends) != 0) std::abort();
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    for (const int reported_by_catch : {SIGABRT, SIGSEGV}) std::signal(reported_by_catch, SIG_DFL);
    dup2(ends[1], STDERR_FILENO);
    body();
    _exit(0);
  }
  close(ends[1]);
  std::string text;
  char buffer[256];
  for (ssize_t count = 0; (count = read(ends[0], buffer, sizeof buffer)) > 0;) {
    text.append(buffer, count);
  }
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return status != 0 ? text : "survived";
}

}  // namespace heddle::test
