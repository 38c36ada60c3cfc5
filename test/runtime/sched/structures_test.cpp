// The scheduler's data structures, alone.
#include <algorithm>
#include <atomic>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "sched/run_queue.h"
#include "sched/timer_queue.h"
#include "support/catch.h"

using namespace heddle::sched;

TEST_CASE("timers come out in order of deadline, whatever is set and cancelled", "[sched]") {
  std::mt19937 random(GENERATE(1, 2, 3));
  std::vector<Timer> timers(200);
  std::multiset<hd_time> model;
  TimerQueue queue;
  size_t mismatches = 0;
  for (hd_time step = 0; step < 50'000; ++step) {
    Timer* timer = random() % 4 == 0 ? queue.earliest() : &timers[random() % timers.size()];
    if (timer == nullptr) continue;
    if (timer->place == Timer::Place::kNone) {
      timer->deadline = step + static_cast<hd_time>(random() % 3 == 0 ? random() % 500 : 250);
      queue.insert(*timer);
      model.insert(timer->deadline);
    } else {
      queue.remove(*timer);
      model.erase(model.find(timer->deadline));
    }
    const hd_time earliest = queue.earliest() != nullptr ? queue.earliest()->deadline : -1;
    if (earliest != (model.empty() ? -1 : *model.begin())) ++mismatches;
  }
  CHECK(mismatches == 0);
}

TEST_CASE("a run queue keeps its order as it grows, and drops claimed threads", "[sched]") {
  std::vector<Thread> threads(100);
  RunQueue queue;
  REQUIRE(queue.create(2));
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i].unclaimed = true;
    queue.push_unstarted(threads[i]);
    if (i % 3 != 0) claim_unstarted(threads[i]);
  }
  for (size_t i = 0; i < threads.size(); i += 3) CHECK(queue.pop() == &threads[i]);
  CHECK(queue.pop() == nullptr);
  queue.destroy();
}

TEST_CASE("each thread leaves a run queue once, under thieves and joiners", "[sched]") {
  constexpr size_t kCount = 20'000;
  std::vector<Thread> threads(kCount);
  std::vector<std::atomic<int>> takes(kCount);
  std::atomic<bool> done = false;
  const auto take = [&](const Thread* thread) {
    if (thread != nullptr) ++takes[thread - threads.data()];
    return thread != nullptr;
  };
  RunQueue queue;
  REQUIRE(queue.create(4));

  const auto steal = [&] {
    RunQueue own;
    own.create(4);
    while (!done) {
      if (!own.steal_from(queue)) std::this_thread::yield();
      while (take(own.pop())) {
      }
    }
    own.destroy();
  };
  std::thread thieves[] = {std::thread(steal), std::thread(steal)};
  for (size_t i = 0; i < kCount; ++i) {
    threads[i].unclaimed = i % 2 == 0;
    static_cast<void>(i % 2 == 0 ? queue.push_unstarted(threads[i]) : queue.push(threads[i]));
    if (i % 6 == 0 && claim_unstarted(threads[i / 2])) take(&threads[i / 2]);
    if (i % 5 == 0) take(queue.pop());
  }
  while (take(queue.pop())) {
  }
  done = true;
  for (std::thread& thief : thieves) thief.join();
  queue.destroy();
  CHECK(std::count(takes.begin(), takes.end(), 1) == kCount);
}
