// Whether the scheduler's costs depend on how much it is holding, and what a foreign call costs.
// Each figure is the best of several runs, each in a runtime of its own.
#include <heddle/heddle.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { kRuns = 5, kOperations = 200000 };

static void must(hd_status status) {
  if (status == HD_OK) return;
  fprintf(stderr, "heddle-bench-scaling: %s\n", hd_status_text(status));
  exit(1);
}

static hd_channel line;
static atomic_size_t started;

// Starts `count` threads that stay until the runtime shuts down.
static void start_crowd(size_t count, hd_entry body) {
  started = 0;
  for (size_t i = 0; i < count; ++i) must(hd_spawn(NULL, body, (void*)i, NULL));
  while (started < count) hd_yield();
}

static void* wait_in_line(void* value) {
  ++started;
  while (hd_channel_receive(&line, &value, HD_FOREVER) == HD_OK) {
  }
  return NULL;
}

static void* sleep_for_long(void* index) {
  ++started;
  const int64_t scattered = (int64_t)((uintptr_t)index * 2654435761U % 1000000) * 1000;
  hd_sleep_until(hd_after(3600000000000 + scattered));
  return NULL;
}

static void* wait_for_input(void* unused) {
  int ends[2];
  hd_fd reader = 0;
  must(pipe(ends) == 0 ? hd_fd_adopt(ends[0], 0, &reader) : HD_SYSTEM_ERROR);
  ++started;
  hd_fd_wait(reader, HD_READABLE, HD_FOREVER);
  hd_fd_close(reader);
  close(ends[1]);
  return unused;
}

static void* write_byte(void* number) { return (void*)write(*(int*)number, "", 1); }

static void* identity(void* argument) { return argument; }

// Each takes the size of the crowd, and returns the time that its operations took.

static void* spawn_and_join(void* crowd) {
  start_crowd((size_t)crowd, wait_in_line);
  const hd_time start = hd_now();
  for (int i = 0; i < kOperations; ++i) {
    hd_thread thread = 0;
    must(hd_spawn(NULL, identity, NULL, &thread));
    must(hd_join(thread, HD_FOREVER, NULL));
  }
  return (void*)(hd_now() - start);
}

static void* set_and_cancel_timer(void* crowd) {
  start_crowd((size_t)crowd, sleep_for_long);
  const hd_time start = hd_now();
  for (int i = 0; i < kOperations; ++i) must(hd_interrupt_at(start + 60000000000 - i, 1));
  return (void*)(hd_now() - start);
}

static void* wake_longest_waiter(void* crowd) {
  start_crowd((size_t)crowd, wait_in_line);
  const hd_time start = hd_now();
  for (int i = 0; i < kOperations; ++i) {
    must(hd_channel_send(&line, NULL, HD_FOREVER));
    hd_yield();
  }
  return (void*)(hd_now() - start);
}

static void* wake_by_descriptor(void* crowd) {
  enum { kSlowdown = 20 };
  start_crowd((size_t)crowd, wait_for_input);
  int ends[2];
  hd_fd reader = 0;
  must(pipe(ends) == 0 ? hd_fd_adopt(ends[0], 0, &reader) : HD_SYSTEM_ERROR);
  const hd_time start = hd_now();
  for (int i = 0; i < kOperations / kSlowdown; ++i) {
    char byte = 0;
    size_t count = 0;
    must(hd_spawn(NULL, write_byte, &ends[1], NULL));
    must(hd_fd_read(reader, &byte, 1, HD_FOREVER, &count));
  }
  const hd_time elapsed = hd_now() - start;
  hd_fd_close(reader);
  close(ends[1]);
  return (void*)(elapsed * kSlowdown);
}

static void* call_foreign(void* crowd) {
  start_crowd((size_t)crowd, wait_in_line);
  const hd_time start = hd_now();
  for (int i = 0; i < kOperations; ++i) hd_foreign_call(identity, NULL, 0);
  return (void*)(hd_now() - start);
}

static double nanoseconds_each(hd_entry operations, size_t crowd) {
  const hd_options options = {.size = sizeof options, .workers = 1, .shutdown_grace_us = 60000000};
  hd_time best = HD_FOREVER;
  for (int run = 0; run < kRuns; ++run) {
    void* elapsed = NULL;
    line = (hd_channel){0};
    must(hd_run(&options, operations, (void*)crowd, &elapsed));
    if ((hd_time)elapsed < best) best = (hd_time)elapsed;
  }
  return (double)best / kOperations;
}

static void compare(const char* name, hd_entry operations, size_t few, size_t many) {
  const double with_few = nanoseconds_each(operations, few);
  const double with_many = nanoseconds_each(operations, many);
  printf("| %s | %.0f ns with %zu | %.0f ns with %zu | %.2f |\n", name, with_few, few, with_many,
         many, with_many / with_few);
}

int main(void) {
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const size_t pipes = files.rlim_max < 20100 ? (files.rlim_max - 100) / 2 : 10000;

  puts("| Operation | Few | Many | Ratio |\n| --- | --- | --- | --- |");
  compare("Spawn and join, beside parked threads", spawn_and_join, 10000, 100000);
  compare("Set and cancel a timer, beside other timers", set_and_cancel_timer, 10000, 100000);
  compare("Wake each of a channel's waiters in turn", wake_longest_waiter, 100, 1000);
  compare("The same, with many more waiters", wake_longest_waiter, 10000, 100000);
  compare("Wake by descriptor, beside others that wait", wake_by_descriptor, 10, pipes);
  compare("A foreign call that returns at once", call_foreign, 10, 100);
}
