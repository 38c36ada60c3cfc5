// Who is running on this OS thread. No answer survives a safepoint, except the Thread itself.
#pragma once

#include "heddle/abi.h"
#include "sched/thread.h"

namespace heddle::sched {

// The block's address, computed afresh: the function is opaque, so that the compiler cannot reuse
// an earlier answer after the caller has migrated.
hd_tls& this_tls();

// The mutator of an OS thread that runs no green thread. Every fast path misses on it.
hd_mutator* host_mutator();

// Null on a host thread.
inline Thread* running_thread() {
  Thread* thread;
  HD_TLS_LOAD(thread, thread);
  return thread;
}

[[noreturn]] void not_on_green_thread(const char* caller);

// For public functions that only a green thread may call.
inline Thread& green_thread(const char* caller) {
  Thread* thread = running_thread();
  if (thread == nullptr) [[unlikely]]
    not_on_green_thread(caller);
  return *thread;
}

// The record that stands for this host thread. It is made at the first call, and ends, like a green
// thread, when the OS thread does.
Thread& host_thread();

// For public functions that any thread may call.
inline Thread& calling_thread() {
  Thread* thread = running_thread();
  return thread != nullptr ? *thread : host_thread();
}

bool start_host_threads();
void stop_host_threads();
// In a forked child, where the records of host threads have ended with all the others.
void forget_host_thread();

}  // namespace heddle::sched
