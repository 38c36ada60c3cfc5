// The list of living threads. It has a shard per worker, so that starting and ending threads on
// different workers share no lock.
#pragma once

#include "corelib/array/array.h"
#include "corelib/thread/thread.h"

namespace rb {

void init_thread_list();

// Neither is a safepoint.
void list_thread(Thread* thread);
void unlist_thread(Thread* thread);
size_t count_listed_threads();

// The listed threads, oldest first. Some may have ended without running.
Array* listed_threads();
// Thread.list
Array* living_threads();

}  // namespace rb
