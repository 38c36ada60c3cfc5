// Signals that the program watches.
#include <csignal>

#include "support/green.h"

using namespace heddle::test;

TEST_CASE("a watched signal interrupts a thread, and its handler goes at shutdown", "[io]") {
  run({.workers = any_worker_count()}, [] {
    CHECK(hd_signal_watch(SIGKILL, hd_self(), kPoke) == HD_SYSTEM_ERROR);
    CHECK(hd_signal_watch(SIGUSR1, hd_self(), kPoke) == HD_OK);
    raise(SIGUSR1);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED);
    hd_interrupt_take(kPoke);
    CHECK(hd_signal_take() == SIGUSR1);
    CHECK(hd_signal_take() == 0);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
  CHECK(std::signal(SIGUSR1, SIG_DFL) == SIG_DFL);
}

TEST_CASE("a signal that is taken before it is announced interrupts nobody", "[io][seed]") {
  // Under a seed a running worker announces signals itself, and only at a step.
  run({.seed = 1}, [] {
    CHECK(hd_signal_watch(SIGUSR1, hd_self(), kPoke) == HD_OK);
    raise(SIGUSR1);
    CHECK(hd_signal_take() == SIGUSR1);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
}
