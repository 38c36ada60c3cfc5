// The sparks that each worker has on offer, oldest first.
//
// The owner only appends, with plain stores. A spark that somebody starts stays listed, and is
// skipped by whoever comes across it, so making a spark and then computing it on the spot involves
// no other worker. A worker that has found no thread to run takes the oldest spark, which in a
// recursive computation is the largest, and starts a thread for it.
//
// The pools are not roots: each collection removes the sparks that it is about to free.
#pragma once

#include "sched/worker.h"

namespace heddle::sched {

// The start of a spark, which is a heap object.
struct SparkHead {
  std::atomic<bool> started{false};  // Only a hint: the spark itself settles who computes it.
};

// Implemented by the spark: the body of a thread that was started for this SparkHead.
void* run_spark_thread(void* spark);

// On the thread that `worker` runs. If memory is short, the spark is simply not offered.
void offer_spark(Worker& worker, SparkHead& spark);

// For an idle worker's last look (see idle.h). The sparks may all turn out to have started.
bool sparks_are_on_offer();
// On the carrier of a worker that has nothing to run: a new thread that is in no queue, or null.
Thread* start_spark_thread(Worker& worker);

// During a pause. With `only_recent`, it passes over the sparks that an earlier call has seen.
void remove_sparks_if(bool only_recent, FunctionRef<bool(const SparkHead&)> is_dead);
// At shutdown, and in a forked child, so that idle workers do not run one in both processes.
void forget_sparks();

}  // namespace heddle::sched
