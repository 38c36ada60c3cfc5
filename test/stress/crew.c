// Checks, random choices, and the crews that scenarios are played by.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "stress.h"

void fail(const char* file, int line, const char* what) {
  fprintf(stderr, "%s:%d: %s\n", file, line, what);
  abort();
}

void expect_ok(hd_status status, const char* file, int line) {
  if (status != HD_OK) fail(file, line, hd_status_text(status));
}

uint64_t below(Random* random, uint64_t bound) {
  random->state = random->state * 6364136223846793005U + 1442695040888963407U;
  return (random->state >> 24) % bound;
}

Random split(Random* random) { return (Random){below(random, UINT64_MAX) * 0x9e3779b97f4a7c15U}; }

hd_time patience(Random* random) {
  const uint64_t choice = below(random, 8);
  if (choice == 0) return HD_NO_WAIT;
  return choice < 4 ? hd_after((int64_t)below(random, 200000)) : HD_FOREVER;
}

bool was_disturbed(hd_status status) {
  if (status == HD_INTERRUPTED) EXPECT(hd_interrupt_take(HD_INTERRUPT_ALL) != 0);
  return status == HD_INTERRUPTED || status == HD_TIMED_OUT || status == HD_RELEASED;
}

static void* block_briefly(void* microseconds) {
  usleep((useconds_t)(uintptr_t)microseconds);
  return NULL;
}

void dawdle(Random* random) {
  switch (below(random, 32)) {
    case 0:
    case 1: hd_yield(); break;
    case 2: was_disturbed(hd_sleep_until(hd_after((int64_t)below(random, 100000)))); break;
    case 3: hd_foreign_call(block_briefly, (void*)below(random, 100), below(random, 2)); break;
    case 4:
      for (volatile uint64_t steps = below(random, 30000); steps > 0; steps = steps - 1) {
      }
      break;
    default: break;
  }
}

static hd_type traced = {.layout = HD_LAYOUT_TAGGED, .name = "stress object"};

void* allocate(size_t size) {
  void* object = hd_alloc(&traced, size);
  EXPECT(object != NULL);
  return object;
}

struct Chain {
  Chain* rest;
  uintptr_t length;
};

Chain* make_chain(uintptr_t length) {
  Chain* chain = NULL;
  for (uintptr_t i = 1; i <= length; ++i) {
    Chain* link = allocate(sizeof *link + i % 4 * 40);
    *link = (Chain){chain, i};
    chain = link;
  }
  return chain;
}

uintptr_t checked_length(const Chain* chain) {
  const uintptr_t length = chain != NULL ? chain->length : 0;
  for (uintptr_t left = length; left > 0; --left, chain = chain->rest) {
    EXPECT(chain != NULL && chain->length == left);
  }
  EXPECT(chain == NULL);
  return length;
}

typedef struct {
  Member member;
  void* shared;
  size_t index;
  Random random;
} Role;

static void* play(void* argument) {
  Role* role = argument;
  role->member(role->shared, role->index, &role->random);
  return role;
}

// The target may have ended, and need not be waiting, so any of these may be refused.
static void harass(hd_thread target, Random* random) {
  switch (below(random, hd_priority_in_force() ? 5 : 3)) {
    case 0:
    case 1: hd_interrupt(target, 1); break;
    case 2: hd_release_wait(target); break;
    case 3: hd_priority_set(target, HD_LEVEL_DEFAULT - below(random, 4)); break;
    default:
      if (hd_suspend(target, patience(random)) == HD_STALE) break;
      dawdle(random);
      hd_resume(target);
  }
}

void run_crew(size_t size, Member member, void* shared, Random* random) {
  hd_thread threads[kLargestCrew];
  for (size_t i = 0; i < size; ++i) {
    Role* role = allocate(sizeof *role);
    *role = (Role){member, shared, i, split(random)};
    const uint32_t flags = below(random, 12) == 0 ? HD_THREAD_PINNED : 0;
    const hd_thread_options options = {.size = sizeof options, .flags = flags, .worker = i};
    MUST(hd_spawn(&options, play, role, &threads[i]));
  }
  // It stops after a while, since an interrupt would rescue a thread whose wake-up was lost.
  uint64_t harassments = below(random, 100);
  for (size_t i = 0; i < size; ++i) {
    void* role = NULL;
    hd_status status = HD_OK;
    for (; harassments > 0; --harassments) {
      status = hd_await(threads[i], hd_after((int64_t)below(random, 300000)));
      if (status != HD_TIMED_OUT) break;
      harass(threads[below(random, size)], random);
    }
    EXPECT(status == HD_OK || status == HD_TIMED_OUT);
    MUST(hd_join(threads[i], HD_FOREVER, &role));
    EXPECT(((Role*)role)->index == i);
  }
}
