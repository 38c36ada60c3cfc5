// Total deadlock, found by counting.
//
// Everything that could still make a thread ready holds a wake token: a worker that is awake, a
// worker's timers, a descriptor wait, a foreign call that has lost its worker, the host's own. A
// holder that makes a thread ready also wakes a worker, which takes a token, before it lets go of
// its own. So the count reaches zero only when nothing can ever run again, and whoever takes it
// there tells the main thread.
#pragma once

#include "sched/thread.h"

namespace heddle::sched {

void acquire_wake_token();
void release_wake_token();
int64_t wake_token_count();
// Whether any is held through hd_wake_token_acquire.
bool host_holds_wake_token();

// For a caller that may have no token, while it makes threads ready or drops another's token.
class WakeToken {
 public:
  WakeToken() { acquire_wake_token(); }
  WakeToken(const WakeToken&) = delete;
  ~WakeToken() { release_wake_token(); }
};

// Every deadlock passes through here once it is reported, the partial ones of stuck.h too.
void note_deadlock();
// The thread's next HD_DEADLOCK has another cause.
void forget_total_deadlock_of(const Thread& thread);

// The main thread is the oldest of those that have registered and not yet left.
struct MainCandidate {
  Thread* thread = nullptr;
  MainCandidate* next = nullptr;
};
void register_main_candidate(MainCandidate& candidate);
void unregister_main_candidate(MainCandidate& candidate);
bool has_main_thread();
bool is_main_thread(const Thread& thread);

// Records that the foreign call of `outer` has entered `inner`, or, with null, has left it. A
// deadlock that is meant for the outer thread goes to the inner one.
void set_nested_thread(Thread& outer, Thread* inner);

void reset_deadlock_state();
// In a forked child: only the caller's worker and the host's explicit tokens still count.
void reset_deadlock_state_after_fork(Thread& main);

}  // namespace heddle::sched
