// The simulated machine: OS threads as coroutines, a futex and a clock.
//
// Before each atomic operation it lists what could happen next, and leaves the choice to the
// search. Choice 0 is the default: a thread runs until it sleeps or spins, the others follow in
// turn, and time passes when all are asleep. Every other choice is a deviation.
#pragma once

#include <cstdint>

#include "heddle/base.h"

namespace heddle::checker {

constexpr unsigned kMaxThreads = 7;
constexpr unsigned kMaxSteps = 15'000;

// Why the machine has returned to the search.
struct Stop {
  enum class Kind : uint8_t { kBegun, kChoice, kEnded, kFailed } kind;
  unsigned number;  // Of alternatives, or of the outcome.
  // Equal for two states that differ only in the order of independent steps.
  uint64_t fingerprint;
};

constexpr uint64_t mix(uint64_t hash, uint64_t value) {
  hash = (hash + value + 1) * 0x9E3779B97F4A7C15;
  hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
  return hash ^ hash >> 29;
}

namespace machine {

// For the search.
Stop boot(void (*scenario)());
Stop resume(unsigned choice);
const char* failure();

// The rest is for simulated threads.

// Whether one of them is running, after `begin`.
extern bool exploring;
extern unsigned running;

// Where another thread may run first.
void step();
// Where the others run first by default, as the caller is waiting for one of them.
void spin();
unsigned choose(unsigned alternatives);
// Adds to the running thread's history something that it has learnt. Returns that history's hash.
uint64_t observe(uint64_t value);

hd_time now();
// False if the deadline came first.
bool sleep_on(const void* word, hd_time deadline);
unsigned wake(const void* word, unsigned at_most);

unsigned start_thread(void* (*body)(void*), void* argument);
void join_thread(unsigned thread);

}  // namespace machine
}  // namespace heddle::checker
