// The one order in which the runtime takes its locks. A debug build checks every acquisition
// against it; in a release build a rank is nothing but a name.
#pragma once

#include <cstdint>

namespace heddle::platform {

// A thread may take a lock only if each one that it holds is of an earlier rank.
enum class LockRank : uint8_t {
  kSubsystem,  // Held across calls of the public API.
  kStartup,    // Held while the monitor starts or stops.
  kObject,     // One object or table, and the rank of a lock that names none.
  kChannel,    // A select holds several, which it takes in the order of their addresses.
  kLatch,
  kTraceBuffer,
  kThread,
  kTimers,
  kPolicy,
  kCarriers,
  kLeaf,
};

namespace lock_order {

#ifdef NDEBUG
inline void take(const void* /*lock*/, LockRank /*rank*/) {}
inline void take_unchecked(const void* /*lock*/, LockRank /*rank*/) {}
inline void release(const void* /*lock*/) {}
#else
// A fatal error if this OS thread may not wait for the lock.
void take(const void* lock, LockRank rank);
// For a lock that was got without waiting, which cannot deadlock.
void take_unchecked(const void* lock, LockRank rank);
void release(const void* lock);
#endif

}  // namespace lock_order
}  // namespace heddle::platform
