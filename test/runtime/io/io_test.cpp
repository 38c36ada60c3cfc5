#include <fcntl.h>
#include <netinet/in.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <string>
#include <vector>

#include "support/green.h"

using namespace heddle::test;

namespace {

hd_options any_setup() {
  const uint64_t poller = GENERATE(uint64_t{HD_POLLER_EPOLL}, uint64_t{HD_POLLER_POLL});
  return {.workers = any_worker_count(), .poller = poller};
}

struct Pipe {
  int numbers[2] = {-1, -1};
  hd_fd reader = 0;
  hd_fd writer = 0;

  explicit Pipe(uint32_t flags = 0) {
    if (pipe2(numbers, O_CLOEXEC) != 0 || hd_fd_adopt(numbers[0], flags, &reader) != HD_OK ||
        hd_fd_adopt(numbers[1], flags, &writer) != HD_OK) {
      std::abort();
    }
  }
  Pipe(const Pipe&) = delete;
  ~Pipe() {
    hd_fd_close(reader);
    hd_fd_close(writer);
  }
};

hd_status put(hd_fd fd, const std::string& text) {
  return hd_fd_write(fd, text.data(), text.size(), HD_FOREVER, nullptr);
}

// What one read gives, or else the name of its status.
std::string get(hd_fd fd, size_t size = 4096, hd_time deadline = HD_FOREVER) {
  std::string text(size, '\0');
  const hd_status status = hd_fd_read(fd, text.data(), size, deadline, &size);
  return status == HD_OK ? text.substr(0, size) : hd_status_text(status);
}

std::string get_all(hd_fd fd) {
  std::string text;
  for (std::string part; !(part = get(fd)).empty();) text += part;
  return text;
}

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

int exit_status_of(int pid) {
  int status = 0;
  return hd_child_wait(pid, 0, HD_FOREVER, &pid, &status) == HD_OK && WIFEXITED(status)
             ? WEXITSTATUS(status)
             : -1;
}

}  // namespace

