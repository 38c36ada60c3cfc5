// Kernels for measuring what polls cost. kernels.c is compiled twice: with the pass and without.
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
  /// Fills the kernels' inputs.
  void (*prepare)(void);
  kernel kernels[kKernelCount];
} kernel_set;

extern const kernel_set kWithPolls;
extern const kernel_set kWithoutPolls;

#endif
