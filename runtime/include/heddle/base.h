/// Statuses and time, shared by every other header. heddle.h explains the contract terms.
#ifndef HEDDLE_BASE_H
#define HEDDLE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define HD_LINKAGE extern "C"
#define HD_STATIC_ASSERT static_assert
#else
#define HD_LINKAGE extern
#define HD_STATIC_ASSERT _Static_assert
#endif

#define HD_API HD_LINKAGE __attribute__((visibility("default")))
#define HD_INLINE static inline __attribute__((always_inline, unused))

/// The outcome of a call. The runtime raises nothing: a language maps these to its own errors.
typedef enum hd_status {
  HD_OK = 0,
  HD_TIMED_OUT = 1,     ///< The deadline passed first.
  HD_INTERRUPTED = 2,   ///< An unmasked interrupt is pending; see hd_interrupt_take.
  HD_CLOSED = 3,        ///< The channel, descriptor or runtime is closed.
  HD_DEADLOCK = 4,      ///< Nothing can ever end this wait.
  HD_NO_MEMORY = 5,     ///< Memory, address space or another resource of the OS ran out.
  HD_STALE = 6,         ///< The thread or fiber is gone.
  HD_INVALID = 7,       ///< An argument or the caller's state does not allow the call.
  HD_SYSTEM_ERROR = 8,  ///< A system call failed; errno says why.
  HD_RELEASED = 9,      ///< hd_release_wait ended the wait, which got nothing.
} hd_status;

/// A point on the monotonic clock, in nanoseconds.
typedef int64_t hd_time;

/// The deadline that has always passed: try, but do not wait.
#define HD_NO_WAIT ((hd_time)0)
/// The deadline that never comes.
#define HD_FOREVER ((hd_time)INT64_MAX)

/// The body of a thread or fiber, or a foreign call. No C++ exception may leave it.
typedef void* (*hd_entry)(void* argument);

/// Names a status in a few lower-case words.
///
/// Thread: any, even with the runtime stopped. Safepoint: no. Ownership: static storage.
HD_API const char* hd_status_text(hd_status status);

/// Reads the clock that deadlines refer to.
///
/// Thread: any, even with the runtime stopped. Safepoint: no.
HD_API hd_time hd_now(void);

/// The deadline `nanoseconds` from now. It saturates at HD_FOREVER and does not wrap.
///
/// Thread: any, even with the runtime stopped. Safepoint: no.
HD_API hd_time hd_after(int64_t nanoseconds);

#endif
