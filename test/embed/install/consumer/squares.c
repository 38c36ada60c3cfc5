// Uses threads and the collector, so that linking it needs both.
#include "squares.h"

#include <heddle/heddle.h>

enum { kCount = 10 };

static hd_type number_type = {.layout = HD_LAYOUT_NO_POINTERS, .name = "number"};

static void* square(void* argument) {
  long* number = argument;
  hd_gc_collect(HD_COLLECT_MAJOR);
  *number *= *number;
  return NULL;
}

static void* add_squares(void* sum) {
  long* numbers[kCount];
  hd_thread threads[kCount];
  for (int i = 0; i < kCount; ++i) {
    numbers[i] = hd_alloc(&number_type, sizeof(long));
    if (numbers[i] == NULL) return NULL;
    *numbers[i] = i + 1;
    if (hd_spawn(NULL, square, numbers[i], &threads[i]) != HD_OK) return NULL;
  }
  for (int i = 0; i < kCount; ++i) {
    if (hd_join(threads[i], HD_FOREVER, NULL) != HD_OK) return NULL;
    *(long*)sum += *numbers[i];
  }
  return sum;
}

long sum_of_squares(void) {
  long sum = 0;
  void* finished = NULL;
  return hd_run(NULL, add_squares, &sum, &finished) == HD_OK && finished != NULL ? sum : -1;
}
