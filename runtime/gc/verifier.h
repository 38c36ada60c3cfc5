// Checks, between marking and sweeping, that no surviving object points to one that will not
// survive. That catches a store without a barrier, and a pointer kept where the collector is blind.
#pragma once

#include "gc/sweeper.h"

namespace heddle::gc::verifier {

// Objects in a `dead` state are about to be freed. A violation is a fatal error.
void check_heap(const Nursery& nursery, State dead);

// The same, but only as often as `bytes` of checking per call pay for.
void check_heap_within(size_t bytes, const Nursery& nursery, State dead);

void stop();

}  // namespace heddle::gc::verifier
