// heddle-stress SEED ROUNDS: each round plays a few scenarios at once, and then prints a line.
// HEDDLE_* variables choose the settings; torture.py sets them.
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "stress.h"

static Scenario* const scenarios[] = {
    stress_mutex,  stress_condition, stress_channels, stress_semaphore,    stress_event_flags,
    stress_spawn,  stress_kill,      stress_alarms,   stress_io,           stress_fork,
    stress_resize, stress_heap,      stress_fibers,   stress_transactions, stress_sparks,
};
enum { kScenarios = sizeof scenarios / sizeof *scenarios, kAtOnce = 5 };

static void* play_scenario(void* seed) {
  Random random = {(uintptr_t)seed};
  scenarios[below(&random, kScenarios)](&random);
  return NULL;
}

static void* play_rounds(void* arguments) {
  MUST(hd_dump_threads_on_signal(SIGQUIT));
  Random random = {strtoull(((char**)arguments)[1], NULL, 10)};
  const uint64_t rounds = strtoull(((char**)arguments)[2], NULL, 10);
  for (uint64_t round = 1; round <= rounds; ++round) {
    hd_thread threads[kAtOnce];
    for (size_t i = 0; i < kAtOnce; ++i) {
      MUST(hd_spawn(NULL, play_scenario, (void*)split(&random).state, &threads[i]));
    }
    for (size_t i = 0; i < kAtOnce; ++i) MUST(hd_join(threads[i], HD_FOREVER, NULL));
    printf("%" PRIu64 "\n", round);
    fflush(stdout);
  }
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fputs("usage: heddle-stress SEED ROUNDS\n", stderr);
    return 2;
  }
  if (hd_run(NULL, play_rounds, argv, NULL) == HD_OK) return 0;
  fprintf(stderr, "heddle-stress: %s\n", hd_start_error());
  return 1;
}
