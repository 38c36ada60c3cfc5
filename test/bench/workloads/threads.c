// Workloads on spawning, switching and sleeping.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "../workloads.h"

enum { kMillisecond = 1000000 };

static void* identity(void* argument) { return argument; }

uint64_t bench_spawn(void) {
  uint64_t sum = 0;
  for (int batch = 0; batch < 1000; ++batch) sum += parallel(1000, identity, 0, 1);
  return sum;
}

// The argument holds the subtree's size above the number of its first leaf.
static void* skynet(void* argument) {
  const uintptr_t first = (uintptr_t)argument & UINT32_MAX;
  const uintptr_t size = (uintptr_t)argument >> 32;
  if (size == 1) return (void*)first;
  return (void*)parallel(10, skynet, size / 10 << 32 | first, size / 10);
}

uint64_t bench_skynet(void) { return (uintptr_t)skynet((void*)((uintptr_t)1000000 << 32)); }

static void* yield_often(void* argument) {
  for (uintptr_t i = 0; i < (uintptr_t)argument; ++i) hd_yield();
  return argument;
}

uint64_t bench_yield(void) { return parallel(100, yield_often, 50000, 0); }

static void* sleep_often(void* argument) {
  for (uintptr_t i = 0; i < (uintptr_t)argument; ++i) must(hd_sleep_until(hd_after(kMillisecond)));
  return argument;
}

uint64_t bench_sleepers(void) { return parallel(10000, sleep_often, 200, 0); }

static void* wait_for_everyone(void* count) {
  static hd_channel gate;
  static atomic_uintptr_t arrived;
  if (atomic_fetch_add(&arrived, 1) + 1 == (uintptr_t)count) hd_channel_close(&gate);
  void* nothing = NULL;
  return (void*)(uintptr_t)(hd_channel_receive(&gate, &nothing, HD_FOREVER) == HD_CLOSED);
}

uint64_t bench_parked(void) { return parallel(1000000, wait_for_everyone, 1000000, 0); }

static void* spin(void* done) {
  while (!atomic_load((atomic_bool*)done)) {
  }
  return NULL;
}

static int compare_times(const void* a, const void* b) {
  return (*(const hd_time*)a > *(const hd_time*)b) - (*(const hd_time*)a < *(const hd_time*)b);
}

uint64_t bench_wake(void) {
  enum { kSleeps = 100 };
  static atomic_bool done;
  for (int i = 0; i < 8; ++i) must(hd_spawn(NULL, spin, &done, NULL));
  hd_time late[kSleeps];
  for (int i = 0; i < kSleeps; ++i) {
    const hd_time due = hd_after(kMillisecond);
    must(hd_sleep_until(due));
    late[i] = hd_now() - due;
  }
  atomic_store(&done, true);
  qsort(late, kSleeps, sizeof *late, compare_times);
  printf("latency_us %ld\n", (long)(late[94] / 1000));
  return kSleeps;
}
