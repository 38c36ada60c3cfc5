// Carriers: the OS threads that hold workers and run green threads.
//
// A worker changes carriers when its thread blocks in a foreign call, or when its next thread may
// run only on one particular carrier. A carrier that is left without a worker waits as a spare.
// A dedicated carrier runs one bound thread and nothing else.
#pragma once

#include <atomic>

#include "context/ambient_state.h"
#include "platform/futex.h"
#include "platform/os_priority.h"
#include "platform/os_thread.h"
#include "sched/deadlock.h"
#include "sched/worker.h"

namespace heddle::sched {

struct Carrier {
  context::Context context;  // Its own stack, on which it looks for work.
  context::AmbientHome ambient;
  Worker* worker = nullptr;
  platform::OsPriority os_priority;  // A policy may set it. It is given back when the service ends.

  bool dedicated = false;
  Thread* bound_thread = nullptr;  // Null again once that thread has ended.
  hd_status outcome = HD_CLOSED;
  void* result = nullptr;
  MainCandidate candidacy;
  Thread* outer_thread = nullptr;  // The thread whose foreign call this carrier is nested in.

  // A worker is given to a carrier by setting `offer` and notifying `wakeup`.
  std::atomic<Worker*> offer{nullptr};
  platform::Event wakeup;

  // The thread that is in a foreign call here, from when its worker has been taken away.
  std::atomic<Thread*> foreign_caller{nullptr};
  bool left_behind = false;  // That call came back to a runtime that had halted.
  context::Context abandoned_context;

  // Under the registry's lock.
  Carrier* next = nullptr;
  Carrier* next_spare = nullptr;
  bool owns_os_thread = false;
  bool finished = false;
  bool abandoned = false;  // Shutdown did not wait for its foreign call.
  platform::OsThread os_thread;
};

// Carriers get the caller's signal mask, as threads that the host started itself would: they run
// the host's code, and its children inherit their mask.
void start_carriers();

// The carrier that this OS thread is serving as, or null.
Carrier* current_carrier();

// For a worker that is awake and has no carrier.
void give_to_spare_carrier(Worker& worker);
// Likewise, but leaves it vacant if it has nothing to do.
void release_worker(Worker& worker);

void attach(Carrier& carrier, Worker& worker);
void detach(Worker& worker);

// To the carrier of a ready thread, which is waiting for one or about to. After a halt that carrier
// may have been freed, and the worker goes to nobody.
void offer_worker(const Thread& thread, Worker& worker);
// Sleeps until someone offers a worker. Null if the runtime halts first.
Worker* await_offer(Carrier& carrier);

// Starts an OS thread for a bound thread that is in no queue yet. False if the OS refuses.
bool start_dedicated_carrier(Thread& thread);
// The bound thread has ended.
void finish_dedication(Carrier& carrier, hd_status outcome, void* result);

// The start is complete: from now until shutdown, host threads may enlist.
void admit_host_carriers();

// Lends the calling host thread to the runtime. `serve` returns when the runtime halts, or when a
// dedicated carrier's thread has ended; `discharge` frees the carrier.
hd_status enlist_host_carrier(bool before_admission, Carrier*& carrier);
void serve(Carrier& carrier);
void discharge_host_carrier(Carrier& carrier);

// In the place of `serve`, with a worker that is awake: runs threads for as long as the policy
// gives it any. `finish` is called before the worker is released, unless the runtime has gone.
void serve_pass(Carrier& carrier, Worker& worker, FunctionRef<void()> finish);

// For a foreign call that has lost its worker. True if a shutdown has left it behind: it may touch
// nothing but its carrier. Otherwise the shutdown will wait for it.
bool end_foreign_call_or_abandoned(Carrier& carrier);

// Makes every carrier leave its loop. Any thread.
void halt_carriers();
// Waits until they have, but for those in foreign calls unless `wait_for_foreign_calls`.
void join_carriers(bool wait_for_foreign_calls);
// In a forked child, which has only the caller's OS thread.
void reset_carriers_after_fork(Carrier& own);

}  // namespace heddle::sched
