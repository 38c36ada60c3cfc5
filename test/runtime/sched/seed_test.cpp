// Runs under a seed: what repeats, the virtual clock, the outside world, and the search.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <string>
#include <thread>

#include "heddle/seed.h"
#include "platform/clock.h"
#include "support/host.h"
#include "support/pipe.h"

namespace heddle::test {
namespace {

// One seed for the ranked search, and two for the random walk.
hd_options any_seed() { return {.flags = HD_SEEDED, .seed = GENERATE(as<uint64_t>(), 0, 1, 2)}; }

hd_finding explore(uint64_t runs, Body body,
                   hd_options options = {.flags = HD_IGNORE_ENVIRONMENT}) {
  options.size = sizeof options;
  hd_finding finding{};
  REQUIRE(hd_explore(&options, runs, call_body, &body, &finding) == HD_OK);
  return finding;
}

void note_unless(bool holds, const char* otherwise) {
  if (!holds) hd_note_failure(otherwise);
}

// The order in which three threads take their turns, and the time at the end.
std::string schedule_of(uint64_t seed, const Body& turn = [] { hd_poll(nullptr); }) {
  std::string log;
  run({.flags = HD_SEEDED, .seed = seed}, [&] {
    char next_name = 'a';
    const auto threads = spawn_many(3, [&] {
      const char name = next_name++;
      for (int i = 0; i < 40; ++i) {
        turn();
        log += name;
      }
    });
    std::ranges::for_each(threads, join);
    log += std::to_string(hd_now());
  });
  return log;
}

TEST_CASE("a seed gives one schedule, and other seeds give others", "[sched][seed]") {
  std::set<std::string> schedules;
  for (uint64_t seed = 0; seed < 30; ++seed) {
    const std::string schedule = schedule_of(seed);
    CHECK(schedule_of(seed) == schedule);
    schedules.insert(schedule);
  }
  CHECK(schedules.size() >= 25);
}

TEST_CASE("the speed of a foreign call changes nothing under a seed", "[sched][seed]") {
  const auto call = [](hd_entry function) {
    return [function] {
      hd_foreign_call(function, nullptr, 0);
      hd_switch_point();
    };
  };
  const hd_entry quick = [](void*) -> void* { return nullptr; };
  const hd_entry slow = [](void*) -> void* { return word(usleep(300)); };
  CHECK(schedule_of(1, call(slow)) == schedule_of(1, call(quick)));
}

TEST_CASE("a seed applies from the start to the shutdown, with one worker", "[sched][seed]") {
  run({.workers = 4, .seed = UINT64_MAX}, [] {
    uint64_t seed = 0;
    CHECK(hd_seeded(&seed));
    CHECK(seed == UINT64_MAX);
    CHECK(hd_worker_count() == 1);
    CHECK(hd_set_worker_count(2) == HD_INVALID);
  });
  run({}, [] {
    CHECK(!hd_seeded(nullptr));
    const hd_time before = platform::real_now();
    CHECK(hd_now() >= before);
  });
}

TEST_CASE("virtual time jumps to the next timer, and passes while threads spin", "[sched][seed]") {
  run(any_seed(), [] {
    const hd_time start = hd_now();
    std::string order;
    const auto sleeper = [&](char name, hd_time duration) {
      return spawn([&order, name, duration] {
        hd_sleep_until(hd_after(duration));
        order += name;
      });
    };
    for (const hd_thread thread : {sleeper('b', 2 * kHour), sleeper('a', kHour)}) join(thread);
    CHECK(order == "ab");
    CHECK((hd_now() - start) / kMillisecond == 2 * kHour / kMillisecond);

    const hd_thread polled_for = sleeper('c', 5 * kMillisecond);
    while (order.size() < 3) hd_poll(nullptr);
    const hd_thread yielded_to = sleeper('d', 5 * kMillisecond);
    until([&] { return order.size() == 4; });
    for (const hd_time end = hd_after(5 * kMillisecond); hd_now() < end;) continue;
    join(polled_for);
    join(yielded_to);
  });
}

TEST_CASE("a wait on the program's own pipe does not hold the clock back", "[sched][seed][io]") {
  run(any_seed(), [] {
    const Pipe pipe;
    CHECK(get(pipe.reader, 1, hd_after(kHour)) == "timed out");
    const hd_thread writer = spawn([&] {
      hd_sleep_until(hd_after(kHour));
      put(pipe.writer, "x");
    });
    CHECK(get(pipe.reader, 1, hd_after(2 * kHour)) == "x");
    join(writer);
  });
}

TEST_CASE("the clock waits for a host thread that has declared itself", "[sched][seed]") {
  run(any_seed(), [] {
    const hd_thread main = hd_self();
    hd_wake_token_acquire();
    std::thread host([main] {
      host_waits_until_waiting(main);
      hd_unpark(main);
      hd_wake_token_release();
    });
    CHECK(hd_park(hd_after(kHour), nullptr, nullptr) == HD_OK);
    host.join();
    CHECK(hd_sleep_until(hd_after(kHour)) == HD_OK);
  });
}

TEST_CASE("a foreign call that says it blocks lets the others run", "[sched][seed]") {
  run(any_seed(), [] {
    Semaphore released;
    const hd_thread caller = spawn([&] { foreign([&] { released.wait(); }, HD_FOREIGN_BLOCKS); });
    until([&] { return hd_thread_get_state(caller) == HD_THREAD_FOREIGN; });
    CHECK(hd_await(caller, hd_after(kMillisecond)) == HD_TIMED_OUT);
    released.post();
    CHECK(hd_await(caller, hd_after(kHour)) == HD_OK);
    join(caller);
  });
}

void add_without_a_lock() {
  int count = 0;
  const auto threads = spawn_many(2, [&] {
    const int seen = count;
    hd_switch_point();
    count = seen + 1;
  });
  std::ranges::for_each(threads, join);
  note_unless(count == 2, "a lost update");
}

TEST_CASE("the search finds a lost update, and its seed replays it", "[sched][seed]") {
  const hd_finding finding = explore(1000, add_without_a_lock);
  REQUIRE(finding.failure != nullptr);
  CHECK(std::string(finding.failure) == "a lost update");
  CHECK(finding.runs == finding.seed + 1);

  setenv("HEDDLE_SEED", std::to_string(finding.seed).c_str(), 1);
  const hd_finding replayed = explore(1000, add_without_a_lock, {.seed = 5000});
  unsetenv("HEDDLE_SEED");
  CHECK(replayed.failure == finding.failure);
  CHECK(replayed.seed == finding.seed);
  CHECK(replayed.runs == 1);
}

TEST_CASE("the search finds a lost signal, with no switch point of the program's",
          "[sched][seed]") {
  const hd_finding finding = explore(1000, [] {
    hd_mutex mutex{};
    hd_condition condition{};
    bool ready = false;
    const hd_thread signaller = spawn([&] {
      ready = true;
      hd_condition_signal(&condition);
    });
    hd_mutex_lock(&mutex, HD_FOREVER);
    if (!ready) hd_condition_wait(&condition, &mutex, HD_FOREVER);
    hd_mutex_unlock(&mutex);
    join(signaller);
  });
  REQUIRE(finding.failure != nullptr);
  CHECK(std::string(finding.failure) == "a deadlock");
}

TEST_CASE("in no schedule does an interrupt or a timeout lose a channel's value", "[sync][seed]") {
  const hd_finding finding = explore(300, [] {
    hd_channel channel{};
    hd_channel_set_capacity(&channel, 1);
    uintptr_t sum = 0;
    const auto receivers = spawn_many(2, [&] {
      void* value = nullptr;
      for (hd_status status = HD_OK; status != HD_CLOSED; hd_interrupt_take(kPoke)) {
        status = hd_channel_receive(&channel, &value, hd_after(500));
        if (status == HD_OK) sum += number(value);
      }
    });
    for (uintptr_t value = 1; value <= 4; ++value) {
      hd_channel_send(&channel, word(value), HD_FOREVER);
      hd_interrupt(receivers[value % 2], kPoke);
    }
    hd_channel_close(&channel);
    std::ranges::for_each(receivers, join);
    hd_channel_destroy(&channel);
    note_unless(sum == 10, "a lost value");
  });
  CAPTURE(finding.seed);
  CHECK(finding.failure == nullptr);
  CHECK(finding.runs == 300);
}

TEST_CASE("in no schedule does an interrupted waiter swallow a signal", "[sync][seed]") {
  const hd_finding finding = explore(300, [] {
    constexpr hd_interrupts kQuit = 1 << 0;
    hd_mutex mutex{};
    hd_condition filled{};
    Gate taken;
    bool is_full = false;
    const auto waiters = spawn_many(2, [&] {
      if (hd_mutex_lock(&mutex, HD_FOREVER) != HD_OK) return;
      hd_status status = HD_OK;
      while (status == HD_OK && !is_full) status = hd_condition_wait(&filled, &mutex, HD_FOREVER);
      if (status == HD_OK) taken.open();
      hd_mutex_unlock(&mutex);
    });
    hd_mutex_lock(&mutex, HD_FOREVER);
    is_full = true;
    hd_condition_signal(&filled);
    hd_mutex_unlock(&mutex);
    hd_switch_point();
    hd_interrupt(waiters[0], kQuit);
    taken.wait();  // A deadlock, if the signal went to nobody.
    hd_interrupt(waiters[1], kQuit);
    std::ranges::for_each(waiters, join);
  });
  CAPTURE(finding.seed);
  CHECK(finding.failure == nullptr);
}

}  // namespace
}  // namespace heddle::test
