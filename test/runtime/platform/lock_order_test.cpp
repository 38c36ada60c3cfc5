// The check of lock order, which only debug builds have.
#include "platform/futex.h"
#include "support/catch.h"
#include "support/death.h"

namespace heddle::test {
namespace {

using platform::Lock;
using platform::LockRank;
using platform::Ranked;
using platform::SpinLock;

static_assert(sizeof(Ranked<SpinLock, LockRank::kThread>) == 1);
static_assert(sizeof(Ranked<Lock, LockRank::kLeaf>) == 4);

#ifndef NDEBUG

template <typename... Locks>
std::string outcome_of_taking(Locks&... locks) {
  return last_words([&] {
    (locks.lock(), ...);
    (locks.unlock(), ...);
    ((locks.lock(), locks.unlock()), ...);
  });
}

TEST_CASE("locks are taken in the order of their ranks, or the process ends", "[platform][death]") {
  Ranked<Lock, LockRank::kSubsystem> subsystem;
  SpinLock unranked;
  Lock other_unranked;
  Ranked<SpinLock, LockRank::kThread> thread;
  Ranked<SpinLock, LockRank::kTimers> timers;
  CHECK(outcome_of_taking(subsystem, unranked, thread, timers) == "survived");

  const std::string inversion = outcome_of_taking(timers, thread);
  CHECK(contains(inversion, "lock order: the thread lock at"));
  CHECK(contains(inversion, "is taken while the timers lock at"));
  CHECK(contains(outcome_of_taking(thread, unranked), "lock order: the object lock"));
  CHECK(contains(outcome_of_taking(unranked, other_unranked), "lock order"));
  CHECK(contains(outcome_of_taking(subsystem, subsystem), "lock order"));
  CHECK(contains(last_words([&] { unranked.unlock(); }), "released, but not held"));
}

TEST_CASE("several channels' locks are taken in the order of their addresses",
          "[platform][death]") {
  Ranked<SpinLock, LockRank::kChannel> channels[3];
  CHECK(outcome_of_taking(channels[0], channels[1], channels[2]) == "survived");
  CHECK(contains(outcome_of_taking(channels[0], channels[2], channels[1]), "lock order"));
}

#endif

}  // namespace
}  // namespace heddle::test
