// Starting and stopping the runtime, and what that leaves behind.
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "support/footprint.h"
#include "support/host.h"
#include "support/objects.h"

using namespace heddle::test;

namespace {

ptrdiff_t entries_in(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

}  // namespace

TEST_CASE("a runtime that needs no OS thread starts none", "[host][os]") {
  const ptrdiff_t before = entries_in("/proc/self/task");
  ptrdiff_t during = 0;
  start({.workers = 4});
  CHECK(enter([&] { during = entries_in("/proc/self/task"); }) == HD_OK);
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
  CHECK(during <= before);
}

TEST_CASE("shutdown lets threads unwind, and drops those that will not", "[host]") {
  start({.flags = HD_NO_DEADLOCK_CHECK, .workers = any_worker_count()});
  std::atomic<int> unwound = 0;
  Semaphore inside;
  const auto sleep = [&] {
    inside.post();
    hd_sleep_until(HD_FOREVER);
    if (hd_interrupt_take(HD_INTERRUPT_SHUTDOWN) != 0) ++unwound;
  };
  spawn_many(5, sleep);
  std::thread guest([&] { enter(sleep); });
  for (int i = 0; i < 6; ++i) inside.wait();
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
  guest.join();
  CHECK(unwound == 6);

  start({.flags = HD_NO_DEADLOCK_CHECK, .workers = 2});
  const hd_entry stubborn = [](void* semaphore) -> void* {
    static_cast<Semaphore*>(semaphore)->post();
    for (;;) hd_poll(nullptr);
  };
  hd_status dropped = HD_OK;
  hd_spawn(nullptr, stubborn, &inside, nullptr);
  guest = std::thread([&] { dropped = hd_enter(nullptr, stubborn, &inside, nullptr); });
  for (int i = 0; i < 2; ++i) inside.wait();
  CHECK(hd_shutdown(HD_NO_WAIT, 0) == HD_TIMED_OUT);
  guest.join();
  CHECK(dropped == HD_CLOSED);
  CHECK(hd_shutdown(HD_NO_WAIT, 0) == HD_INVALID);
}

TEST_CASE("shutdown waits for a foreign call or leaves it behind, as asked", "[host][os]") {
  static Semaphore inside;
  static Semaphore release;
  static std::atomic<int> stage;
  const hd_entry call_out = [](void*) -> void* {
    const hd_entry blocked = [](void*) -> void* {
      inside.post();
      release.wait();
      ++stage;
      return nullptr;
    };
    hd_foreign_call(blocked, nullptr, 0);
    stage += 10;
    return nullptr;
  };

  stage = 0;
  start({.workers = 1});
  hd_status left_behind = HD_OK;
  std::thread guest([&] { left_behind = hd_enter(nullptr, call_out, nullptr, nullptr); });
  inside.wait();
  CHECK(hd_shutdown(HD_NO_WAIT, 0) == HD_TIMED_OUT);
  CHECK(stage == 0);
  start({.workers = 1});  // It comes back to a later runtime, which must not notice.
  release.post();
  guest.join();
  CHECK(left_behind == HD_CLOSED);
  CHECK(stage == 1);

  stage = 0;
  hd_spawn(nullptr, call_out, nullptr, nullptr);
  inside.wait();
  std::thread releaser([] {
    while (enter([] {}) != HD_CLOSED) std::this_thread::yield();
    release.post();
  });
  hd_shutdown(HD_NO_WAIT, HD_SHUTDOWN_WAIT_FOREIGN);
  CHECK(stage % 10 == 1);
  releaser.join();
}

TEST_CASE("globals that dropped threads held or waited on work after a restart", "[host]") {
  static hd_mutex held;
  static hd_mutex released;
  static hd_condition condition;
  for (int round = 0; round < 2; ++round) {
    run({.workers = 2, .shutdown_grace_us = 1}, [] {
      CHECK(hd_mutex_owner(&held) == 0);
      hd_condition_signal(&condition);
      const hd_entry deaf = [](void* unused) {
        hd_mutex_lock(&held, HD_FOREVER);
        hd_mutex_lock(&released, HD_FOREVER);
        hd_condition_wait(&condition, &released, HD_FOREVER);
        return unused;
      };
      hd_interrupt_mask(HD_INTERRUPT_ALL);
      for (int i = 0; i < 2; ++i) hd_spawn(nullptr, deaf, nullptr, nullptr);
      CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
    });
  }
}

TEST_CASE("a thousand starts and stops leak no memory, descriptor or thread", "[host][many]") {
  const auto rounds = [](int count) {
    for (int i = 0; i < count; ++i) {
      run({.workers = 2}, [] {
        int ends[2];
        hd_fd reader = 0;
        if (pipe(ends) != 0 || hd_fd_adopt(ends[0], 0, &reader) != HD_OK) std::abort();
        hd_channel never_destroyed{};
        hd_channel_send(&never_destroyed, hd_alloc(&array_type, 100'000), HD_FOREVER);
        hd_fiber_resume(
            hd_fiber_create(nullptr, [](void*) { return word(hd_fiber_yield(nullptr, nullptr)); }),
            nullptr, nullptr);
        hd_detach(spawn([] { hd_sleep_until(HD_FOREVER); }));
        hd_fd_wait(reader, HD_READABLE, hd_after(1000));
        hd_gc_collect(HD_COLLECT_MAJOR);
        hd_fd_close(reader);
        close(ends[1]);
      });
    }
  };
  rounds(100);
  const size_t mapped = mapped_bytes();
  const ptrdiff_t descriptors = entries_in("/proc/self/fd");
  const ptrdiff_t threads = entries_in("/proc/self/task");
  rounds(1000);
  CHECK(entries_in("/proc/self/fd") == descriptors);
  // The kernel lists a joined thread for a moment longer, and allocators map memory in big steps.
  CHECK(entries_in("/proc/self/task") <= threads + 4);
  CHECK(mapped_bytes() <= mapped + 200 * kMiB);
}
