// What keeps short transactions from starving a long one.
//
// A transaction that keeps failing takes a ticket, and reserves each variable before it reads it.
// A writer with a later ticket waits for that run to end; any other breaks the reservation and goes
// on. So waits lead only to earlier tickets, and the earliest is overtaken by nobody.
//
// The run may never end: it may be looping until that very writer commits. So a reservation holds
// writers back only for a lease. Each one that runs out is followed by as long a time with none,
// and then by a longer one. A run of any finite length gets a lease that is long enough, and
// writers have a fixed share of the time beside one that never ends.
//
// Invariant:
//   R1. Before a reserved variable is written or reserved by another, the reservation is broken.
//       While it is intact, everything that its run has read is therefore still current.
#pragma once

#include "sync/latch.h"
#include "sync/tvar.h"

namespace heddle::sync {

// A heap object, since variables go on pointing to it after its run has ended.
class Reservation {
 public:
  Reservation(const sched::Thread& owner, uint64_t ticket, hd_time expiry)
      : owner_(&owner), ticket_(ticket), expiry_(expiry) {}

  // seq_cst: a writer locks, breaks, and then validates its own reads, while the owner locks and
  // then asks this. At least one of them sees the other.
  bool is_intact() const { return !broken_.load(); }
  void mark_broken() { broken_.store(true); }
  bool has_ended() const { return ended_.is_open(); }

  // Whether a transaction of `self` with this ticket has to give way.
  bool outranks(const sched::Thread& self, uint64_t ticket) const;
  // Covers the variable, unless an earlier reservation does; then this one counts as broken.
  void cover(hd_tvar& tvar);
  // HD_OK once it has ended or its lease has run out.
  hd_status wait(sched::Thread& self, hd_time deadline);
  // Returns whether the lease had run out.
  bool end();

 private:
  const sched::Thread* const owner_;
  const uint64_t ticket_;
  const hd_time expiry_;
  std::atomic<bool> broken_{false};
  Latch ended_;
};

// One transaction's standing among its rivals, over all of its runs.
class Seniority {
 public:
  Seniority() = default;
  Seniority(const Seniority&) = delete;
  ~Seniority() { end_reservation(); }

  // Of the current run, or null.
  Reservation* reservation() const { return reservation_; }
  uint64_t ticket();

  // Between a run that was overtaken and the next. A safepoint.
  void note_conflict(const sched::Thread& self);
  // For a transaction that is about to sleep, and so is not starving.
  void start_over();

 private:
  void end_reservation() {
    if (reservation_ != nullptr) [[unlikely]]
      end_and_plan_next();
  }
  void end_and_plan_next();

  Reservation* reservation_ = nullptr;
  uint64_t ticket_ = 0;
  uint32_t conflicts_ = 0;
  uint32_t expired_leases_ = 0;
  hd_time next_reservation_ = 0;
};

}  // namespace heddle::sync