TEST_CASE("a write larger than the pipe parks the thread and not the worker", "[io]") {
  const uint32_t flags = GENERATE(0U, uint32_t{HD_FD_SHARED});
  run(any_setup(), [=] {
    const Pipe pipe(flags);
    CHECK(((fcntl(pipe.numbers[0], F_GETFL) & O_NONBLOCK) == 0) == (flags == HD_FD_SHARED));
    CHECK(get(pipe.reader, 1, HD_NO_WAIT) == "timed out");
    CHECK(get(pipe.reader, 1, hd_after(100'000)) == "timed out");
    const std::string text(300'000, 'x');
    const hd_thread writer = spawn([&] {
      put(pipe.writer, text);
      hd_fd_close(pipe.writer);
    });
    CHECK(get_all(pipe.reader) == text);
    join(writer);
    CHECK(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK);
  });
}

TEST_CASE("every waiter on a descriptor is served, or woken by an interrupt or a close", "[io]") {
  run(any_setup(), [] {
    const Pipe pipe;
    hd_channel results{};
    const auto readers =
        spawn_many(6, [&] { hd_channel_send(&results, word(get(pipe.reader, 1)[0]), HD_FOREVER); });
    const auto next_result = [&] {
      void* letter = nullptr;
      hd_channel_receive(&results, &letter, HD_FOREVER);
      return static_cast<char>(number(letter));
    };
    std::ranges::for_each(readers, until_waiting);
    hd_interrupt(readers[0], kPoke);
    CHECK(next_result() == 'i');
    put(pipe.writer, "xxx");
    for (int i = 0; i < 3; ++i) CHECK(next_result() == 'x');

    // The number is reused at once, and has something to read.
    hd_fd_close(pipe.reader);
    const Pipe successor;
    put(successor.writer, "y");
    for (int i = 0; i < 2; ++i) CHECK(next_result() == 'c');
    CHECK(get(pipe.reader) == "closed");
    CHECK(hd_fd_close(pipe.reader) == HD_CLOSED);
    CHECK(get(successor.reader) == "y");
    std::ranges::for_each(readers, join);
    hd_channel_destroy(&results);
  });
}

TEST_CASE("a borrowed descriptor that is adopted again while in use still gets its events",
          "[io]") {
  run(any_setup(), [] {
    const Pipe pipe(HD_FD_BORROWED);
    CHECK(get(pipe.reader, 1, hd_after(1000)) == "timed out");
    int number = 0;
    hd_fd again = 0;
    hd_fd_pin(pipe.reader, &number);
    hd_fd_close(pipe.reader);
    CHECK(hd_fd_adopt(number, 0, &again) == HD_OK);
    hd_fd_unpin(pipe.reader);

    std::string heard;
    const hd_thread listener = spawn([&] { heard = get(again); });
    until_waiting(listener);
    put(pipe.writer, "again");
    join(listener);
    CHECK(heard == "again");
    hd_fd_close(again);
    hd_fd_close(pipe.writer);
    close(pipe.numbers[1]);
  });
}

TEST_CASE("select reports what is ready: data, room, a hang-up, a file", "[io]") {
  run(any_setup(), [] {
    const Pipe quiet;
    const Pipe busy;
    hd_fd_interest set[] = {{quiet.reader, HD_READABLE}, {busy.reader, HD_READABLE}};
    CHECK(hd_fd_select(set, 2, hd_after(100'000)) == HD_TIMED_OUT);
    const hd_thread main = hd_self();
    const hd_thread writer = spawn([&] {
      until_waiting(main);
      put(busy.writer, "!");
    });
    CHECK(hd_fd_select(set, 2, HD_FOREVER) == HD_OK);
    CHECK(set[0].ready == 0);
    CHECK(set[1].ready == HD_READABLE);
    join(writer);
    CHECK(hd_fd_wait(quiet.writer, HD_WRITABLE, HD_FOREVER) == HD_OK);
    hd_fd_close(quiet.writer);
    CHECK(hd_fd_wait(quiet.reader, HD_READABLE, HD_FOREVER) == HD_OK);

    for (const char* path : {"/dev/null", "/bin/sh"}) {
      hd_fd file = 0;
      CHECK(hd_fd_adopt(open(path, O_RDONLY | O_CLOEXEC), 0, &file) == HD_OK);
      CHECK(hd_fd_wait(file, HD_READABLE, HD_FOREVER) == HD_OK);
      CHECK(get(file, 1).size() <= 1);
      hd_fd_close(file);
    }
  });
}

TEST_CASE("input gets through while every worker spins", "[io]") {
  hd_options options = any_setup();
  options.slice_us = kNoPreemption;
  run(options, [] {
    const Pipe pipe;
    std::atomic<bool> done = false;
    const hd_thread main = hd_self();
    const auto spinners = spawn_many(hd_worker_count(), [&] {
      until([&] { return done || hd_thread_get_state(main) == HD_THREAD_WAITING; });
      put(pipe.writer, "!");
      while (!done) hd_poll(nullptr);
    });
    CHECK(get(pipe.reader, 1) == "!");
    done = true;
    std::ranges::for_each(spinners, join);
  });
}

TEST_CASE("sockets connect, accept and report a refusal", "[io]") {
  run(any_setup(), [] {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t length = sizeof address;
    const auto open_socket = [](hd_fd& fd) {
      const int number = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
      hd_fd_adopt(number, 0, &fd);
      return number;
    };
    hd_fd listener = 0;
    hd_fd client = 0;
    const int number = open_socket(listener);
    CHECK((bind(number, generic, length) == 0 && getsockname(number, generic, &length) == 0));
    open_socket(client);
    CHECK(hd_fd_connect(client, generic, length, HD_FOREVER) == HD_SYSTEM_ERROR);
    hd_fd_close(client);

    listen(number, 8);
    const hd_thread server = spawn([&] {
      hd_fd connection = 0;
      hd_fd_accept(listener, HD_FOREVER, &connection);
      put(connection, "re: " + get(connection));
      hd_fd_close(connection);
    });
    until_waiting(server);
    open_socket(client);
    CHECK(hd_fd_connect(client, generic, length, HD_FOREVER) == HD_OK);
    put(client, "hello");
    CHECK(get_all(client) == "re: hello");
    join(server);
    hd_fd_close(client);
    hd_fd_close(listener);
  });
}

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
    CHECK(exit_status_of(any_child ? -1 : pid) == 3);
    CHECK(get_all(output.reader) == "hello!\n");
  });
}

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
      CHECK(exit_status_of(pid) == 7);
    }
    done = true;
    put(pipe.writer, "parent");
    for (const hd_thread thread : {listener, queued, busy}) join(thread);
    CHECK(heard == "parent");
  });
}
