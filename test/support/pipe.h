// Pipes under the runtime's care.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>

#include "support/green.h"

namespace heddle::test {

// Repeats the test with each poller and each number of workers.
inline hd_options any_setup() {
  const uint64_t poller = GENERATE(uint64_t{HD_POLLER_EPOLL}, uint64_t{HD_POLLER_POLL});
  return {.workers = any_worker_count(), .poller = poller};
}

struct Pipe {
  int numbers[2] = {-1, -1};
  hd_fd reader = 0;
  hd_fd writer = 0;

  explicit Pipe(uint32_t flags = 0) {
    if (pipe2(numbers, O_CLOEXEC) != 0 || hd_fd_adopt(numbers[0], flags, &reader) != HD_OK ||
        hd_fd_adopt(numbers[1], flags, &writer) != HD_OK) {
      std::abort();
    }
  }
  Pipe(const Pipe&) = delete;
  ~Pipe() {
    hd_fd_close(reader);
    hd_fd_close(writer);
  }
};

inline hd_status put(hd_fd fd, const std::string& text) {
  return hd_fd_write(fd, text.data(), text.size(), HD_FOREVER, nullptr);
}

// What one read gives, or else the name of its status.
inline std::string get(hd_fd fd, size_t size = 4096, hd_time deadline = HD_FOREVER) {
  std::string text(size, '\0');
  const hd_status status = hd_fd_read(fd, text.data(), size, deadline, &size);
  return status == HD_OK ? text.substr(0, size) : hd_status_text(status);
}

inline std::string get_all(hd_fd fd) {
  std::string text;
  for (std::string part; !(part = get(fd)).empty();) text += part;
  return text;
}

}  // namespace heddle::test
