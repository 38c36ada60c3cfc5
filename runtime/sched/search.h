// Choosing a worker's next thread when the quick way will not do. This is the default policy:
//
//   1. A thread that came from outside (woken by the monitor or a host thread).
//   2. A preempted thread, if those have not had a turn for a slice.
//   3. The worker's own threads: the `next` slot, then the queue in order.
//   4. Threads with I/O events, then preempted threads, then another worker's threads.
//   5. A spark, for which it starts a thread.
#pragma once

#include "sched/worker.h"

namespace heddle::sched {

// Whether the running thread keeps anything waiting that this worker would run.
bool has_other_work(Worker& worker);

// How many times any worker has switched threads, modulo 2^32.
uint32_t total_switches();

// Steps 1 to 3, after serving the worker's requests. Null if there is nothing.
Thread* find_nearby_thread(Worker& worker);

// Searches and sleeps until there is a thread. Null once the runtime halts.
Thread* find_thread(Worker& worker);

}  // namespace heddle::sched
