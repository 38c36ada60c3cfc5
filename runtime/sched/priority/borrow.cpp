#include "sched/priority/borrow.h"

#include <algorithm>

#include "sched/carrier.h"
#include "sched/current.h"
#include "sched/foreign.h"
#include "sched/monitor.h"
#include "sched/priority/kernel.h"
#include "sched/priority/priority.h"

namespace heddle::sched::priority {
namespace {

// Not a lock: it has a deadline, and is held across any call that the borrower makes.
constinit std::atomic<uint32_t> turn_is_taken{0};
constinit std::atomic<const hd_tls*> borrower{nullptr};  // Stands for its OS thread.

bool take_turn(hd_time deadline) {
  while (turn_is_taken.exchange(1) != 0) {
    if (!platform::futex_wait(turn_is_taken, 1, deadline)) return false;
  }
  return true;
}

void end_turn() {
  turn_is_taken.store(0);
  platform::futex_wake_all(turn_is_taken);
}

// Sets `frozen`, and returns whether every seat is empty.
bool set_frozen(bool frozen) {
  const PauseExclusion exclusion;
  const Decision decision;
  kernel.frozen = frozen;
  return std::ranges::all_of(all_workers(),
                             [](Worker& worker) { return seat_of(worker).occupant == nullptr; });
}

bool hold_everyone_still(hd_time deadline) {
  while (!set_frozen(true)) {
    if (!kernel.all_still.wait(deadline)) return false;
  }
  return true;
}

}  // namespace

void reset_borrowing() {
  turn_is_taken.store(0);
  borrower.store(nullptr);
}

}  // namespace heddle::sched::priority

using namespace heddle::sched;
using namespace heddle::sched::priority;

hd_status hd_borrow_executor(hd_entry function, void* argument, hd_time deadline, void** result) {
  if (!in_force() || function == nullptr || running_thread() != nullptr) return HD_INVALID;
  const auto call = [&] {
    void* returned = function(argument);
    if (result != nullptr) *result = returned;
  };
  if (borrower.load() == &this_tls()) {
    call();
    return HD_OK;
  }
  // It takes the monitor to unseat a thread that is in a foreign call.
  if (!start_monitor()) return HD_NO_MEMORY;
  if (Carrier* outer = current_carrier()) give_up_foreign_worker(*outer);

  if (!take_turn(deadline)) return HD_TIMED_OUT;
  acquire_wake_token();  // With every worker idle, this is no deadlock.
  const bool still = hold_everyone_still(deadline);
  if (still) {
    borrower.store(&this_tls());
    call();
    borrower.store(nullptr);
  }
  set_frozen(false);
  end_turn();
  const PauseExclusion exclusion;
  release_wake_token();
  return still ? HD_OK : HD_TIMED_OUT;
}
