// Times each kernel with the pass and without, and finds its longest stretch between two polls.
//
// usage: heddle-bench-polls [ROUNDS]
//
// This file stands in for the runtime, so that it can make every poll take its slow path.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "data.h"
#include "heddle/safepoint.h"
#include "kernels.h"

enum { kDefaultRounds = 21, kMostRounds = 1001, kStretchRounds = 5, kPlacements = 4 };

static const struct {
  const kernel_set* plain;
  const kernel_set* polling;
} kBuilds[kPlacements] = {{&kWithoutPolls0, &kWithPolls0},
                          {&kWithoutPolls16, &kWithPolls16},
                          {&kWithoutPolls32, &kWithPolls32},
                          {&kWithoutPolls48, &kWithPolls48}};

__thread hd_tls HD_TLS;

static double last_poll;
static double longest_stretch;

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void hd_poll_slow(hd_poll_handler handler) {
  (void)handler;
  const double now = seconds_now();
  longest_stretch = fmax(longest_stretch, now - last_poll);
  last_poll = now;
}

// The least of several rounds, since the OS can stretch any one of them.
static double time_to_safepoint(const kernel* polling) {
  double least = INFINITY;
  HD_TLS.stack_limit = UINTPTR_MAX;
  for (int round = 0; round < kStretchRounds; round++) {
    longest_stretch = 0;
    last_poll = seconds_now();
    polling->run();
    hd_poll_slow(NULL);
    least = fmin(least, longest_stretch);
  }
  HD_TLS.stack_limit = 0;
  return least;
}

static double time_of(const kernel* timed) {
  const double start = seconds_now();
  timed->run();
  return seconds_now() - start;
}

static int compare_doubles(const void* a, const void* b) {
  const double difference = *(const double*)a - *(const double*)b;
  return (difference > 0) - (difference < 0);
}

static double median(double* values, size_t count) {
  qsort(values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

typedef struct {
  double without;
  double with;
} times;

static times median_times(const kernel* plain, const kernel* polling, size_t rounds) {
  if (plain->run() != polling->run()) {
    fprintf(stderr, "%s gives another result with polls\n", plain->name);
    exit(1);
  }
  double plain_times[kMostRounds];
  double polling_times[kMostRounds];
  for (size_t round = 0; round < rounds; round++) {
    plain_times[round] = time_of(plain);
    polling_times[round] = time_of(polling);
  }
  return (times){median(plain_times, rounds), median(polling_times, rounds)};
}

int main(int argc, char** argv) {
  const size_t rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : kDefaultRounds;
  if (rounds < 1 || rounds > kMostRounds) {
    fprintf(stderr, "usage: heddle-bench-polls [ROUNDS], with 1 to %d rounds\n", kMostRounds);
    return 2;
  }
  prepare_data();

  puts("| Kernel | Without, ms | With, ms | Ratio | Range over placements | Time to a poll, µs |");
  puts("| --- | --- | --- | --- | --- | --- |");
  double log_sum = 0;
  double worst_stretch = 0;
  for (int index = 0; index < kKernelCount; index++) {
    times mean = {0, 0};
    double least_ratio = INFINITY;
    double greatest_ratio = 0;
    for (int build = 0; build < kPlacements; build++) {
      const times placed = median_times(&kBuilds[build].plain->kernels[index],
                                        &kBuilds[build].polling->kernels[index], rounds);
      mean.without += placed.without / kPlacements;
      mean.with += placed.with / kPlacements;
      least_ratio = fmin(least_ratio, placed.with / placed.without);
      greatest_ratio = fmax(greatest_ratio, placed.with / placed.without);
    }
    const kernel* polling = &kBuilds[0].polling->kernels[index];
    const double stretch = time_to_safepoint(polling);
    printf("| %s | %.2f | %.2f | %.2f | %.2f to %.2f | %.0f |\n", polling->name, mean.without * 1e3,
           mean.with * 1e3, mean.with / mean.without, least_ratio, greatest_ratio, stretch * 1e6);
    log_sum += log(mean.with / mean.without);
    worst_stretch = fmax(worst_stretch, stretch);
  }
  printf("| Geometric mean; worst | | | %.2f | | %.0f |\n", exp(log_sum / kKernelCount),
         worst_stretch * 1e6);
  return 0;
}
