#include "faults.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>

#include "support/death.h"
#include "support/objects.h"

using namespace heddle::test;

namespace {

// A run that has not ended by then has hung.
constexpr unsigned kWatchdogSeconds = 60;

// A step may fail for want of a resource. If it succeeds, its results must be right.
bool succeeded(hd_status status) {
  expect(status == HD_OK || status == HD_NO_MEMORY || status == HD_SYSTEM_ERROR,
         hd_status_text(status));
  return status == HD_OK;
}

void* echo(void* argument) { return argument; }

// Runs `entry` on a thread of its own meanwhile.
class Beside {
 public:
  Beside(hd_entry entry, void* argument, uint32_t flags = 0) {
    const hd_thread_options options{.size = sizeof options, .flags = flags};
    started_ = succeeded(hd_spawn(&options, entry, argument, &thread_));
  }
  Beside(const Beside&) = delete;
  ~Beside() {
    if (started_) succeeded(hd_join(thread_, HD_FOREVER, nullptr));
  }

 private:
  hd_thread thread_ = 0;
  bool started_;
};

void* use_heap(void* /*unused*/) {
  Node* list = nullptr;
  size_t length = 0;
  for (int i = 0; i < 3'000; ++i) {
    auto* node = static_cast<Node*>(hd_alloc(&node_type, i % 1'000 == 0 ? 100'000 : 600));
    if (node == nullptr) break;
    *node = {list, nullptr, ++length};
    list = node;
  }
  if (list != nullptr) {
    hd_handle_free(hd_handle_create(hd_weak_create(list, nullptr)));
    succeeded(hd_finalizer_add(list, [](void*) {}, nullptr));
  }
  hd_gc_collect(HD_COLLECT_MAJOR);
  expect(is_list(list, length), "a list has changed");
  return nullptr;
}

void use_threads() {
  const Beside plain(use_heap, nullptr);
  const Beside bound(echo, nullptr, HD_THREAD_BOUND);
  succeeded(hd_thread_set_name(hd_self(), "main"));
  hd_foreign_call(echo, nullptr, HD_FOREIGN_BLOCKS);
  hd_sleep_until(hd_after(100'000));
  if (hd_fiber* fiber = hd_fiber_create(nullptr, echo)) {
    void* result = nullptr;
    expect(succeeded(hd_fiber_resume(fiber, word(7), &result)) && result == word(7), "a fiber");
  }
  std::free(hd_thread_report());
}

void use_primitives() {
  hd_channel channel{};
  const std::vector<hd_select_case> cases(20, {&channel, HD_SELECT_SEND, word(7)});
  size_t chosen = 0;
  if (succeeded(hd_select(cases.data(), cases.size(), HD_FOREVER, &chosen, nullptr))) {
    void* value = nullptr;
    expect(hd_channel_receive(&channel, &value, HD_NO_WAIT) == HD_OK && value == word(7), "select");
  }
  hd_channel_destroy(&channel);
  hd_alarm alarm{};
  succeeded(hd_alarm_set(&alarm, nullptr, hd_after(10'000), 0, [](void*, uint64_t) {}, nullptr));
  succeeded(hd_alarm_wait(&alarm, HD_FOREVER));
}

void use_descriptors() {
  const int listening = socket(AF_UNIX, SOCK_STREAM, 0);
  sockaddr_un name{AF_UNIX};
  auto* address = reinterpret_cast<sockaddr*>(&name);
  socklen_t length = sizeof name;
  expect(bind(listening, address, sizeof name.sun_family) == 0 && listen(listening, 1) == 0 &&
             getsockname(listening, address, &length) == 0,
         "a listener");
  int client = socket(AF_UNIX, SOCK_STREAM, 0);
  expect(connect(client, address, length) == 0, "a client");
  hd_fd listener = 0;
  hd_fd server = 0;
  if (!succeeded(hd_fd_adopt(listening, 0, &listener)) ||
      !succeeded(hd_fd_accept(listener, HD_FOREVER, &server))) {
    return;
  }
  char byte = 0;
  size_t count = 0;
  const hd_status early = hd_fd_read(server, &byte, 1, hd_after(100'000), &count);
  expect(early == HD_TIMED_OUT || !succeeded(early), "an early read");
  expect(write(client, "x", 1) == 1, "a write");
  if (succeeded(hd_fd_read(server, &byte, 1, HD_FOREVER, &count))) expect(byte == 'x', "a read");
  succeeded(hd_fd_close(server));
}

void use_children() {
  char program[] = "true";
  char* const arguments[] = {program, nullptr};
  const hd_redirection redirection{STDOUT_FILENO, STDERR_FILENO};
  const hd_child_options options{sizeof options, program,      arguments, nullptr,
                                 nullptr,        &redirection, 1};
  const auto reap = [](int pid) {
    int status = 0;
    if (succeeded(hd_child_wait(pid, 0, HD_FOREVER, &pid, &status))) expect(status == 0, "a child");
  };
  int pid = 0;
  if (succeeded(hd_child_spawn(&options, &pid))) reap(pid);
  if (!succeeded(hd_fork(&pid))) return;
  if (pid == 0) _exit(0);
  reap(pid);
}

void* use_everything(void* /*unused*/) {
  use_threads();
  use_heap(nullptr);
  use_primitives();
  use_descriptors();
  use_children();
  return nullptr;
}

// Ends with "done" and the number of faults on its standard error.
void run_scenario(uint64_t poller) {
  alarm(kWatchdogSeconds);
  const hd_options options{.size = sizeof options,
                           .flags = HD_IGNORE_ENVIRONMENT,
                           .workers = 3,
                           .gc_markers = 2,
                           .poller = poller};
  if (!succeeded(hd_run(&options, use_everything, nullptr, nullptr))) {
    expect(std::strlen(hd_start_error()) != 0, "a failed start has no explanation");
  }
  std::fprintf(stderr, "done after %lu faults\n", faults_injected());
  _exit(1);
}

}  // namespace

TEST_CASE("each request that fails gives a status or a clear message", "[faults]") {
  const auto [resource, poller] = GENERATE(std::pair(Resource::kMapping, HD_POLLER_EPOLL),
                                           std::pair(Resource::kAllocation, HD_POLLER_EPOLL),
                                           std::pair(Resource::kThread, HD_POLLER_EPOLL),
                                           std::pair(Resource::kDescriptor, HD_POLLER_EPOLL),
                                           std::pair(Resource::kDescriptor, HD_POLLER_POLL));
  const bool for_good = GENERATE(false, true);
  for (uint64_t call = 0;; ++call) {
    const std::string text = last_words([&, resource = resource, poller = poller] {
      inject_faults(resource, call, for_good ? UINT64_MAX : call + 1);
      run_scenario(poller);
    });
    CAPTURE(resource, poller, for_good, call, text);
    // Only the runtime's own lists, such as a collection's, cannot do without.
    const bool explained =
        (resource == Resource::kAllocation && contains(text, "fatal error: out of memory")) ||
        (resource == Resource::kThread && contains(text, "fatal error: the OS refuses"));
    CHECK((contains(text, "done after") || explained));
    if (contains(text, "done after 0 faults")) {
      CHECK(call > 3);
      break;
    }
    REQUIRE(call < 2'000);
  }
}

TEST_CASE("a program goes on with the workers that it can get threads for", "[faults]") {
  const std::string text = last_words([] {
    alarm(kWatchdogSeconds);
    run({.workers = 8, .slice_us = 200}, [] {
      join(spawn([] {}));  // Starts the monitor.
      inject_faults(Resource::kThread, 0);
      std::atomic<int> finished = 0;
      const auto threads = spawn_many(100, [&] {
        hd_sleep_until(hd_after(200'000));
        hd_foreign_call(echo, nullptr, HD_FOREIGN_BLOCKS);
        ++finished;
      });
      std::ranges::for_each(threads, join);
      expect(finished == 100 && faults_injected() != 0, "threads were lost");
      expect(hd_sleep_until(HD_FOREVER) == HD_DEADLOCK, "a deadlock goes unnoticed");

      inject_faults(Resource::kThread, 0, 0);
      const hd_thread pinned = spawn([] {}, {.flags = HD_THREAD_PINNED, .worker = 7});
      join(pinned);
    });
    std::fputs("done\n", stderr);
    _exit(1);
  });
  CHECK(text ==
        "heddle: warning: the OS refuses to start a thread for a worker; going on with "
        "fewer\ndone\n");
}

TEST_CASE("a program that can get no worker at all ends with a message", "[faults]") {
  const std::string text = last_words([] {
    alarm(kWatchdogSeconds);
    inject_faults(Resource::kThread, 2);  // After the key and the monitor.
    hd_start(nullptr);
    join(spawn([] {}));
  });
  CAPTURE(text);
  CHECK(contains(text, "no other can run the threads that are ready"));
}
