// Vectorisable loops, nested loops, pointer chasing and recursion, each a few milliseconds long.
#include "kernels.h"

#include <stddef.h>

#include "data.h"

#define NOINLINE __attribute__((noinline))

// Sizes are read through these, so that no trip count is a constant.
static volatile size_t length = kLength;
static volatile size_t matrix_side = kMatrixSide;
static volatile size_t grid_side = kGridSide;
static volatile size_t sieve_limit = kSieveLimit;
static volatile size_t sort_length = kSortLength;
static volatile int fibonacci_argument = 32;
static volatile int board_side = 11;

static uint64_t sum(void) {
  uint32_t total = 0;
  for (int round = 0; round < 1000; round++) {
    const size_t count = length;
    for (size_t i = 0; i < count; i++) total += numbers[i];
  }
  return total;
}

static NOINLINE void scale_and_add(float* y, const float* x, float scale, size_t count) {
  for (size_t i = 0; i < count; i++) y[i] += scale * x[i];
}

static uint64_t saxpy(void) {
  for (size_t i = 0; i < kLength; i++) ys[i] = 1;
  for (int round = 0; round < 500; round++) scale_and_add(ys, xs, 2, length);
  return (uint64_t)ys[kLength - 1];
}

static uint64_t hash(void) {
  uint64_t state = 14695981039346656037U;
  for (int round = 0; round < 60; round++) {
    const size_t count = length;
    for (size_t i = 0; i < count; i++) state = (state ^ numbers[i]) * 1099511628211U;
  }
  return state;
}

static uint64_t matrix_product(void) {
  const size_t side = matrix_side;
  const double* a = matrices[0];
  const double* b = matrices[1];
  double* product = matrices[2];
  for (size_t i = 0; i < side * side; i++) product[i] = 0;
  for (int round = 0; round < 4; round++) {
    for (size_t i = 0; i < side; i++) {
      for (size_t k = 0; k < side; k++) {
        const double factor = a[i * side + k];
        for (size_t j = 0; j < side; j++) product[i * side + j] += factor * b[k * side + j];
      }
    }
  }
  return (uint64_t)product[side * side - 1];
}

static uint64_t stencil(void) {
  const float* from = grids[0];
  float* to = grids[1];
  for (int round = 0; round < 300; round++) {
    const size_t side = grid_side;
    for (size_t row = 1; row + 1 < side; row++) {
      for (size_t at = row * side + 1; at + 1 < (row + 1) * side; at++) {
        to[at] = from[at - 1] + from[at + 1] + from[at - side] + from[at + side];
      }
    }
  }
  return (uint64_t)to[kGridSide + 1];
}

static uint64_t sieve(void) {
  uint64_t primes = 0;
  for (int round = 0; round < 3; round++) {
    const size_t limit = sieve_limit;
    for (size_t i = 0; i < limit; i++) composite[i] = 0;
    for (size_t i = 2; i < limit; i++) {
      if (composite[i]) continue;
      primes++;
      for (size_t multiple = i * i; multiple < limit; multiple += i) composite[multiple] = 1;
    }
  }
  return primes;
}

static uint64_t insertion_sort(void) {
  for (int round = 0; round < 3; round++) {
    const size_t count = sort_length;
    for (size_t i = 0; i < count; i++) {
      size_t at = i;
      for (; at > 0 && scratch[at - 1] > numbers[i]; at--) scratch[at] = scratch[at - 1];
      scratch[at] = numbers[i];
    }
  }
  return scratch[kSortLength / 2];
}

static uint64_t collatz(void) {
  const size_t count = length;
  uint64_t steps = 0;
  for (uint64_t start = 1; start < count; start++) {
    for (uint64_t n = start; n != 1; n = n % 2 ? 3 * n + 1 : n / 2) steps++;
  }
  return steps;
}

static uint64_t mandelbrot(void) {
  const size_t side = grid_side;
  uint64_t steps = 0;
  for (size_t row = 0; row < side; row++) {
    for (size_t column = 0; column < side; column++) {
      const double real = 3.0 * (double)column / (double)side - 2;
      const double imaginary = 2.0 * (double)row / (double)side - 1;
      double x = 0;
      double y = 0;
      for (size_t step = 0; step < side / 2 && x * x + y * y < 4; step++, steps++) {
        const double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
      }
    }
  }
  return steps;
}

static uint64_t list_walk(void) {
  uint64_t total = 0;
  for (size_t round = 0; round < length / 512; round++) {
    for (const node* at = list; at != NULL; at = at->left) total += at->value;
  }
  return total;
}

static uint64_t sum_of_tree(const node* root) {
  return root == NULL ? 0 : sum_of_tree(root->left) + root->value + sum_of_tree(root->right);
}

static uint64_t tree_walk(void) {
  uint64_t total = 0;
  for (size_t round = 0; round < length / 256; round++) total += sum_of_tree(&tree[round % 2]);
  return total;
}

static uint64_t fibonacci_of(int n) {
  return n < 2 ? (uint64_t)n : fibonacci_of(n - 1) + fibonacci_of(n - 2);
}

static uint64_t fibonacci(void) { return fibonacci_of(fibonacci_argument); }

static uint64_t placements(uint32_t all, uint32_t columns, uint32_t rising, uint32_t falling) {
  if (columns == all) return 1;
  uint64_t count = 0;
  for (uint32_t open = all & ~(columns | rising | falling); open != 0; open &= open - 1) {
    const uint32_t queen = open & -open;
    count += placements(all, columns | queen, (rising | queen) << 1, (falling | queen) >> 1);
  }
  return count;
}

static uint64_t queens(void) { return placements((1U << board_side) - 1, 0, 0, 0); }

const kernel_set KERNEL_SET = {{{"sum", sum},
                                {"saxpy", saxpy},
                                {"hash", hash},
                                {"matrix product", matrix_product},
                                {"stencil", stencil},
                                {"sieve", sieve},
                                {"insertion sort", insertion_sort},
                                {"collatz", collatz},
                                {"mandelbrot", mandelbrot},
                                {"list walk", list_walk},
                                {"tree walk", tree_walk},
                                {"fibonacci", fibonacci},
                                {"queens", queens}}};
