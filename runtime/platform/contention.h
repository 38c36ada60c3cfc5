// How long to stay away from a lock that is taken.
//
// An occasional collision is over in nanoseconds. But when two cores want one lock all the time,
// passing its cache line to and fro for each critical section is several times slower than letting
// each core have a long run of them. So a lock that was contended a moment ago gets a long delay.
#pragma once

namespace heddle::platform {

// The number of cpu_relax calls before the next look at `lock`, when a first attempt has failed.
unsigned first_contention_delay(const void* lock);

}  // namespace heddle::platform
