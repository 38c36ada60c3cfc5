// The histograms behind hd_get_stats, and its report.
#pragma once

#include <cstdint>

#include "heddle/stats.h"

namespace heddle::diag::statistics {

enum class Measure : uint8_t { kPause, kTimeToSafepoint, kRunQueueDelay, kLockWait };

// Lock-free. Workers that give their own index rarely share a cache line.
void record(Measure measure, hd_time duration, uint32_t worker = 0);

// On stderr. It allocates nothing and takes no lock.
void print();

void reset();

}  // namespace heddle::diag::statistics
