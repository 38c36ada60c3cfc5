// Measures the collector alone: how marking scales with markers, and what a minor pause does not
// depend on. Each figure is a median over several runtimes, in turns with what it is compared to.
#include <stdio.h>

#include "workloads/tree.h"

enum { kRounds = 5, kMajorSamples = 3, kMinorSamples = 101 };

// Builds a heap of some size. Its result is kept alive.
typedef void* (*heap_builder)(size_t size);

typedef struct experiment {
  uint64_t (*measure)(void** heap, size_t size);  // Returns nanoseconds.
  heap_builder build;
  size_t size;
  uint64_t markers;
} experiment;

static void* deep_tree(size_t depth) { return tree_build((int)depth); }

static void* wide_array(size_t length) {
  tree** array = tree_array(length);
  for (size_t i = 0; i < length; ++i) hd_store(array, (void**)&array[i], tree_node(NULL, NULL));
  return array;
}

enum { kForestTreeDepth = 6, kForestTreeNodes = (2 << kForestTreeDepth) - 1 };

static void* forest(size_t nodes) {
  tree** trees = tree_array(nodes / kForestTreeNodes);
  for (size_t i = 0; i < nodes / kForestTreeNodes; ++i) {
    hd_store(trees, (void**)&trees[i], tree_build(kForestTreeDepth));
  }
  return trees;
}

static size_t random_below(uint64_t* state, size_t bound) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (*state >> 33) % bound;
}

// Two random edges from each node. About four nodes in five can be reached from the first.
static void* random_graph(size_t size) {
  tree** nodes = wide_array(size);
  uint64_t state = 1;
  for (size_t i = 0; i < size; ++i) {
    hd_store(nodes[i], (void**)&nodes[i]->left, nodes[random_below(&state, size)]);
    hd_store(nodes[i], (void**)&nodes[i]->right, nodes[random_below(&state, size)]);
  }
  tree* first = nodes[0];
  for (size_t i = 0; i < size; ++i) hd_store(nodes, (void**)&nodes[i], NULL);
  return first;
}

static void* wait_for_shutdown(void* arrivals) {
  const tree* held = tree_node(NULL, NULL);
  hd_channel_send(arrivals, NULL, HD_FOREVER);
  hd_park(HD_FOREVER, "the end of the experiment", NULL);
  hd_keep_alive(held);
  return NULL;
}

static void* parked_threads(size_t count) {
  static hd_channel arrivals;
  for (size_t i = 0; i < count; ++i) {
    void* unused = NULL;
    if (hd_spawn(NULL, wait_for_shutdown, &arrivals, NULL) != HD_OK) abort();
    hd_channel_receive(&arrivals, &unused, HD_FOREVER);
  }
  hd_channel_destroy(&arrivals);
  return tree_node(NULL, NULL);
}

static uint64_t total_pause_ns(void) {
  hd_gc_stats stats = {.size = sizeof stats};
  hd_gc_get_stats(&stats);
  return stats.total_pause_ns;
}

static int compare(const void* left, const void* right) {
  return (*(const uint64_t*)left > *(const uint64_t*)right) -
         (*(const uint64_t*)left < *(const uint64_t*)right);
}

static uint64_t median(uint64_t* samples, size_t count) {
  qsort(samples, count, sizeof samples[0], compare);
  return samples[count / 2];
}

static uint64_t pause_of(hd_collection kind) {
  const uint64_t before = total_pause_ns();
  hd_gc_collect(kind);
  return total_pause_ns() - before;
}

static uint64_t major_pause(void** heap, size_t size) {
  (void)heap, (void)size;
  uint64_t pauses[kMajorSamples];
  for (size_t i = 0; i < kMajorSamples; ++i) pauses[i] = pause_of(HD_COLLECT_MAJOR);
  return median(pauses, kMajorSamples);
}

// Before each collection, a small new tree is stored in the first word of the heap's root.
static uint64_t minor_pause(void** heap, size_t size) {
  (void)size;
  tree* original = *heap;
  uint64_t pauses[kMinorSamples];
  for (size_t i = 0; i < kMinorSamples; ++i) {
    hd_store(heap, heap, tree_node(original, tree_build(8)));
    pauses[i] = pause_of(HD_COLLECT_MINOR);
  }
  return median(pauses, kMinorSamples);
}

