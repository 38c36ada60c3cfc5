// A C program on Heddle: a spinning thread is preempted, errno survives migration, and a collected
// list survives collections. Without polls it hangs.
#define _GNU_SOURCE
#include <errno.h>
#include <heddle/heddle.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// These five macros are all that the pass does for a program.
#ifdef MANUAL_POLLS
#define POLL() hd_poll(NULL)
#define ERRNO HD_ERRNO
#define ALLOC hd_alloc_inline
#define STORE hd_store_inline
#define KEEP_ALIVE hd_keep_alive
#else
#define POLL() ((void)0)
#define ERRNO errno
#define ALLOC hd_alloc
#define STORE hd_store
#define KEEP_ALIVE(pointer) ((void)0)
#endif

#define REQUIRE(condition)                                             \
  do {                                                                 \
    if (!(condition)) {                                                \
      fprintf(stderr, "line %d: %s is false\n", __LINE__, #condition); \
      abort();                                                         \
    }                                                                  \
  } while (0)

static hd_thread spawn(hd_entry entry, void* argument) {
  hd_thread thread = 0;
  REQUIRE(hd_spawn(NULL, entry, argument, &thread) == HD_OK);
  return thread;
}

static void join(hd_thread thread) { REQUIRE(hd_join(thread, HD_FOREVER, NULL) == HD_OK); }

// Preemption: on one worker, two threads that never block take turns.

static atomic_int turn;

static void take_turns(int first) {
  for (int mine = first; mine < 6; mine += 2) {
    while (atomic_load(&turn) != mine) POLL();
    atomic_store(&turn, mine + 1);
  }
}

static void* take_odd_turns(void* unused) {
  take_turns(1);
  return unused;
}

static void* test_preemption(void* unused) {
  const hd_thread other = spawn(take_odd_turns, NULL);
  take_turns(0);
  join(other);
  REQUIRE(atomic_load(&turn) == 6);
  return unused;
}

// Migration: two threads spin while a worker comes and goes, until one is on another OS thread.

static atomic_bool someone_moved;

static void* carry_errno(void* argument) {
  const int error = *(const int*)argument;
  ERRNO = error;
  const pid_t start = gettid();
  while (!atomic_load(&someone_moved)) {
    POLL();
    if (gettid() != start) atomic_store(&someone_moved, true);
  }
  REQUIRE(ERRNO == error);
  ERRNO = 0;
  REQUIRE(*hd_errno_location() == 0);
  return NULL;
}

static void* test_errno(void* unused) {
  int first = ENOENT;
  int second = EPIPE;
  const hd_thread threads[] = {spawn(carry_errno, &first), spawn(carry_errno, &second)};
  for (uint32_t workers = 1; !atomic_load(&someone_moved); workers = 3 - workers) {
    REQUIRE(hd_sleep_until(hd_after(1000000)) == HD_OK);
    REQUIRE(hd_set_worker_count(workers) == HD_OK);
  }
  join(threads[0]);
  join(threads[1]);
  return unused;
}

// Collection: a list that only a stack refers to grows at its old end, while another thread
// collects.

typedef struct node {
  struct node* next;
  long* numbers;
} node;

enum { kNodes = 20000, kNumbersPerNode = 8 };

static hd_type node_type = {.layout = HD_LAYOUT_POINTER_MAP, .pointer_map = 0x3};
static hd_type numbers_type = {.layout = HD_LAYOUT_NO_POINTERS};
static atomic_bool list_checked;

static void* collect_continually(void* unused) {
  for (int round = 1; !atomic_load(&list_checked); round++) {
    hd_gc_collect(round % 4 == 0 ? HD_COLLECT_MAJOR : HD_COLLECT_MINOR);
    hd_yield();
  }
  return unused;
}

static node* make_node(long first) {
  node* made = ALLOC(&node_type, sizeof(node));
  long* numbers = ALLOC(&numbers_type, kNumbersPerNode * sizeof(long));
  REQUIRE(made != NULL && numbers != NULL);
  for (long i = first; i < first + kNumbersPerNode; i++) numbers[i - first] = i;
  KEEP_ALIVE(numbers);
  STORE(made, (void**)&made->numbers, numbers);
  return made;
}

static void* test_collection(void* unused) {
  const hd_thread collector = spawn(collect_continually, NULL);
  node* head = make_node(0);
  node* tail = head;
  for (long index = 1; index < kNodes; index++) {
    POLL();
    node* next = make_node(index * kNumbersPerNode);
    STORE(tail, (void**)&tail->next, next);
    tail = next;
    if (index % 4096 == 0) hd_gc_collect(HD_COLLECT_MINOR);
  }
  hd_gc_collect(HD_COLLECT_MAJOR);

  long expected = 0;
  for (const node* at = head; at != NULL; at = at->next) {
    POLL();
    for (int i = 0; i < kNumbersPerNode; i++) REQUIRE(at->numbers[i] == expected++);
  }
  REQUIRE(expected == (long)kNodes * kNumbersPerNode);
  atomic_store(&list_checked, true);
  join(collector);
  return unused;
}

static void run(const char* name, hd_entry test, uint64_t workers) {
  const hd_options options = {.size = sizeof options,
                              .flags = HD_IGNORE_ENVIRONMENT,
                              .workers = workers,
                              .slice_us = 1000,
                              .gc_verify = 1};
  REQUIRE(hd_run(&options, test, NULL, NULL) == HD_OK);
  printf("%s: ok\n", name);
}

int main(void) {
  run("preemption", test_preemption, 1);
  run("errno", test_errno, 2);
  run("collection", test_collection, 2);
  return 0;
}
