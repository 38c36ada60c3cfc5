#include "platform/fatal.h"

#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace heddle::platform {
namespace {
constinit std::atomic<FatalHook> fatal_hook{nullptr};
}

void set_fatal_hook(FatalHook hook) { fatal_hook.store(hook); }

void fatal(const char* format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (FatalHook hook = fatal_hook.load()) {
    hook(message);
  } else {
    char line[sizeof message + 32];
    const int length = std::snprintf(line, sizeof line, "heddle: fatal error: %s\n", message);
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line, length);
  }
  std::abort();
}

}  // namespace heddle::platform
