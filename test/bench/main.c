// heddle-bench WORKLOAD: runs one workload on default options and prints its checksum last.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "workloads.h"

typedef struct {
  const char* name;
  uint64_t (*run)(void);
} Workload;

static Workload workloads[] = {
    {"spawn", bench_spawn},       {"skynet", bench_skynet}, {"pingpong", bench_pingpong},
    {"yield", bench_yield},       {"mutex", bench_mutex},   {"pipeline", bench_pipeline},
    {"sleepers", bench_sleepers}, {"parked", bench_parked}, {"wake", bench_wake},
    {"echo", bench_echo},         {"trees", bench_trees},   {"pause", bench_pause},
    {"sparks", bench_sparks},
};
enum { kWorkloadCount = sizeof workloads / sizeof *workloads };

void must(hd_status status) {
  if (status == HD_OK) return;
  fprintf(stderr, "heddle-bench: %s\n", hd_status_text(status));
  exit(1);
}

uint64_t parallel(size_t count, hd_entry body, uintptr_t first, uintptr_t step) {
  hd_thread few[16];
  hd_thread* threads = count <= sizeof few / sizeof *few ? few : malloc(count * sizeof *threads);
  if (threads == NULL) must(HD_NO_MEMORY);
  for (size_t i = 0; i < count; ++i) {
    must(hd_spawn(NULL, body, (void*)(first + i * step), &threads[i]));
  }
  uint64_t sum = 0;
  for (size_t i = 0; i < count; ++i) {
    void* result = NULL;
    must(hd_join(threads[i], HD_FOREVER, &result));
    sum += (uintptr_t)result;
  }
  if (threads != few) free(threads);
  return sum;
}

// Like a Go program, it exits when its main thread is done.
static void* run(void* workload) {
  printf("%" PRIu64 "\n", ((const Workload*)workload)->run());
  exit(0);
}

int main(int argc, char** argv) {
  for (size_t i = 0; argc == 2 && i < kWorkloadCount; ++i) {
    if (strcmp(argv[1], workloads[i].name) != 0) continue;
    hd_run(NULL, run, &workloads[i], NULL);
    fprintf(stderr, "heddle-bench: %s\n", hd_start_error());
    return 1;
  }
  fputs("usage: heddle-bench WORKLOAD\nworkloads:", stderr);
  for (size_t i = 0; i < kWorkloadCount; ++i) fprintf(stderr, " %s", workloads[i].name);
  fputc('\n', stderr);
  return 2;
}
