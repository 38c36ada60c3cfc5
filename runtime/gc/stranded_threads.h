// Finds the threads that wait on objects which nothing that can run can reach.
//
// Waiting threads are withheld from the roots of a whole-heap mark. One is given back as soon as an
// object that it waits on is marked, the holder that it waits for is given back, or a pointer into
// its stack turns up. Those that are left are stranded. They are then marked like any other: a
// thread is never freed under its stack.
#pragma once

#include "gc/layout.h"
#include "platform/containers.h"
#include "sched/stuck.h"

namespace heddle::gc {

// Used within one pause.
class StrandedThreads {
 public:
  // Whether the settings ask for the search, and no host thread has declared that it may wake one.
  static bool are_sought();
  // Whether one thread may reach objects by way of the stack of another.
  static bool may_share_stacks();

  // Takes the candidates out of `roots`, before anything is marked.
  StrandedThreads(sched::Threads& roots, State unmarked);

  // Once all that the other roots reach is marked. It marks the rest, and returns the stranded.
  sched::Threads find();

 private:
  bool withhold(sched::Thread& thread);
  void give_back_waiters_of(const void* awaited);
  // The top of the withheld stack that `pointer` points into, or else `pointer`.
  const void* key_of(const char* pointer) const;

  const State unmarked_;
  sched::Threads withheld_;
  platform::Set<const sched::Thread*> still_withheld_;
  sched::Threads by_stack_;  // The withheld, in order of address, if stacks may be shared.
  // By the start of an object, the record of a holder, or the top of the thread's own stack.
  platform::Multimap<const void*, sched::Thread*> waiters_;
};

}  // namespace heddle::gc
