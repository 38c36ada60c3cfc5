#include "platform/lock_order.h"

#ifndef NDEBUG

#include <algorithm>
#include <iterator>
#include <span>

#include "platform/fatal.h"

namespace heddle::platform::lock_order {
namespace {

constexpr const char* kRankNames[] = {"subsystem", "startup",      "object", "channel",
                                      "latch",     "trace buffer", "thread", "timers",
                                      "policy",    "carriers",     "leaf"};
static_assert(std::size(kRankNames) == static_cast<size_t>(LockRank::kLeaf) + 1);

struct Hold {
  const void* lock;  // Of several channels, the last.
  LockRank rank;
  unsigned channels_before;
};

// No lock is held across a switch, so the OS thread is the holder.
struct Holds {
  Hold list[2 * std::size(kRankNames)];
  size_t count;

  std::span<Hold> all() { return {list, count}; }
};
__thread Holds holds;

const char* name_of(LockRank rank) { return kRankNames[static_cast<size_t>(rank)]; }

Hold* held_channels() {
  const auto found = std::ranges::find(holds.all(), LockRank::kChannel, &Hold::rank);
  return found != holds.all().end() ? &*found : nullptr;
}

}  // namespace

[[gnu::noinline]] void take(const void* lock, LockRank rank) {
  for (const Hold& held : holds.all()) {
    if (held.rank < rank) continue;
    if (held.rank == LockRank::kChannel && rank == held.rank && held.lock < lock) continue;
    holds.count = 0;  // Reporting the error may take locks.
    fatal("lock order: the %s lock at %p is taken while the %s lock at %p is held", name_of(rank),
          lock, name_of(held.rank), held.lock);
  }
  take_unchecked(lock, rank);
}

[[gnu::noinline]] void take_unchecked(const void* lock, LockRank rank) {
  if (Hold* channels = rank == LockRank::kChannel ? held_channels() : nullptr) {
    *channels = {lock, rank, channels->channels_before + 1};
    return;
  }
  HEDDLE_ASSERT(holds.count < std::size(holds.list));
  holds.list[holds.count++] = {lock, rank, 0};
}

[[gnu::noinline]] void release(const void* lock) {
  const auto found = std::ranges::find(holds.all(), lock, &Hold::lock);
  Hold* hold = found != holds.all().end() ? &*found : held_channels();
  if (hold == nullptr) fatal("lock order: the lock at %p is released, but not held", lock);
  if (hold->channels_before != 0) {
    --hold->channels_before;
  } else {
    *hold = holds.list[--holds.count];
  }
}

}  // namespace heddle::platform::lock_order

#endif
