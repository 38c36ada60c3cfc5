// Errors that the runtime has nobody to return to.
#pragma once

namespace heddle::platform {

using FatalHook = void (*)(const char* message);
void set_fatal_hook(FatalHook hook);

// Called first by every fatal error, perhaps in a signal handler and with any lock held.
void set_last_rites(void (*rites)());

// Hands the message to the host's hook, or prints it, and aborts. Safe in a signal handler.
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void fatal(const char* format, ...);

// Prints one line to the standard error, and goes on. Safe in a signal handler.
[[gnu::cold, gnu::format(printf, 1, 2)]] void warn(const char* format, ...);

}  // namespace heddle::platform

// An invariant of the runtime itself, checked in debug builds.
#ifdef NDEBUG
#define HEDDLE_ASSERT(condition) static_cast<void>(sizeof(!(condition)))
#else
#define HEDDLE_ASSERT(condition) \
  ((condition)                   \
       ? static_cast<void>(0)    \
       : ::heddle::platform::fatal("%s:%d: broken invariant: %s", __FILE__, __LINE__, #condition))
#endif
