// Calls out of the runtime.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "support/host.h"
#include "support/objects.h"

using namespace heddle::test;

TEST_CASE("a blocked foreign call holds up no thread and no collection, and keeps errno",
          "[host]") {
  const uint32_t flags = GENERATE(0U, uint32_t{HD_FOREIGN_BLOCKS});
  run({.workers = any_worker_count(), .gc_verify = 1}, [=] {
    constexpr int kCallers = 10;
    Semaphore semaphore;
    std::atomic<int> right = 0;
    const auto callers = spawn_many(kCallers, [&] {
      auto* box = static_cast<int*>(hd_alloc(&bytes_type, sizeof(int)));
      *box = 42;
      foreign(
          [&] {
            semaphore.wait();
            errno = ENOTTY;
          },
          flags);
      if (HD_ERRNO == ENOTTY && *box == 42) ++right;
    });
    for (const hd_thread caller : callers) {
      until([&] { return hd_thread_get_state(caller) == HD_THREAD_FOREIGN; });
    }
    hd_gc_collect(HD_COLLECT_MINOR);
    hd_gc_collect(HD_COLLECT_MAJOR);
    for (int i = 0; i < kCallers; ++i) semaphore.post();
    std::ranges::for_each(callers, join);
    CHECK(right == kCallers);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
}

TEST_CASE("an interrupt breaks a foreign call with the host's choice of signal", "[host]") {
  static std::atomic<int> host_signals;
  host_signals = 0;
  void (*const host_handler)(int) = [](int) { ++host_signals; };
  std::signal(SIGUSR2, host_handler);
  run({.workers = any_worker_count(), .interrupt_signal = SIGUSR2}, [] {
    int error = 0;
    const hd_thread caller = spawn([&] {
      foreign([] { pause(); }, HD_FOREIGN_INTERRUPTIBLE);
      error = HD_ERRNO;
    });
    hd_interrupt(caller, kPoke);
    join(caller);
    CHECK(error == EINTR);
    CHECK(host_signals == 0);
    raise(SIGUSR2);
    CHECK(host_signals == 1);
  });
  CHECK(std::signal(SIGUSR2, SIG_DFL) == host_handler);
}
