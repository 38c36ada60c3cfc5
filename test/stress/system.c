// Scenarios for the lives of threads, workers, timers, descriptors and processes.
#include <heddle/seed.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stress.h"

static void* count_leaves(void* depth) {
  if (depth == NULL) return make_chain(1);
  hd_thread children[2];
  for (int i = 0; i < 2; ++i) MUST(hd_spawn(NULL, count_leaves, (char*)depth - 1, &children[i]));
  uintptr_t leaves = 0;
  for (int i = 0; i < 2; ++i) {
    void* chain = NULL;
    PERSIST(hd_join(children[i], HD_FOREVER, &chain));
    leaves += checked_length(chain);
    EXPECT(hd_interrupt(children[i], 1) == HD_STALE);
  }
  return make_chain(leaves);
}

static void grow_trees(void* shared, size_t index, Random* random) {
  (void)shared;
  for (size_t depth = 1; depth < 6 + index % 2; ++depth, dawdle(random)) {
    EXPECT(checked_length(count_leaves((void*)depth)) == 1U << depth);
  }
}

void stress_spawn(Random* random) { run_crew(4, grow_trees, NULL, random); }

enum { kKill = 2 };

// Waits in one of several ways, or computes, for as long as nobody kills it.
static void* await_death(void* way) {
  hd_status status = HD_INTERRUPTED;
  void* unused = NULL;
  switch ((uintptr_t)way) {
    case 0: status = hd_sleep_until(HD_FOREVER); break;
    case 1: status = hd_sleep_until(HD_FOREVER - 1); break;
    case 2: status = hd_park(HD_FOREVER, "its death", NULL); break;
    case 3:
      status = hd_channel_receive(allocate(sizeof(hd_channel)), &unused, HD_FOREVER - 1);
      break;
    default:
      while (hd_interrupt_pending() == 0) make_chain(4);
  }
  EXPECT(status == HD_INTERRUPTED && hd_interrupt_take(HD_INTERRUPT_ALL) == kKill);
  return way;
}

static void* die_by_alarm(void* way) {
  MUST(hd_interrupt_at(hd_after(50000), kKill));
  return await_death(way);
}

static void spawn_and_kill(void* shared, size_t index, Random* random) {
  (void)shared;
  for (int turn = 0; turn < 30; ++turn) {
    // Its level is the lowest, so that one that computes does not keep its killer from running.
    const hd_thread_options options = {.size = sizeof options,
                                       .flags = below(random, 40) == 0 ? HD_THREAD_BOUND : 0,
                                       .priority = HD_LEVEL_LOWEST};
    void* const way = (void*)below(random, 5);
    hd_thread victim = 0;
    MUST(hd_spawn(&options, index == 0 ? die_by_alarm : await_death, way, &victim));
    dawdle(random);
    if (index != 0) MUST(hd_interrupt(victim, kKill));
    void* result = NULL;
    PERSIST(hd_join(victim, patience(random) | 1, &result));
    EXPECT(result == way);
  }
}

void stress_kill(Random* random) { run_crew(4, spawn_and_kill, NULL, random); }

typedef struct {
  hd_alarm alarm;
  hd_semaphore rings;
  hd_time due;
  atomic_bool over;
} Bell;

static void ring(void* data, uint64_t expirations) {
  Bell* bell = data;
  EXPECT(!bell->over && hd_now() >= bell->due);
  MUST(hd_semaphore_release(&bell->rings, expirations));
}

static void set_and_cancel(void* shared, size_t index, Random* random) {
  (void)shared;
  for (int turn = 0; turn < 20; ++turn) {
    Bell* bell = allocate(sizeof *bell);
    bell->due = hd_after((int64_t)below(random, 100000));
    MUST(hd_alarm_set(&bell->alarm, NULL, bell->due, index % 2 * 80000, ring, bell));
    PERSIST(hd_semaphore_acquire(&bell->rings, below(random, 2 + index % 2), patience(random)));
    if ((hd_alarm_cancel(&bell->alarm) & HD_ALARM_FIRING) != 0) {
      PERSIST(hd_alarm_wait(&bell->alarm, HD_FOREVER));
    }
    bell->over = true;
  }
}

