#include "platform/fatal.h"

#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

namespace heddle::platform {
namespace {
constinit std::atomic<FatalHook> fatal_hook{nullptr};
constinit std::atomic<void (*)()> last_rites{nullptr};

constexpr size_t kLongestMessage = 512;

void print_line(const char* severity, const char* message) {
  char line[kLongestMessage + 32];
  const int length = std::snprintf(line, sizeof line, "heddle: %s: %s\n", severity, message);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line, length);
}

}  // namespace

void set_fatal_hook(FatalHook hook) { fatal_hook.store(hook); }
void set_last_rites(void (*rites)()) { last_rites.store(rites); }

void fatal(const char* format, ...) {
  char message[kLongestMessage];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  if (const auto rites = last_rites.load()) rites();
  if (FatalHook hook = fatal_hook.load()) {
    hook(message);
  } else {
    print_line("fatal error", message);
  }
  std::abort();
}

void warn(const char* format, ...) {
  char message[kLongestMessage];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  print_line("warning", message);
}

}  // namespace heddle::platform
