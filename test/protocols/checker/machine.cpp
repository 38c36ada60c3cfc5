#include "checker/machine.h"

#include <cstdarg>
#include <cstdio>

#include "checker/memory_model.h"
#include "checker/scenario.h"
#include "checker/snapshot.h"
#include "checker/trace.h"
#include "context/assembly_backend.h"

namespace heddle::checker {
namespace machine {

bool exploring = false;
unsigned running = 0;

namespace {

constexpr size_t kStackSize = size_t{256} << 10;
constexpr hd_time kSpinTime = 1'000;
// A thread that waits for another without saying so gives way after this many steps.
constexpr unsigned kStepsPerTurn = 1024;

struct Thread {
  void* stack_pointer;
  void* (*body)(void*);
  void* argument;
  bool ended;
  const void* sleeping_on;
  hd_time deadline;  // Of that sleep.
  uint64_t history;
  unsigned steps;
  unsigned steps_at_last_spin;
};

// All of it is part of the snapshot.
struct {
  Thread threads[kMaxThreads];
  unsigned thread_count;
  unsigned steps;
  hd_time clock;
  uint64_t histories;  // The sum of the threads'.
  bool begun;

  void* search_stack_pointer;
  Stop stop;
  unsigned choice;
  char failure[512];
} state;

Thread& self() { return state.threads[running]; }

// The search has a stack of its own, so it leaves no words behind for the collector to find.
void return_to_search(Stop stop) {
  state.stop = stop;
  exploring = false;
  context::backend::swap(&self().stack_pointer, state.search_stack_pointer, nullptr);
  exploring = true;
}

void switch_to(unsigned next) {
  if (next == running) return;
  Thread& from = state.threads[std::exchange(running, next)];
  context::backend::swap(&from.stack_pointer, self().stack_pointer, nullptr);
}

bool can_run(const Thread& thread) {
  return !thread.ended && (thread.sleeping_on == nullptr || thread.deadline <= state.clock);
}

// Runs one of the threads that can run, starting the list at `first`, or one whose sleep times out.
void schedule(unsigned first) {
  if (state.begun && ++state.steps > kMaxSteps) fail("no progress in %u steps", kMaxSteps);
  unsigned candidates[kMaxThreads];
  unsigned count = 0;
  for (unsigned i = 0, index = first; i < state.thread_count; ++i, ++index) {
    if (index == state.thread_count) index = 0;
    if (can_run(state.threads[index])) candidates[count++] = index;
  }
  const unsigned awake = count;
  for (unsigned index = 0; index < state.thread_count; ++index) {
    const Thread& thread = state.threads[index];
    if (thread.ended || can_run(thread) || thread.deadline == HD_FOREVER) continue;
    candidates[count++] = index;
    if (thread.deadline < state.threads[candidates[awake]].deadline) {
      std::swap(candidates[awake], candidates[count - 1]);
    }
  }
  if (count == 0) fail("no progress: every thread sleeps for ever");

  const unsigned choice = choose(count);
  const unsigned next = candidates[choice];
  if (choice >= awake) state.clock = state.threads[next].deadline;
  if (choice != 0) {
    trace::add(choice < awake ? "DEVIATION: switch to thread" : "DEVIATION: time out thread", next);
  }
  switch_to(next);
}

void thread_main(void* /*message*/) {
  self().body(self().argument);
  if (running == 0) fail("the scenario returned without calling end");
  self().ended = true;
  observe(wake(&self(), kMaxThreads));
  schedule(running + 1);
}

unsigned add_thread(void* (*body)(void*), void* argument) {
  require(state.thread_count < kMaxThreads, "too many OS threads for the checker");
  char* stack = snapshot::allocate(kStackSize, snapshot::kPageSize);
  state.threads[state.thread_count] = {
      .stack_pointer = context::backend::prepare({stack, stack + kStackSize}, thread_main),
      .body = body,
      .argument = argument,
      .history = mix(state.thread_count, 0)};
  return state.thread_count++;
}

}  // namespace

Stop boot(void (*scenario)()) {
  state.clock = 1'000'000'000;
  const auto run = [](void* body) -> void* {
    reinterpret_cast<void (*)()>(body)();
    return nullptr;
  };
  add_thread(run, reinterpret_cast<void*>(scenario));
  return resume(0);
}

Stop resume(unsigned choice) {
  state.choice = choice;
  context::backend::swap(&state.search_stack_pointer, self().stack_pointer, nullptr);
  return state.stop;
}

const char* failure() { return state.failure; }

void step() { schedule(++self().steps % kStepsPerTurn == 0 ? running + 1 : running); }

void spin() {
  state.clock += kSpinTime;
  observe(0);
  // A delay loop has looked at nothing since its last round.
  if (std::exchange(self().steps_at_last_spin, self().steps) != self().steps) schedule(running + 1);
}

unsigned choose(unsigned alternatives) {
  if (!exploring) return 0;
  observe(0);
  if (alternatives == 1) return 0;
  return_to_search(
      {Stop::Kind::kChoice, alternatives, mix(state.histories + running, state.clock)});
  return state.choice;
}

uint64_t observe(uint64_t value) {
  const uint64_t history = mix(self().history, value);
  state.histories += history - std::exchange(self().history, history);
  return history;
}

hd_time now() {
  observe(state.clock);
  return state.clock;
}

bool sleep_on(const void* word, hd_time deadline) {
  trace::add(deadline == HD_FOREVER ? "sleep" : "sleep with a deadline", 0, word);
  self().sleeping_on = word;
  self().deadline = deadline;
  schedule(running + 1);
  const bool woken = std::exchange(self().sleeping_on, nullptr) == nullptr;
  observe(woken ? 1 : 0);
  return woken;
}

unsigned wake(const void* word, unsigned at_most) {
  unsigned count = 0;
  for (unsigned index = 0; index < state.thread_count && count < at_most; ++index) {
    if (state.threads[index].sleeping_on != word) continue;
    state.threads[index].sleeping_on = nullptr;
    trace::add("wake thread", index, word);
    observe(index);
    ++count;
  }
  return count;
}

unsigned start_thread(void* (*body)(void*), void* argument) {
  const unsigned thread = add_thread(body, argument);
  observe(thread);
  trace::add("start thread", thread);
  if (exploring) memory_model::synchronize(running, thread);
  return thread;
}

void join_thread(unsigned thread) {
  while (!state.threads[thread].ended) sleep_on(&state.threads[thread], HD_FOREVER);
  if (exploring) memory_model::synchronize(thread, running);
}

}  // namespace machine

void begin() {
  // Each starts a whole turn. One that ended in the steps of interest would use up a deviation.
  for (auto& thread : machine::state.threads) {
    thread.steps_at_last_spin -= std::exchange(thread.steps, 0);
  }
  machine::state.begun = true;
  machine::return_to_search({Stop::Kind::kBegun});
}

void end(unsigned outcome) {
  machine::return_to_search({Stop::Kind::kEnded, outcome});
  __builtin_trap();
}

void fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(machine::state.failure, sizeof machine::state.failure, format, arguments);
  va_end(arguments);
  machine::return_to_search({Stop::Kind::kFailed});
  __builtin_trap();
}

}  // namespace heddle::checker
