// Replaces the trees of a cache of 6 million live nodes, and prints the longest single step.
#include <inttypes.h>
#include <stdio.h>

#include "tree.h"

enum { kCacheLength = 200000, kSteps = 2000000 };

uint64_t bench_pause(void) {
  tree** cache = tree_array(kCacheLength);
  hd_time worst = 0;
  for (int i = 0; i < kSteps; ++i) {
    const hd_time start = hd_now();
    hd_store(cache, (void**)&cache[i % kCacheLength], tree_build(4));
    const hd_time took = hd_now() - start;
    if (took > worst) worst = took;
  }
  printf("latency_us %" PRId64 "\n", worst / 1000);
  uint64_t sum = 0;
  for (int i = 0; i < kCacheLength; ++i) sum += tree_count(cache[i]);
  return sum;
}
