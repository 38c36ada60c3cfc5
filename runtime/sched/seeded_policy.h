// The policy of a run under a seed: one worker, whose choices a Strategy makes.
#pragma once

#include "sched/policy.h"

namespace heddle::sched {

// Null if memory ran out.
Policy* start_seeded_policy(uint64_t seed);

}  // namespace heddle::sched
