// Child processes: spawned and forked.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <string>
#include <vector>

#include "support/pipe.h"

using namespace heddle::test;

namespace {

int spawn_shell(const char* script, std::vector<hd_redirection> redirections = {}) {
  const char* arguments[] = {"sh", "-c", script, nullptr};
  const hd_child_options options{.size = sizeof options,
                                 .program = "sh",
                                 .arguments = const_cast<char* const*>(arguments),
                                 .redirections = redirections.data(),
                                 .redirection_count = redirections.size()};
  int pid = 0;
  return hd_child_spawn(&options, &pid) == HD_OK ? pid : -1;
}

int await_exit_status(int pid) {
  int status = 0;
  return hd_child_wait(pid, 0, HD_FOREVER, &pid, &status) == HD_OK && WIFEXITED(status)
             ? WEXITSTATUS(status)
             : -1;
}

}  // namespace

TEST_CASE("a child runs with its redirections, and is awaited", "[io]") {
  const bool any_child = GENERATE(false, true);
  run(any_setup(), [=] {
    const Pipe input;
    const Pipe output;
    hd_fd_share(input.reader);
    hd_fd_share(output.writer);
    const int pid = spawn_shell("read word; echo \"$word!\"; exit 3",
                                {{0, input.numbers[0]}, {1, output.numbers[1]}});
    hd_fd_close(output.writer);
    int ended = 0;
    CHECK(hd_child_wait(pid, 0, HD_NO_WAIT, &ended, nullptr) == HD_TIMED_OUT);

    hd_status interrupted = HD_OK;
    const hd_thread waiter = spawn(
        [&] { interrupted = hd_child_wait(any_child ? -1 : pid, 0, HD_FOREVER, &ended, nullptr); });
    until([&] { return hd_thread_get_state(waiter) != HD_THREAD_RUNNABLE; });
    hd_interrupt(waiter, kPoke);
    join(waiter);
    CHECK(interrupted == HD_INTERRUPTED);

    put(input.writer, "hello\n");
    CHECK(await_exit_status(any_child ? -1 : pid) == 3);
    CHECK(get_all(output.reader) == "hello!\n");
  });
}

TEST_CASE("a forked child has one thread, free locks and a runtime of its own", "[io][fork]") {
  run(any_setup(), [] {
    static hd_type bytes{};
    const Pipe pipe;
    hd_mutex mutex{};
    std::string heard;
    std::atomic<bool> done = false;
    const hd_thread listener = spawn([&] {
      hd_mutex_lock(&mutex, HD_FOREVER);
      heard = get(pipe.reader);
    });
    until_waiting(listener);
    const hd_thread queued = spawn([&] { hd_mutex_lock(&mutex, HD_FOREVER); });
    const hd_thread busy = spawn([&] {
      while (!done) hd_alloc(&bytes, 64);
    });

    for (int round = 0; round < 3; ++round) {
      int pid = -1;
      CHECK(hd_fork(&pid) == HD_OK);
      if (pid == 0) {
        const Pipe own;
        spawn([&] {
          hd_sleep_until(hd_after(100'000));
          hd_gc_collect(HD_COLLECT_MAJOR);
          put(own.writer, "child");
        });
        const bool healthy =
            get(own.reader) == "child" && hd_thread_get_state(listener) == HD_THREAD_ENDED &&
            hd_mutex_lock(&mutex, HD_NO_WAIT) == HD_OK && hd_sleep_until(HD_FOREVER) == HD_DEADLOCK;
        _exit(healthy ? 7 : 1);
      }
      CHECK(await_exit_status(pid) == 7);
    }
    done = true;
    put(pipe.writer, "parent");
    for (const hd_thread thread : {listener, queued, busy}) join(thread);
    CHECK(heard == "parent");
  });
}
