// Suspension, forced release and exit handlers.
#include "support/pipe.h"
#include "support/priorities.h"

using namespace heddle::test;

namespace {

void at_exit(Body handler) {
  const auto call = [](void* erased) {
    auto* owned = static_cast<Body*>(erased);
    (*owned)();
    delete owned;
  };
  if (hd_thread_at_exit(call, new Body(std::move(handler))) != HD_OK) std::abort();
}

uint64_t any_policy() { return GENERATE(HD_POLICY_FAIR, HD_POLICY_PRIORITY); }

}  // namespace

TEST_CASE("a ready thread that is suspended does not start", "[priority]") {
  run_by_priority(1, [] {
    bool ran = false;
    const hd_thread thread = spawn_at(kLow, [&] { ran = true; });
    CHECK(hd_suspend(thread, HD_NO_WAIT) == HD_OK);
    let_others_run();
    CHECK_FALSE(ran);
    CHECK(hd_thread_get_state(thread) == HD_THREAD_WAITING);
    CHECK(hd_resume(thread) == HD_OK);
    let_others_run();
    CHECK(ran);
  });
}

TEST_CASE("suspensions nest, and a thread can start with one", "[priority]") {
  run_by_priority(1, [] {
    std::string log;
    const hd_thread thread = spawn([&] { log += 't'; }, {.flags = HD_THREAD_SUSPENDED});
    CHECK(hd_suspend(thread, HD_NO_WAIT) == HD_OK);
    CHECK(hd_suspend_count(thread) == 2);
    CHECK(hd_thread_get_state(thread) == HD_THREAD_WAITING);
    CHECK(hd_resume(thread) == HD_OK);
    let_others_run();
    CHECK(log.empty());
    spawn([&] { log += 'p'; });
    CHECK(hd_resume(thread) == HD_OK);
    CHECK(hd_resume(thread) == HD_INVALID);
    let_others_run();
    CHECK(log == "pt");
    CHECK(hd_suspend(thread, HD_FOREVER) == HD_STALE);
  });
}

TEST_CASE("a wake-up during a suspension completes after the resume", "[priority]") {
  run_by_priority(1, [] {
    hd_channel channel{};
    void* received = nullptr;
    bool returned = false;
    const hd_thread thread = spawn_at(
        kHigh, [&] { returned = hd_channel_receive(&channel, &received, HD_FOREVER) == HD_OK; });
    let_others_run();
    hd_suspend(thread, HD_FOREVER);
    hd_resume(thread);
    let_others_run();
    CHECK_FALSE(returned);  // A resume is no wake-up.

    hd_suspend(thread, HD_FOREVER);
    CHECK(hd_channel_send(&channel, word(42), HD_NO_WAIT) == HD_OK);
    let_others_run();
    CHECK_FALSE(returned);
    hd_resume(thread);
    join(thread);
    CHECK(returned);
    CHECK(number(received) == 42);
  });
}

TEST_CASE("a suspended thread whose wait has failed holds up no semaphore", "[priority]") {
  const hd_status failure = GENERATE(HD_TIMED_OUT, HD_INTERRUPTED, HD_RELEASED);
  // Under a seed, time stands still until every thread waits.
  run({.seed = 1, .policy = HD_POLICY_PRIORITY}, [&] {
    hd_semaphore semaphore{};
    hd_semaphore_release(&semaphore, 2);
    hd_status greedy_status = HD_OK;
    const hd_thread greedy = spawn_at(kHigh, [&] {
      greedy_status = hd_semaphore_acquire(&semaphore, 3, hd_after(1000 * kMillisecond));
    });
    const hd_thread modest =
        spawn_at(kMiddle, [&] { hd_semaphore_acquire(&semaphore, 1, HD_FOREVER); });
    let_others_run();
    CHECK(hd_semaphore_get_state(&semaphore).waiters == 2);
    CHECK(hd_suspend(greedy, HD_FOREVER) == HD_OK);
    if (failure == HD_INTERRUPTED) hd_interrupt(greedy, kPoke);
    if (failure == HD_RELEASED) hd_release_wait(greedy);

    CHECK(hd_join(modest, HD_FOREVER, nullptr) == HD_OK);
    CHECK(hd_semaphore_acquire(&semaphore, 1, HD_NO_WAIT) == HD_OK);
    hd_resume(greedy);
    join(greedy);
    CHECK(greedy_status == failure);
  });
}