void stress_alarms(Random* random) { run_crew(4, set_and_cancel, NULL, random); }

enum { kStreamLength = 400000, kLongestTransfer = 20000 };

static void write_stream(hd_fd fd, Random* random) {
  unsigned char bytes[kLongestTransfer];
  for (size_t sent = 0; sent < kStreamLength; dawdle(random)) {
    size_t size = 1 + below(random, sizeof bytes);
    if (size > kStreamLength - sent) size = kStreamLength - sent;
    for (size_t i = 0; i < size; ++i) bytes[i] = (sent + i) % 251;
    const hd_status status = hd_fd_write(fd, bytes, size, patience(random), &size);
    EXPECT(status == HD_OK || was_disturbed(status));
    sent += size;
  }
}

static void read_stream(hd_fd fd, Random* random) {
  unsigned char bytes[kLongestTransfer];
  for (size_t received = 0; received < kStreamLength; dawdle(random)) {
    size_t size = 0;
    if (below(random, 4) == 0) PERSIST(hd_fd_wait(fd, HD_READABLE, patience(random)));
    PERSIST(hd_fd_read(fd, bytes, 1 + below(random, sizeof bytes), patience(random), &size));
    EXPECT(size > 0);
    for (size_t i = 0; i < size; ++i) EXPECT(bytes[i] == (received + i) % 251);
    received += size;
  }
}

// The last waits for a reply that never comes, until the writer closes the descriptor under it.
static void use_socket(void* shared, size_t index, Random* random) {
  const hd_fd* ends = shared;
  if (index == 0) {
    write_stream(ends[0], random);
    MUST(hd_fd_close(ends[0]));
  } else if (index == 1) {
    read_stream(ends[1], random);
  } else {
    char byte = 0;
    size_t size = 0;
    hd_status status = HD_OK;
    do status = hd_fd_read(ends[0], &byte, 1, patience(random), &size);
    while (was_disturbed(status));
    EXPECT(status == HD_CLOSED);
  }
}

void stress_io(Random* random) {
  int numbers[2];
  hd_fd ends[2];
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, numbers) == 0);
  for (int i = 0; i < 2; ++i) MUST(hd_fd_adopt(numbers[i], 0, &ends[i]));
  run_crew(3, use_socket, ends, random);
  MUST(hd_fd_close(ends[1]));
}

void stress_fork(Random* random) {
  enum { kAllIsWell = 42 };
  static Scenario* const for_child[] = {stress_spawn, stress_io, stress_heap, stress_sparks};
  const Chain* inherited = make_chain(100);
  MUST(hd_sleep_until(hd_after((int64_t)below(random, 3000000))));
  int child = 0;
  MUST(hd_fork(&child));
  if (child == 0) {
    for_child[below(random, sizeof for_child / sizeof *for_child)](random);
    hd_gc_collect(HD_COLLECT_MAJOR);
    _exit(checked_length(inherited) == 100 ? kAllIsWell : 1);
  }
  int ended = 0;
  int status = 0;
  PERSIST(hd_child_wait(child, 0, patience(random), &ended, &status));
  EXPECT(ended == child && WIFEXITED(status) && WEXITSTATUS(status) == kAllIsWell);
}

void stress_resize(Random* random) {
  if (hd_seeded(NULL)) return;  // A seed has one worker.
  for (int turn = 0; turn < 8; ++turn) {
    MUST(hd_set_worker_count(1 + below(random, below(random, 2) == 0 ? 16 : 3)));
    MUST(hd_sleep_until(hd_after((int64_t)below(random, 2000000))));
  }
}
