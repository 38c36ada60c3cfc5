// Four threads allocate 133 million tree nodes beside 2 million live ones.
#include "tree.h"

enum { kThreads = 4 };

static void* build_and_count(void* argument) {
  const int depth = (int)(uintptr_t)argument;
  uint64_t nodes = 0;
  for (int round = 0; round < 1 << (24 - depth); ++round) nodes += tree_count(tree_build(depth));
  return (void*)nodes;
}

uint64_t bench_trees(void) {
  const tree* kept = tree_build(20);
  hd_thread threads[kThreads];
  for (uintptr_t i = 0; i < kThreads; ++i) {
    if (hd_spawn(NULL, build_and_count, (void*)(4 + 4 * i), &threads[i]) != HD_OK) abort();
  }
  uint64_t sum = 0;
  for (int i = 0; i < kThreads; ++i) {
    void* nodes = NULL;
    if (hd_join(threads[i], HD_FOREVER, &nodes) != HD_OK) abort();
    sum += (uint64_t)nodes;
  }
  return sum + tree_count(kept);
}
