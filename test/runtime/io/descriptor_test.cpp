// Reading, writing and waiting on descriptors.
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <string>

#include "support/pipe.h"

using namespace heddle::test;

namespace {

// Whether the kernel has let go of the reading end.
bool is_broken(const Pipe& pipe) {
  pollfd entry{pipe.numbers[1], POLLOUT, 0};
  return poll(&entry, 1, 0) == 1 && (entry.revents & POLLERR) != 0;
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

TEST_CASE("a file that the poller was watching is closed when the close returns", "[io]") {
  run(any_setup(), [] {
    int still_open = 0;
    for (int round = 0; round < 200; ++round) {
      const Pipe pipe;
      const hd_thread reader = spawn([&] { get(pipe.reader); });
      until_waiting(reader);
      hd_sleep_until(hd_after(50'000));  // An idle worker sleeps in the poller.
      hd_fd_close(pipe.reader);
      still_open += is_broken(pipe) ? 0 : 1;
      join(reader);
    }
    CHECK(still_open == 0);
  });
}

TEST_CASE("a file that another thread keeps trying is closed when the close returns", "[io]") {
  const bool selects = GENERATE(false, true);
  run({.workers = 2}, [=] {
    int still_open = 0;
    for (int round = 0; round < 100; ++round) {
      const Pipe pipe;
      std::atomic<bool> has_tried = false;
      const hd_thread reader = spawn([&] {
        while (selects ? hd_fd_wait(pipe.reader, HD_READABLE, HD_NO_WAIT) == HD_TIMED_OUT
                       : get(pipe.reader, 1, HD_NO_WAIT) == "timed out") {
          has_tried = true;
          hd_poll(nullptr);
        }
      });
      while (!has_tried) hd_poll(nullptr);
      hd_fd_close(pipe.reader);
      still_open += is_broken(pipe) ? 0 : 1;
      join(reader);
    }
    CHECK(still_open == 0);
  });
}

TEST_CASE("a pinned file stays open until it is unpinned", "[io]") {
  run(any_setup(), [] {
    const Pipe pipe;
    int number = 0;
    CHECK(hd_fd_pin(pipe.reader, &number) == HD_OK);
    CHECK(hd_fd_close(pipe.reader) == HD_OK);
    CHECK(!is_broken(pipe));
    hd_fd_unpin(pipe.reader);
    CHECK(is_broken(pipe));
  });
}

TEST_CASE("a read that may not wait does not block when its descriptor becomes shared", "[io]") {
  run({.workers = 2}, [] {
    for (int round = 0; round < 200; ++round) {
      const Pipe pipe;
      std::atomic<bool> has_tried = false;
      std::atomic<bool> is_shared = false;
      std::string outcome;
      const hd_thread reader = spawn([&] {
        do {
          outcome = get(pipe.reader, 1, HD_NO_WAIT);
          has_tried = true;
          hd_poll(nullptr);
        } while (!is_shared);
      });
      while (!has_tried) hd_poll(nullptr);
      CHECK(hd_fd_share(pipe.reader) == HD_OK);
      is_shared = true;
      join(reader);
      CHECK(outcome == "timed out");
    }
  });
}

TEST_CASE("sharing a descriptor leaves its duplicate's readers parking, and the far end alone",
          "[io]") {
  run(any_setup(), [] {
    const Pipe pipe;
    hd_fd duplicate = 0;
    CHECK(hd_fd_adopt(fcntl(pipe.numbers[0], F_DUPFD_CLOEXEC, 0), 0, &duplicate) == HD_OK);
    CHECK(hd_fd_share(duplicate) == HD_OK);
    CHECK((fcntl(pipe.numbers[0], F_GETFL) & O_NONBLOCK) == 0);
    CHECK((fcntl(pipe.numbers[1], F_GETFL) & O_NONBLOCK) != 0);
    CHECK(get(pipe.reader, 1, HD_NO_WAIT) == "timed out");
    hd_fd_close(duplicate);
  });
}

TEST_CASE("a duplicate that is adopted while its original is being shared ends up shared", "[io]") {
  run({.workers = 2}, [] {
    for (int round = 0; round < 500; ++round) {
      const Pipe pipe;
      const int number = fcntl(pipe.numbers[0], F_DUPFD_CLOEXEC, 0);
      hd_fd duplicate = 0;
      std::atomic<bool> has_started = false;
      const hd_thread sharer = spawn([&] {
        has_started = true;
        hd_fd_share(pipe.reader);
      });
      while (!has_started) hd_poll(nullptr);
      CHECK(hd_fd_adopt(number, HD_FD_DUPLICATE, &duplicate) == HD_OK);
      join(sharer);
      CHECK((fcntl(number, F_GETFL) & O_NONBLOCK) == 0);
      CHECK(get(duplicate, 1, HD_NO_WAIT) == "timed out");
      hd_fd_close(duplicate);
    }
  });
}

TEST_CASE("a close does not wait for a read that blocks because the file was made blocking",
          "[io]") {
  run({.workers = 2}, [] {
    for (int round = 0; round < 20; ++round) {
      const Pipe pipe;
      fcntl(pipe.numbers[0], F_SETFL, 0);  // As another process might.
      std::atomic<bool> has_started = false;
      std::string outcome;
      const hd_thread reader = spawn([&] {
        has_started = true;
        outcome = get(pipe.reader);
      });
      while (!has_started) hd_poll(nullptr);
      CHECK(hd_fd_close(pipe.reader) == HD_OK);
      hd_fd_close(pipe.writer);
      join(reader);
      CHECK((outcome.empty() || outcome == "closed"));
      CHECK(fcntl(pipe.numbers[0], F_GETFD) == -1);
    }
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
