// Binding, posting and running callbacks.
#include <csignal>

#include "banded.h"

using namespace heddle::test;

TEST_CASE("callbacks run by level and then as bound, and preempt nothing", "[bands]") {
  run_by_priority(1, [] {
    std::string log;
    Callback first(kLow, [&] { log += '1'; });
    Callback second(kLow, [&] { log += '2'; });
    Callback top(HD_LEVEL_HIGHEST, [&] { log += 'T'; });
    Callback high(kHigh, [&] {
      log += '(';
      top.post();
      spawn_at(HD_LEVEL_HIGHEST, [&] { log += 'u'; });
      hd_poll(nullptr);
      log += ')';
    });
    spawn_at(kMiddle, [&] { log += 'm'; });
    for (Callback* callback : {&second, &first, &second, &high, &top}) callback->post();
    hd_poll(nullptr);
    CHECK(log.empty());
    let_others_run();
    CHECK(log == "T()Tum12");
  });
}

TEST_CASE("unbinding drops a post, and waits for a run", "[bands]") {
  run_by_priority(1, [] {
    Gate gate;
    std::string log;
    Callback dropped(kLow, [&] { log += '?'; });
    Callback slow(kHigh, [&] { log += gate.wait() == HD_OK ? 's' : '?'; });
    Callback once(kMiddle, [&] { log += once.unbind(HD_FOREVER) == HD_OK ? 'o' : '?'; });
    for (Callback* callback : {&dropped, &slow, &once}) callback->post();
    CHECK(dropped.unbind(HD_FOREVER) == HD_OK);
    CHECK(dropped.post() == HD_INVALID);
    let_others_run();
    spawn_at(kLow, [&] { gate.open(); });
    CHECK(slow.unbind(HD_FOREVER) == HD_OK);
    CHECK(log.starts_with("s"));
    let_others_run();
    CHECK(log == "so");
    // A callback that is bound but not posted can wake nobody.
    const Callback idle(kLow, [] {});
    CHECK(hd_park(HD_FOREVER, nullptr, nullptr) == HD_DEADLOCK);
  });
}

TEST_CASE("no post from a signal handler or a thread is lost", "[bands]") {
  const Bands bands = three_bands();
  const bool banded = GENERATE(false, true);
  static Callback* posted_by_signal;
  const auto earlier = signal(SIGUSR2, [](int) { posted_by_signal->post(); });
  run(banded ? options_for(bands) : hd_options{.workers = 2, .policy = HD_POLICY_PRIORITY}, [] {
    constexpr int kRounds = 1000;
    const hd_thread main = hd_self();
    std::atomic<int> runs{0};
    Callback answer(HD_LEVEL_HIGHEST, [&] { hd_unpark(main); });
    Callback relay(kLow, [&] { ++runs, answer.post(); });
    posted_by_signal = &relay;
    for (int round = 0; round < kRounds; ++round) {
      raise(SIGUSR2);
      if (hd_park(HD_FOREVER, nullptr, nullptr) != HD_OK) break;
    }
    CHECK(runs == kRounds);
  });
  signal(SIGUSR2, earlier);
}

TEST_CASE("a post starts a worker that has no OS thread, also under a seed", "[bands]") {
  hd_options options = options_for({});
  options.policy = HD_POLICY_PRIORITY;
  options.seed = GENERATE(0, 1);
  REQUIRE(hd_start(&options) == HD_OK);
  Semaphore called;
  {
    Callback callback(kHigh, [&] { called.post(); });
    CHECK(callback.post() == HD_OK);
    called.wait();
  }
  CHECK(hd_shutdown(HD_FOREVER, HD_SHUTDOWN_WAIT_FOREIGN) == HD_OK);
}
