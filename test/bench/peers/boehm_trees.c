// The trees workload on Boehm GC and OS threads.
#define GC_THREADS
#include <gc.h>
#include <inttypes.h>
#include <stdio.h>

enum { kThreads = 4 };

typedef struct tree {
  struct tree* left;
  struct tree* right;
} tree;

static tree* build(int depth) {
  tree* left = depth > 0 ? build(depth - 1) : NULL;
  tree* right = depth > 0 ? build(depth - 1) : NULL;
  tree* node = GC_MALLOC(sizeof(tree));
  *node = (tree){left, right};
  return node;
}

static uint64_t count(const tree* node) {
  return node->left == NULL ? 1 : 1 + count(node->left) + count(node->right);
}

static void* build_and_count(void* argument) {
  const int depth = (int)(uintptr_t)argument;
  uint64_t nodes = 0;
  for (int round = 0; round < 1 << (24 - depth); ++round) nodes += count(build(depth));
  return (void*)nodes;
}

int main(void) {
  GC_INIT();
  const tree* kept = build(20);
  pthread_t threads[kThreads];
  for (uintptr_t i = 0; i < kThreads; ++i) {
    if (pthread_create(&threads[i], NULL, build_and_count, (void*)(4 + 4 * i)) != 0) return 1;
  }
  uint64_t sum = 0;
  for (int i = 0; i < kThreads; ++i) {
    void* nodes = NULL;
    pthread_join(threads[i], &nodes);
    sum += (uint64_t)nodes;
  }
  printf("%" PRIu64 "\n", sum + count(kept));
}
