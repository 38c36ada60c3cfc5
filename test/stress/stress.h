// What the scenarios of heddle-stress share. A scenario makes its own objects, sets a crew of
// threads on them, and checks an invariant. Each ends by itself, so a lost wake-up is a hang.
#ifndef HEDDLE_STRESS_H
#define HEDDLE_STRESS_H

#include <heddle/heddle.h>
#include <stdatomic.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define MUST(call) expect_ok(call, __FILE__, __LINE__)
// Repeats a call for as long as it is only disturbed, and expects it to succeed in the end.
#define PERSIST(call)                       \
  do {                                      \
    hd_status outcome;                      \
    do outcome = (call);                    \
    while (was_disturbed(outcome));         \
    expect_ok(outcome, __FILE__, __LINE__); \
  } while (0)

_Noreturn void fail(const char* file, int line, const char* what);
void expect_ok(hd_status status, const char* file, int line);

typedef struct {
  uint64_t state;
} Random;

uint64_t below(Random* random, uint64_t bound);
Random split(Random* random);

// A deadline that has passed, is near, or never comes.
hd_time patience(Random* random);
// Whether a wait timed out, or was interrupted or released. It takes the interrupt.
bool was_disturbed(hd_status status);
// Computes, yields, sleeps or makes a foreign call, briefly; or does nothing.
void dawdle(Random* random);

// A zeroed heap object of which every word is traced.
void* allocate(size_t size);

// A chain of heap objects that can tell whether it has been damaged.
typedef struct Chain Chain;
Chain* make_chain(uintptr_t length);
uintptr_t checked_length(const Chain* chain);

// Runs `size` threads, and interrupts, releases, suspends and reranks them until all have ended.
enum { kLargestCrew = 8 };
typedef void (*Member)(void* shared, size_t index, Random* random);
void run_crew(size_t size, Member member, void* shared, Random* random);

typedef void Scenario(Random* random);
Scenario stress_mutex, stress_condition, stress_channels, stress_semaphore, stress_event_flags;
Scenario stress_spawn, stress_kill, stress_alarms, stress_io, stress_fork, stress_resize;
Scenario stress_heap, stress_fibers, stress_transactions, stress_sparks;

#endif
