#include "data.h"

#include <stddef.h>

#define PAGE_ALIGNED __attribute__((aligned(4096)))

PAGE_ALIGNED uint32_t numbers[kLength];
PAGE_ALIGNED uint32_t scratch[kLength];
PAGE_ALIGNED float xs[kLength];
PAGE_ALIGNED float ys[kLength];
PAGE_ALIGNED double matrices[3][kMatrixSide * kMatrixSide];
PAGE_ALIGNED float grids[2][kGridSide * kGridSide];
PAGE_ALIGNED char composite[kSieveLimit];
PAGE_ALIGNED node list[kTreeNodes];
PAGE_ALIGNED node tree[kTreeNodes];

void prepare_data(void) {
  uint32_t state = 1;
  for (size_t i = 0; i < kLength; i++) {
    state = state * 1664525 + 1013904223;
    numbers[i] = state >> 8;
    xs[i] = (float)(i % 7);
    grids[0][i] = (float)(i % 13);
  }
  for (size_t i = 0; i < (size_t)kMatrixSide * kMatrixSide; i++) {
    matrices[0][i] = (double)(i % 5);
    matrices[1][i] = (double)(i % 3);
  }
  for (size_t i = 0; i < kTreeNodes; i++) {
    // The stride is coprime to the count, so the list passes every node before it ends.
    const size_t next = (i + 7919) % kTreeNodes;
    list[i] = (node){next == 0 ? NULL : &list[next], NULL, i};
    const int is_leaf = 2 * i + 1 >= kTreeNodes;
    tree[i] = (node){is_leaf ? NULL : &tree[2 * i + 1], is_leaf ? NULL : &tree[2 * i + 2], i};
  }
}
