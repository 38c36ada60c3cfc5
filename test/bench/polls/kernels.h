// Kernels for measuring what polls cost. kernels.c is compiled with the pass and without.
#ifndef HEDDLE_BENCH_POLLS_KERNELS_H
#define HEDDLE_BENCH_POLLS_KERNELS_H

#include <stdint.h>

enum { kKernelCount = 13 };

typedef struct kernel {
  const char* name;
  /// Does the same work each time, and returns a checksum.
  uint64_t (*run)(void);
} kernel;

typedef struct kernel_set {
  kernel kernels[kKernelCount];
} kernel_set;

// The same source, built with the pass and without, at four offsets from a cache line's start.
extern const kernel_set kWithPolls0, kWithPolls16, kWithPolls32, kWithPolls48;
extern const kernel_set kWithoutPolls0, kWithoutPolls16, kWithoutPolls32, kWithoutPolls48;

#endif
