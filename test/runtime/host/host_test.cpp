// Living inside a host: its threads, its signal handlers, and its say over starting and stopping.
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "support/death.h"
#include "support/green.h"

using namespace heddle::test;

namespace {

hd_type bytes{};
hd_type words{.layout = HD_LAYOUT_ARRAY, .element_map = 1, .element_words = 1};

void start(hd_options options = {}) {
  options.size = sizeof options;
  options.flags |= HD_IGNORE_ENVIRONMENT;
  REQUIRE(hd_start(&options) == HD_OK);
}

void* call_body(void* body) {
  (*static_cast<Body*>(body))();
  return nullptr;
}

hd_status enter(Body body) { return hd_enter(nullptr, call_body, &body, nullptr); }
void foreign(Body body, uint32_t flags = 0) { hd_foreign_call(call_body, &body, flags); }

// Blocks an OS thread, behind the runtime's back.
class Semaphore {
 public:
  Semaphore() { sem_init(&semaphore_, 0, 0); }
  void post() { sem_post(&semaphore_); }
  void wait() { sem_wait(&semaphore_); }

 private:
  sem_t semaphore_;
};

ptrdiff_t entries_in(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

size_t mapped_pages() {
  size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages;
}

}  // namespace

TEST_CASE("host threads enter at once, stay on their OS thread and get results", "[host][os]") {
  start({.flags = HD_NO_DEADLOCK_CHECK, .workers = any_worker_count(), .gc_stress = 100});
  std::atomic<int> right = 0;
  const auto visit = [&] {
    for (uintptr_t round = 0; round < 20; ++round) {
      const hd_entry entry = [](void* argument) -> void* {
        const pid_t before = gettid();
        auto* box = static_cast<uintptr_t*>(hd_alloc(&bytes, sizeof(uintptr_t)));
        join(spawn([&] { *box = number(argument) * 2; }));
        hd_sleep_until(hd_after(1000));
        return word(gettid() == before ? *box : 1);
      };
      void* result = nullptr;
      if (hd_enter(nullptr, entry, word(round), &result) == HD_OK && number(result) == round * 2) {
        ++right;
      }
    }
  };
  std::thread hosts[] = {std::thread(visit), std::thread(visit), std::thread(visit)};
  for (std::thread& host : hosts) host.join();
  CHECK(right == 60);
  CHECK(enter([] { hd_interrupt(hd_self(), kPoke); }) == HD_INTERRUPTED);
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
  CHECK(enter([] {}) == HD_CLOSED);
}

TEST_CASE("a runtime that needs no OS thread starts none", "[host][os]") {
  const ptrdiff_t before = entries_in("/proc/self/task");
  ptrdiff_t during = 0;
  start({.workers = 4});
  CHECK(enter([&] { during = entries_in("/proc/self/task"); }) == HD_OK);
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
  CHECK(during <= before);
}

TEST_CASE("calls nest, and a deadlock reaches the innermost thread", "[host]") {
  run({.workers = any_worker_count(), .gc_verify = 1}, [] {
    hd_status innermost = HD_OK;
    int intact = 0;
    std::function<void(int)> descend = [&](int depth) {
      auto* box = static_cast<int*>(hd_alloc(&bytes, sizeof(int)));
      *box = depth;
      if (depth == 0) {
        hd_gc_collect(HD_COLLECT_MAJOR);
        innermost = hd_sleep_until(HD_FOREVER);
      } else {
        foreign([&] { enter([&] { descend(depth - 1); }); });
      }
      if (*box == depth) ++intact;
    };
    descend(3);
    CHECK(intact == 4);
    CHECK(innermost == HD_DEADLOCK);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
}

TEST_CASE("a host thread wakes, sends and blocks without entering", "[host]") {
  const bool in_heap = GENERATE(false, true);
  run({.workers = any_worker_count(), .gc_stress = 20}, [=] {
    constexpr uintptr_t kRounds = 200;
    hd_channel outside[2] = {};
    auto* channels = in_heap ? static_cast<hd_channel*>(hd_alloc(&words, sizeof outside)) : outside;
    hd_mutex mutex{};
    hd_condition condition{};
    bool finished = false;
    hd_status timed_wait = HD_OK;
    const hd_thread main = hd_self();

    hd_wake_token_acquire();
    std::thread host([&] {
      timed_wait = hd_park(hd_after(100'000), nullptr, nullptr);
      hd_unpark(main);
      for (void* value = nullptr; hd_channel_receive(&channels[0], &value, HD_FOREVER) == HD_OK;) {
        hd_channel_send(&channels[1], word(number(value) + 1), HD_FOREVER);
      }
      hd_mutex_lock(&mutex, HD_FOREVER);
      while (!finished) hd_condition_wait(&condition, &mutex, HD_FOREVER);
      hd_mutex_unlock(&mutex);
      join(spawn([&] { hd_interrupt(main, kPoke); }));
      hd_wake_token_release();
    });
    CHECK(hd_park(HD_FOREVER, nullptr, nullptr) == HD_OK);
    void* value = nullptr;
    for (uintptr_t i = 0; i < kRounds; ++i) {
      hd_channel_send(&channels[0], value, HD_FOREVER);
      hd_alloc(&bytes, 16);
      hd_channel_receive(&channels[1], &value, HD_FOREVER);
    }
    CHECK(number(value) == kRounds);
    hd_channel_close(&channels[0]);
    hd_mutex_lock(&mutex, HD_FOREVER);
    finished = true;
    hd_condition_signal(&condition);
    hd_mutex_unlock(&mutex);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_INTERRUPTED);
    hd_interrupt_take(kPoke);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
    foreign([&] { host.join(); });
    CHECK(timed_wait == HD_TIMED_OUT);
    hd_channel_destroy(&channels[0]);
    hd_channel_destroy(&channels[1]);
  });
}

TEST_CASE("the record of a host thread that has waited and exited serves a green one", "[host]") {
  start({.workers = 1});
  std::thread([] { hd_sleep_until(hd_after(1000)); }).join();
  CHECK(enter([] {}) == HD_OK);
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
}

TEST_CASE("a host thread that keeps knocking gets in only once the runtime is up", "[host]") {
  std::atomic<bool> done = false;
  std::thread guest([&] {
    while (!done) {
      if (enter([] { hd_alloc(&bytes, 16); }) == HD_CLOSED) std::this_thread::yield();
    }
  });
  int runs = 0;
  for (int round = 0; round < 50; ++round) {
    run({.workers = 1}, [&] { ++runs; });
  }
  done = true;
  guest.join();
  CHECK(runs == 50);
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

TEST_CASE("bound, pinned and unmigrated threads stay where they are", "[host][os]") {
  const uint64_t flags = GENERATE(uint64_t{0}, uint64_t{HD_NO_MIGRATION});
  run({.flags = flags, .workers = 3, .slice_us = 50}, [=] {
    std::atomic<int> moved = 0;
    const auto wander = [&](const std::function<long()>& place, long expected) {
      for (int i = 0; i < 100; ++i) {
        if (i % 4 == 0) hd_sleep_until(hd_after(2000));
        hd_yield();
        if (i % 25 == 0) foreign([] {}, HD_FOREIGN_BLOCKS);
        if (place() != expected) ++moved;
      }
    };
    std::vector<hd_thread> threads;
    for (uint32_t i = 0; i < 6; ++i) {
      threads.push_back(spawn([&] { wander(gettid, gettid()); }, {.flags = HD_THREAD_BOUND}));
      threads.push_back(spawn([&, i] { wander(hd_current_worker, i % 3); },
                              {.flags = HD_THREAD_PINNED, .worker = i}));
      if (flags != 0)
        threads.push_back(spawn([&] { wander(hd_current_worker, hd_current_worker()); }));
    }
    std::ranges::for_each(threads, join);
    CHECK(moved == 0);
  });
}

TEST_CASE("a blocked foreign call holds up no thread and no collection, and keeps errno",
          "[host]") {
  const uint32_t flags = GENERATE(0U, uint32_t{HD_FOREIGN_BLOCKS});
  run({.workers = any_worker_count(), .gc_verify = 1}, [=] {
    constexpr int kCallers = 10;
    Semaphore semaphore;
    std::atomic<int> right = 0;
    const auto callers = spawn_many(kCallers, [&] {
      auto* box = static_cast<int*>(hd_alloc(&bytes, sizeof(int)));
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

TEST_CASE("a fault that is not a stack overflow reaches the host's handler", "[host][death]") {
  const std::string message = last_words([] {
    std::signal(SIGSEGV, [](int) { _exit(write(STDERR_FILENO, "the host's", 10) > 0 ? 1 : 2); });
    void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    run({}, [=] { *static_cast<volatile char*>(page) = 1; });
  });
  CHECK(message == "the host's");
}

TEST_CASE("the number of workers changes while threads run", "[host]") {
  run({.workers = 2, .slice_us = 100}, [] {
    std::atomic<bool> done = false;
    const auto busy = spawn_many(12, [&] {
      for (int i = 0; !done; ++i) {
        hd_alloc(&bytes, 32);
        if (i % 500 == 0) hd_sleep_until(hd_after(10'000));
      }
    });
    for (const uint32_t count : {5U, 1U, 3U, 8U, 2U}) {
      CHECK(hd_set_worker_count(count) == HD_OK);
      CHECK(hd_worker_count() == count);
      uint32_t place = count;
      join(spawn([&] { place = hd_current_worker(); },
                 {.flags = HD_THREAD_PINNED, .worker = 2 * count - 1}));
      CHECK(place == count - 1);
    }
    CHECK(hd_set_worker_count(0) == HD_INVALID);
    done = true;
    std::ranges::for_each(busy, join);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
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

TEST_CASE("a thousand starts and stops leak no memory, descriptor or thread", "[host][many]") {
  const auto rounds = [](int count) {
    for (int i = 0; i < count; ++i) {
      run({.workers = 2}, [] {
        int ends[2];
        hd_fd reader = 0;
        if (pipe(ends) != 0 || hd_fd_adopt(ends[0], 0, &reader) != HD_OK) std::abort();
        hd_channel never_destroyed{};
        hd_channel_send(&never_destroyed, hd_alloc(&words, 100'000), HD_FOREVER);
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
  const size_t pages = mapped_pages();
  const ptrdiff_t descriptors = entries_in("/proc/self/fd");
  const ptrdiff_t threads = entries_in("/proc/self/task");
  rounds(1000);
  CHECK(entries_in("/proc/self/fd") == descriptors);
  // The kernel lists a joined thread for a moment longer, and allocators map memory in big steps.
  CHECK(entries_in("/proc/self/task") <= threads + 4);
  CHECK(mapped_pages() * getpagesize() <= pages * getpagesize() + (size_t{200} << 20));
}

TEST_CASE("a call from the wrong state is a clear fatal error", "[host][death]") {
  const auto inside = [](const Body& body) { return last_words([&] { run({}, body); }); };
  const auto says = [](const std::string& message, const char* part) {
    return message.find(part) != std::string::npos;
  };
  CHECK(says(inside([] { foreign([] { hd_alloc_inline(&bytes, 16); }); }), "needs a green thread"));
  CHECK(says(inside([] { foreign(hd_yield); }), "hd_yield needs a green thread"));
  CHECK(says(inside([] { enter([] {}); }), "call it inside hd_foreign_call"));
  CHECK(says(inside([] { hd_shutdown(HD_FOREVER, 0); }), "hd_shutdown was called from a green"));
  CHECK(says(inside([] {
               hd_preemption_disable();
               hd_sleep_until(HD_FOREVER);
             }),
             "with preemption disabled"));
  CHECK(says(last_words([] { hd_self(); }), "the runtime is not started"));

  const auto hook = [](const char* message) { std::fprintf(stderr, "hook: %s", message); };
  CHECK(last_words([&] {
          run({.on_fatal_error = hook}, hd_wake_token_release);
        }).starts_with("hook: hd_wake_token_release without a token"));
}

TEST_CASE("the environment overrides options, and a bad value is named", "[host]") {
  const auto with = [](const char* variable, const char* value, uint64_t flags = 0) {
    const hd_options options{.size = sizeof options, .flags = flags, .workers = 2};
    setenv(variable, value, 1);
    const hd_status status = hd_start(&options);
    unsetenv(variable);
    if (status != HD_OK) return std::string(hd_start_error());
    const uint32_t workers = hd_worker_count();
    hd_shutdown(HD_FOREVER, 0);
    return std::to_string(workers);
  };
  CHECK(with("HEDDLE_WORKERS", "3") == "3");
  CHECK(with("HEDDLE_WORKERS", "3", HD_IGNORE_ENVIRONMENT) == "2");
  CHECK(with("HEDDLE_WORKERS", "0") ==
        "HEDDLE_WORKERS=0: the number of workers must be a whole number from 1 to 256");
  for (const char* bad : {"-1", "2x", "1K", " 2", "99999999999999999999999"}) {
    CHECK(with("HEDDLE_WORKERS", bad).starts_with("HEDDLE_WORKERS="));
  }
  CHECK(with("HEDDLE_POLLER", "kqueue") ==
        "HEDDLE_POLLER=kqueue: the I/O back end must be epoll or poll");
  CHECK(with("HEDDLE_HEAP_MAX", "99999999999T").starts_with("HEDDLE_HEAP_MAX="));

  // A struct from an older release is shorter.
  const hd_options old{.size = offsetof(hd_options, slice_us), .workers = 1, .slice_us = 1};
  CHECK(hd_start(&old) == HD_OK);
  CHECK(hd_start(nullptr) == HD_INVALID);
  hd_shutdown(HD_FOREVER, 0);
}
