// The seam through which a policy replaces the default choice of threads (see search.h).
//
// Under a policy every green thread has the flag kUnderPolicy, which keeps it out of the workers'
// own queues. With those always empty, the hot paths fall through to their cold branches, and only
// those ask whether there is a policy. Every switch then goes by way of the carrier's stack, so a
// thread that gives way is back with the policy before its successor is picked.
//
// A policy wakes workers itself, and owes them the handshake of idle.h: `make_ready` queues and
// then wakes; a worker announces its rest and then asks `has_work_for`.
#pragma once

#include "sched/worker.h"

namespace heddle::sched {

// How a thread came to be ready.
enum class Arrival : uint8_t {
  kWoken,  // Also spawned, or back from a foreign call that lost its worker.
  kYielded,
  kPreempted,
};

// What an idle worker sleeps on in place of its own event. `park` may return for no reason, so
// anyone may call `unpark` without claiming the worker. One that comes first ends the next `park`.
class Parker {
 public:
  virtual void park(hd_time deadline) = 0;
  virtual void unpark() = 0;

 protected:
  ~Parker() = default;
};

class Policy {
 public:
  // A new thread, in no queue yet. `creator` is null on a host thread. A refusal is the spawn's.
  virtual hd_status admit(Thread& /*thread*/, const hd_thread_options& /*options*/,
                          const Thread* /*creator*/) {
    return HD_OK;
  }

  // Whether `admit` honours HD_THREAD_SUSPENDED.
  virtual bool can_suspend() const { return false; }

  // From any OS thread, holding a wake token or as a host thread. It must not ask who is running:
  // the caller may be a thread whose record is already free.
  virtual void make_ready(Thread& thread, Arrival how) = 0;

  // On the carrier of an active worker: its next thread, which may_run_on it, or null.
  virtual Thread* pick(Worker& worker) = 0;
  // Whether `pick` would find one, or the worker has been asked to choose again and has not. Only
  // the second holds for a retired worker, which answers with `note_running`. From any OS thread.
  virtual bool has_work_for(const Worker& worker) = 0;
  // The number of active workers has changed.
  virtual void note_resize() {}

  // At a poll outside any region, on a worker that has been asked for `requests` (kPreempt, which
  // the monitor makes after each slice, or kMakeRoom): whether the thread is preempted. hd_yield
  // does not ask.
  virtual bool gives_way(Thread& self, uint32_t requests) = 0;

  // At every poll of a worker that has the request kCountPolls, also inside a region. It may
  // request a preemption, which that poll then serves, or yield.
  virtual void count_poll(Thread& /*self*/) {}
  // Likewise, at a switch point under a seed.
  virtual void count_switch_point(Thread& /*self*/) {}

  // Whether a thread that brings its own OS thread (the main thread, one in hd_enter, or one back
  // from a foreign call) may take this vacant worker, and so skip `make_ready` and `pick`.
  virtual bool may_occupy(const Thread& /*thread*/, const Worker& /*worker*/) { return true; }
  // The worker has got a thread in that way; or, with null, has lost its thread and may not come
  // to `pick`: to a foreign call, or because it is retired.
  virtual void note_running(Worker& /*worker*/, Thread* /*thread*/) {}

  // Whether the monitor takes the worker from a foreign call that has `lasted` 50 us or more.
  virtual bool takes_from_foreign_call(const Worker& /*worker*/, hd_time /*lasted*/) {
    return true;
  }

  // Whether the worker, when it has nothing to run, would run a new thread at the default level.
  virtual bool takes_sparks(const Worker& /*worker*/) { return true; }

  // Null for the worker's own event. The answer never changes.
  virtual Parker* parker_of(const Worker& /*worker*/) { return nullptr; }
  // Such a worker never rests on a carrier: it is left vacant, with its timers, for the host.
  virtual bool is_driven_by_host(const Worker& /*worker*/) { return false; }
  // Such a worker is awake and has no carrier. False if it is to have a spare one all the same.
  virtual bool keeps_for_host(Worker& /*worker*/) { return false; }
  // On the OS thread that has just taken the worker.
  virtual void note_carrier(Worker& /*worker*/) {}
  // At each look of the monitor. Returns when it needs the next one.
  virtual hd_time mind(hd_time /*now*/) { return HD_FOREVER; }
  // The calling OS thread is about to wait in hd_enter for this thread, which is in no queue yet.
  virtual void note_entry(Thread& /*thread*/) {}

  // With the target's lock held, before the joiner's wait is armed.
  virtual void note_join(Thread& /*joiner*/, Thread& /*target*/) {}
  // For green and host threads, before the locks are released and the end is published.
  virtual void note_end(Thread& /*thread*/) {}

  // Whether a green thread that is not waiting is kept from running all the same.
  virtual bool holds_back(const Thread& /*thread*/) { return false; }
  // Nothing can run any more. The main thread has to, to hear of it.
  virtual void note_total_deadlock(Thread& /*main*/) {}

  // The other threads are about to be interrupted and waited for. `closer` is null on a host
  // thread.
  virtual void begin_shutdown(Thread* /*closer*/) {}
  // In a forked child, before the other threads are withdrawn: forgets them all.
  virtual void reset_after_fork(Thread& survivor) = 0;
  // At shutdown, when no thread runs any more and before those that remain are dropped.
  virtual void stop() = 0;

 protected:
  ~Policy() = default;
};

// Null for the default policy. Set by the start, before there is any thread.
extern constinit Policy* policy;

inline bool is_driven_by_host(const Worker& worker) {
  return policy != nullptr && policy->is_driven_by_host(worker);
}

}  // namespace heddle::sched