// Replaces each tree of a forest three times, so that every node is promoted and dies old.
static uint64_t turnover(void** trees, size_t nodes) {
  const hd_time start = hd_now();
  for (size_t i = 0; i < 3 * (nodes / kForestTreeNodes); ++i) {
    hd_store(trees, &trees[i % (nodes / kForestTreeNodes)], tree_build(kForestTreeDepth));
  }
  return (uint64_t)(hd_now() - start) / 3;
}

static void* conduct(void* argument) {
  const experiment* self = argument;
  void** heap = self->build(self->size);
  hd_gc_collect(HD_COLLECT_MAJOR);
  const uint64_t nanoseconds = self->measure(heap, self->size);
  hd_keep_alive(heap);
  return (void*)nanoseconds;
}

static uint64_t run(experiment self) {
  const hd_options options = {
      .size = sizeof options, .flags = HD_IGNORE_ENVIRONMENT, .gc_markers = self.markers};
  void* nanoseconds = NULL;
  if (hd_run(&options, conduct, &self, &nanoseconds) != HD_OK) {
    fprintf(stderr, "%s\n", hd_start_error());
    exit(EXIT_FAILURE);
  }
  return (uint64_t)nanoseconds;
}

typedef struct pair {
  double first_ns;
  double second_ns;
} pair;

static pair run_in_turns(experiment first, experiment second) {
  uint64_t samples[2][kRounds];
  for (size_t i = 0; i < kRounds; ++i) {
    samples[0][i] = run(first);
    samples[1][i] = run(second);
  }
  return (pair){(double)median(samples[0], kRounds), (double)median(samples[1], kRounds)};
}

static void report_marking(const char* name, heap_builder build, size_t size) {
  const pair times = run_in_turns((experiment){major_pause, build, size, 1},
                                  (experiment){major_pause, build, size, 2});
  printf("| %s | %.1f ms | %.1f ms | %.2f |\n", name, times.first_ns / 1e6, times.second_ns / 1e6,
         times.first_ns / times.second_ns);
}

static void report_minor_pause(const char* name, heap_builder build, size_t small, size_t large) {
  const pair times = run_in_turns((experiment){minor_pause, build, small, 0},
                                  (experiment){minor_pause, build, large, 0});
  printf("| %s | %.1f µs | %.1f µs |\n", name, times.first_ns / 1e3, times.second_ns / 1e3);
}

static void report_cost_per_object(const char* name, uint64_t (*measure)(void**, size_t)) {
  enum { kFew = 1000000, kMany = 10 * kFew };
  const pair times =
      run_in_turns((experiment){measure, forest, kFew, 0}, (experiment){measure, forest, kMany, 0});
  const double few = times.first_ns / kFew;
  const double many = times.second_ns / kMany;
  printf("| %s | %.1f ns | %.1f ns | %.2f |\n", name, few, many, many / few);
}

int main(void) {
  puts("| A full mark of | One marker | Two markers | Speed-up |\n| --- | --- | --- | --- |");
  report_marking("A tree of 8M nodes", deep_tree, 22);
  report_marking("An array of 8M nodes", wide_array, 8000000);
  report_marking("A random graph of 4M nodes", random_graph, 4000000);

  puts("\n| A minor pause beside | Small | Large |\n| --- | --- | --- |");
  report_minor_pause("An old tree of 64K or 8M nodes", deep_tree, 15, 22);
  report_minor_pause("1,000 or 100,000 parked threads", parked_threads, 1000, 100000);
  report_minor_pause("An old array of 40K or 4M slots, one of them written", wide_array, 40000,
                     4000000);

  puts("\n| For each object | 1M live | 10M live | Ratio |\n| --- | --- | --- | --- |");
  report_cost_per_object("A full mark", major_pause);
  report_cost_per_object("Its allocation, promotion and death in old age", turnover);
  return EXIT_SUCCESS;
}
