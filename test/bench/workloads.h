// The runtime workloads, in C against the public ABI. Each returns its checksum.
#ifndef HEDDLE_BENCH_WORKLOADS_H
#define HEDDLE_BENCH_WORKLOADS_H

#include <heddle/heddle.h>

uint64_t bench_spawn(void);
uint64_t bench_skynet(void);
uint64_t bench_pingpong(void);
uint64_t bench_yield(void);
uint64_t bench_mutex(void);
uint64_t bench_pipeline(void);
uint64_t bench_sleepers(void);
uint64_t bench_parked(void);
uint64_t bench_wake(void);
uint64_t bench_echo(void);
uint64_t bench_trees(void);
uint64_t bench_pause(void);
uint64_t bench_sparks(void);

// Ends the process unless `status` is HD_OK.
void must(hd_status status);

// Runs `body` on `count` threads, with the arguments `first`, `first + step` and so on, and sums
// what they return.
uint64_t parallel(size_t count, hd_entry body, uintptr_t first, uintptr_t step);

#endif