TEST_CASE("suspending a running thread returns once it has stopped", "[priority]") {
  run_by_priority(2, [] {
    std::atomic<bool> done{false};
    std::atomic<uint64_t> steps{0};
    const hd_thread thread = spawn([&] { spin_until([&] { return ++steps, done.load(); }); });
    for (int round = 0; round < 20; ++round) {
      const uint64_t before = steps;
      spin_until([&] { return steps > before; });
      CHECK(hd_suspend(thread, HD_FOREVER) == HD_OK);
      const uint64_t stopped_at = steps;
      hd_sleep_until(hd_after(100'000));
      CHECK(steps == stopped_at);
      hd_resume(thread);
    }
    done = true;
    join(thread);
  });
}

TEST_CASE("a thread can suspend itself, and a shutdown resumes it", "[priority]") {
  int resumes = 0;
  run_by_priority(1, [&] {
    const hd_thread thread = spawn([&] {
      while (hd_suspend(hd_self(), HD_NO_WAIT) == HD_OK) ++resumes;
    });
    let_others_run();
    CHECK(resumes == 0);
    hd_resume(thread);
    let_others_run();
    CHECK(resumes == 1);
  });
  CHECK(resumes == 2);
}

TEST_CASE("suspension that nobody can undo is a deadlock", "[priority]") {
  run_by_priority(any_worker_count(), [] {
    CHECK(hd_suspend(hd_self(), HD_FOREVER) == HD_DEADLOCK);
    CHECK(hd_suspend_count(hd_self()) == 0);
    const hd_thread thread = spawn([] {}, {.flags = HD_THREAD_SUSPENDED});
    CHECK(hd_join(thread, HD_FOREVER, nullptr) == HD_DEADLOCK);
    hd_resume(thread);
    CHECK(hd_join(thread, HD_FOREVER, nullptr) == HD_OK);
  });
}

TEST_CASE("every kind of wait can be released by force", "[priority]") {
  const uint64_t policy = any_policy();
  run({.workers = any_worker_count(), .policy = policy}, [] {
    const hd_thread main = hd_self();
    hd_mutex held{};
    hd_mutex own{};
    hd_condition condition{};
    hd_channel channel{};
    hd_semaphore semaphore{};
    const Pipe pipe;
    hd_mutex_lock(&held, HD_FOREVER);
    void* value = nullptr;
    size_t count = 0;
    const std::function<hd_status()> waits[] = {
        [] { return hd_sleep_until(hd_after(kHour)); },
        [] { return hd_park(HD_FOREVER, nullptr, nullptr); },
        [&] { return hd_await(main, hd_after(kHour)); },
        [&] { return hd_mutex_lock(&held, hd_after(kHour)); },
        [&] { return hd_channel_receive(&channel, &value, HD_FOREVER); },
        [&] { return hd_semaphore_acquire(&semaphore, 1, HD_FOREVER); },
        [&] { return hd_fd_read(pipe.reader, &value, 1, HD_FOREVER, &count); },
        [&] {
          hd_mutex_lock(&own, HD_FOREVER);
          const hd_status status = hd_condition_wait(&condition, &own, HD_FOREVER);
          return hd_mutex_unlock(&own) == HD_OK ? status : HD_INVALID;
        }};
    for (const auto& wait : waits) {
      hd_status status = HD_OK;
      hd_interrupts pending = 1;
      const hd_thread thread = spawn([&] {
        status = wait();
        pending = hd_interrupt_pending();
      });
      until_waiting(thread);
      CHECK(hd_release_wait(thread) == HD_OK);
      join(thread);
      CHECK(status == HD_RELEASED);
      CHECK(pending == 0);
      CHECK(hd_release_wait(thread) == HD_STALE);
    }
    CHECK(hd_channel_get_state(&channel).waiters == 0);
    hd_mutex_unlock(&held);
    CHECK(hd_mutex_owner(&held) == 0);
    CHECK(hd_release_wait(main) == HD_INVALID);

    const hd_thread masked = spawn([] {
      hd_interrupt_mask(HD_INTERRUPT_ALL);
      hd_park(HD_FOREVER, nullptr, nullptr);
    });
    until_waiting(masked);
    CHECK(hd_release_wait(masked) == HD_INVALID);
    hd_unpark(masked);
    join(masked);
  });
}

TEST_CASE("exit handlers run last first, may block, and come before the end", "[priority]") {
  const uint64_t policy = any_policy();
  std::string log;
  run({.workers = any_worker_count(), .policy = policy}, [&] {
    Gate gate;
    const hd_thread thread = spawn([&] {
      at_exit([&] { log += '1'; });
      at_exit([&] {
        log += gate.wait() == HD_OK ? '2' : '?';
        at_exit([&] { log += '3'; });
      });
      hd_interrupt(hd_self(), 1);
    });
    until_waiting(thread);
    CHECK(hd_await(thread, HD_NO_WAIT) == HD_TIMED_OUT);
    gate.open();
    join(thread);
    CHECK(log == "231");
    at_exit([&] { join(spawn([&] { log += 'm'; })); });
  });
  CHECK(log == "231m");
}
