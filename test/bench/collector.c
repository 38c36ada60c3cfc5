// Measures the collector alone: how marking scales with markers, and what a minor pause does not
// depend on. Each figure is the median pause of several collections, in a runtime of its own.
#include <stdio.h>

#include "workloads/tree.h"

enum { kMajorSamples = 7, kMinorSamples = 101 };

// Builds a heap of some size. Its result is kept alive.
typedef void* (*heap_builder)(size_t size);

typedef struct experiment {
  heap_builder build;
  size_t size;
  hd_collection kind;
  double median_us;
} experiment;

static void* deep_tree(size_t depth) { return tree_build((int)depth); }

static void* wide_array(size_t length) {
  tree** array = tree_array(length);
  for (size_t i = 0; i < length; ++i) hd_store(array, (void**)&array[i], tree_node(NULL, NULL));
  return array;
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

// Before each minor collection, a small new tree is stored in the first word of the heap's root.
static void* conduct(void* argument) {
  experiment* self = argument;
  void** root = self->build(self->size);
  tree* original = *root;
  hd_gc_collect(HD_COLLECT_MAJOR);

  const size_t samples = self->kind == HD_COLLECT_MAJOR ? kMajorSamples : kMinorSamples;
  uint64_t pauses[kMinorSamples];
  for (size_t i = 0; i < samples; ++i) {
    if (self->kind == HD_COLLECT_MINOR) hd_store(root, root, tree_node(original, tree_build(8)));
    const uint64_t before = total_pause_ns();
    hd_gc_collect(self->kind);
    pauses[i] = total_pause_ns() - before;
  }
  hd_keep_alive(root);
  qsort(pauses, samples, sizeof pauses[0], compare);
  const uint64_t median = pauses[samples / 2];
  self->median_us = (double)median / 1e3;
  return NULL;
}

static double median_pause_us(heap_builder build, size_t size, hd_collection kind,
                              uint64_t markers) {
  const hd_options options = {
      .size = sizeof options, .flags = HD_IGNORE_ENVIRONMENT, .gc_markers = markers};
  experiment self = {build, size, kind, 0};
  if (hd_run(&options, conduct, &self, NULL) != HD_OK) {
    fprintf(stderr, "%s\n", hd_start_error());
    exit(EXIT_FAILURE);
  }
  return self.median_us;
}

static void report_marking(const char* name, heap_builder build, size_t size) {
  const double one = median_pause_us(build, size, HD_COLLECT_MAJOR, 1);
  const double two = median_pause_us(build, size, HD_COLLECT_MAJOR, 2);
  printf("%-34s %9.1f ms %9.1f ms %8.2f\n", name, one / 1e3, two / 1e3, one / two);
}

static void report_minor_pause(const char* name, heap_builder build, size_t small, size_t large) {
  const double before = median_pause_us(build, small, HD_COLLECT_MINOR, 0);
  const double after = median_pause_us(build, large, HD_COLLECT_MINOR, 0);
  printf("%-34s %9.1f us %9.1f us %8.2f\n", name, before, after, after / before);
}

int main(void) {
  printf("%-34s %12s %12s %8s\n", "major pause", "1 marker", "2 markers", "speed-up");
  report_marking("tree, 8M nodes", deep_tree, 22);
  report_marking("array, 8M nodes", wide_array, 8000000);
  report_marking("random graph, 4M nodes", random_graph, 4000000);

  printf("\n%-34s %12s %12s %8s\n", "minor pause", "small", "large", "ratio");
  report_minor_pause("old tree, 64K and 8M nodes", deep_tree, 15, 22);
  report_minor_pause("parked threads, 1K and 100K", parked_threads, 1000, 100000);
  report_minor_pause("written array, 40K and 4M slots", wide_array, 40000, 4000000);
  return EXIT_SUCCESS;
}
