#include "sync/reservation.h"

#include <algorithm>

#include "platform/clock.h"
#include "sched/dispatch.h"

namespace heddle::sync {
namespace {

constexpr uint32_t kConflictsBeforeReserving = 4;
constexpr hd_time kFirstLease = 2 * platform::kMillisecond;

constinit hd_type reservation_type = {.layout = HD_LAYOUT_NO_POINTERS,
                                      .name = "transaction's reservation",
                                      .flags = HD_TYPE_NO_END_POINTERS};
constinit std::atomic<uint64_t> last_ticket{0};

hd_time lease_after(uint32_t expired_leases) {
  constexpr uint32_t kMostQuadruplings = 16;
  return kFirstLease << (2 * std::min(expired_leases, kMostQuadruplings));
}

// Lets the winner get a few commits in while the variables are in its cache.
void stand_back(uint32_t conflicts) {
  for (unsigned spins = 16U << conflicts; spins > 0; --spins) platform::cpu_relax();
}

}  // namespace

bool Reservation::outranks(const sched::Thread& self, uint64_t ticket) const {
  // Another fiber of the same thread could not go on while this one waited.
  return ticket_ < ticket && owner_ != &self && platform::now() < expiry_;
}

void Reservation::cover(hd_tvar& tvar) {
  void* seen = tvar.reservation.load();
  do {
    auto* other = static_cast<Reservation*>(seen);
    if (other == nullptr || other->has_ended()) continue;
    if (other->outranks(*owner_, ticket_)) return mark_broken();
    other->mark_broken();
  } while (
      !hd_store_compare_exchange(&tvar, reinterpret_cast<void**>(&tvar.reservation), &seen, this));
}

hd_status Reservation::wait(sched::Thread& self, hd_time deadline) {
  const hd_status status =
      ended_.wait(self, {"the end of a starving transaction", this}, std::min(deadline, expiry_));
  return status == HD_TIMED_OUT && expiry_ < deadline ? HD_OK : status;
}

bool Reservation::end() {
  sched::ThreadList woken;
  ended_.open(woken);
  make_ready(woken);
  return platform::now() >= expiry_;
}

uint64_t Seniority::ticket() {
  if (ticket_ == 0) ticket_ = last_ticket.fetch_add(1, std::memory_order_relaxed) + 1;
  return ticket_;
}

void Seniority::note_conflict(const sched::Thread& self) {
  end_reservation();
  if (conflicts_ + 1 < kConflictsBeforeReserving) return stand_back(conflicts_++);
  if (platform::now() < next_reservation_) return;
  // With no memory for one, it just tries again.
  if (void* memory = hd_alloc(&reservation_type, sizeof(Reservation))) {
    reservation_ =
        new (memory) Reservation(self, ticket(), platform::now() + lease_after(expired_leases_));
  }
}

void Seniority::start_over() {
  end_reservation();
  ticket_ = 0;
  conflicts_ = 0;
  expired_leases_ = 0;
  next_reservation_ = 0;
}

void Seniority::end_and_plan_next() {
  if (!std::exchange(reservation_, nullptr)->end()) return;
  next_reservation_ = platform::now() + lease_after(expired_leases_++);
}

}  // namespace heddle::sync
