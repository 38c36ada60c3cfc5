// What the kernels work on. All builds share it, since the luck of a page's place in the cache
// would otherwise tell them apart.
#ifndef HEDDLE_BENCH_POLLS_DATA_H
#define HEDDLE_BENCH_POLLS_DATA_H

#include <stdint.h>

enum {
  kLength = 1 << 16,
  kMatrixSide = 192,
  kGridSide = 256,
  kSieveLimit = 1 << 20,
  kSortLength = 4000,
  kTreeNodes = (1 << 14) - 1,
};

typedef struct node {
  struct node* left;
  struct node* right;
  uint64_t value;
} node;

extern uint32_t numbers[kLength];
extern uint32_t scratch[kLength];
extern float xs[kLength];
extern float ys[kLength];
extern double matrices[3][kMatrixSide * kMatrixSide];
extern float grids[2][kGridSide * kGridSide];
extern char composite[kSieveLimit];
extern node list[kTreeNodes];
extern node tree[kTreeNodes];

void prepare_data(void);

#endif
