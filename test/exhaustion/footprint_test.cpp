// What the process holds and uses, as the OS counts it.
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "support/death.h"
#include "support/footprint.h"
#include "support/objects.h"

using namespace heddle::test;

namespace {

long context_switches() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

// Idles until `condition` holds. False if it has not within a minute.
bool eventually(const std::function<bool()>& condition) {
  for (const hd_time end = hd_after(60'000 * kMillisecond); hd_now() < end;) {
    hd_sleep_until(hd_after(100 * kMillisecond));
    if (condition()) return true;
  }
  return false;
}

[[gnu::noinline]] void touch_stack(size_t bytes) {
  volatile char frame[2'000] = {};
  if (bytes > sizeof frame) touch_stack(bytes - sizeof frame);
  frame[0] = frame[1];
}

// As the last crowd or heap was at its largest. Memory may go back at any time after that.
size_t resident_at_peak = 0;

void park_crowd(size_t count, size_t stack_use, size_t stack_size = 0) {
  Gate gate;
  const Body wait = [&] {
    if (stack_use != 0) touch_stack(stack_use);
    gate.wait();
  };
  std::vector<hd_thread> threads(count);
  for (hd_thread& thread : threads) thread = spawn(wait, {.stack_size = stack_size});
  for (const hd_thread thread : threads) {
    until([thread] { return hd_thread_get_state(thread) != HD_THREAD_RUNNABLE; });
  }
  resident_at_peak = resident_bytes();
  gate.open();
  std::ranges::for_each(threads, join);
}

// Holds objects of `size` bytes until there are `total` bytes or no more. Returns the bytes.
size_t fill_heap(size_t size, size_t total, size_t touched) {
  Node* list = nullptr;
  size_t bytes = 0;
  for (; bytes < total; bytes += size) {
    auto* node = static_cast<Node*>(hd_alloc(&node_type, size));
    if (node == nullptr) break;
    std::memset(node, 0, touched);
    *node = {list, nullptr, 0};
    list = node;
  }
  resident_at_peak = resident_bytes();
  // So that one stale word cannot keep it all.
  while (list != nullptr) list = std::exchange(list->left, nullptr);
  return bytes;
}

}  // namespace

TEST_CASE("memory goes back to the OS when the program idles after a peak", "[footprint]") {
  const auto [name, peak] = GENERATE(table<const char*, Body>({
      {"small objects", [] { fill_heap(256, 200 * kMiB, 256); }},
      {"large objects", [] { fill_heap(100'000, 200 * kMiB, 100'000); }},
      {"deep stacks", [] { park_crowd(24, 4 * kMiB, 8 * kMiB); }},
      {"threads", [] { park_crowd(60'000, 0); }},
  }));
  CAPTURE(name);
  run({.workers = 2}, [&peak = peak] {
    const size_t before = resident_bytes();
    elsewhere(peak);
    CHECK(resident_at_peak > before + 24 * kMiB);
    CHECK(eventually([&] { return resident_bytes() < before + 16 * kMiB; }));
  });
}

TEST_CASE("a lone thread's peak goes back too, although it needed no monitor", "[footprint]") {
  run({.workers = 1, .gc_sweepers = HD_NO_SWEEPERS}, [] {
    const size_t before = resident_bytes();
    fill_heap(256, 100 * kMiB, 256);
    CHECK(eventually([&] { return resident_bytes() < before + 16 * kMiB; }));
  });
}

TEST_CASE("a handle stays stale after its record has gone back to the OS", "[footprint]") {
  run({.workers = 2, .gc_verify = 1}, [] {
    Gate gate;
    const auto old_threads = spawn_many(10'000, [&] { gate.wait(); });
    std::ranges::for_each(old_threads, until_waiting);
    gate.open();
    std::ranges::for_each(old_threads, join);
    // The runtime tidies up only after growth, and the stacks may have gone back already.
    const std::string ballast(64 * kMiB, 'x');
    CHECK(eventually([] { return collections() != 0; }));
    hd_keep_alive(ballast.data());
    const auto is_stale = [](hd_thread thread) { return hd_unpark(thread) == HD_STALE; };
    CHECK(std::ranges::all_of(old_threads, is_stale));

    const auto new_threads = spawn_many(10'000, [] { make_list(10); });
    CHECK(std::ranges::all_of(old_threads, is_stale));
    hd_gc_collect(HD_COLLECT_MINOR);
    std::ranges::for_each(new_threads, join);
  });
}

TEST_CASE("an idle program wakes no thread, whatever it has used", "[footprint]") {
  run({.workers = 4}, [] {
    int ends[2];
    hd_fd reader = 0;
    CHECK((pipe(ends) == 0 && hd_fd_adopt(ends[0], 0, &reader) == HD_OK));
    const hd_thread listener = spawn([&] { hd_fd_wait(reader, HD_READABLE, HD_FOREVER); });
    const hd_entry block = [](void* file) -> void* {
      char byte = 0;
      return word(read(*static_cast<int*>(file), &byte, 1));
    };
    int other_ends[2];
    CHECK(pipe(other_ends) == 0);
    const hd_thread blocked =
        spawn([&] { hd_foreign_call(block, other_ends, HD_FOREIGN_INTERRUPTIBLE); });
    hd_alarm alarm{};
    hd_alarm_set(&alarm, nullptr, hd_after(kHour), 0, [](void*, uint64_t) {}, nullptr);
    park_crowd(200, 0);
    elsewhere([] { fill_heap(256, 40 * kMiB, 0); });

    // The host's thread watches from inside a foreign call, so that its sleeps wake nobody else.
    const hd_entry watch = [](void*) -> void* {
      for (int second = 0; second < 60; ++second) {
        const long before = context_switches();
        sleep(1);
        if (context_switches() == before + 1) return word(1);
      }
      return nullptr;
    };
    CHECK(hd_foreign_call(watch, nullptr, HD_FOREIGN_BLOCKS) != nullptr);
    for (const int end : {ends[1], other_ends[1]}) close(end);
    join(listener);
    join(blocked);
    hd_fd_close(reader);
    close(other_ends[0]);
  });
}

TEST_CASE("with address space used up, calls fail and the program goes on", "[footprint]") {
  const bool by_stacks = GENERATE(false, true);
  CHECK(last_words([=] {
          const rlimit limit{4'000'000 * rlim_t{1'024}, 4'000'000 * rlim_t{1'024}};
          setrlimit(RLIMIT_AS, &limit);
          // Large objects are touched, so that case leaves them less.
          const size_t taken = (by_stacks ? 1'000 : 3'000) * kMiB - mapped_bytes();
          hd_keep_alive(mmap(nullptr, taken, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
          run({.workers = 4}, [=] {
            std::vector<hd_handle*> fibers;
            const hd_fiber_options options{.size = sizeof options, .stack_size = 4 * kMiB};
            while (hd_fiber* fiber = by_stacks ? hd_fiber_create(&options, nullptr) : nullptr) {
              fibers.push_back(hd_handle_create(fiber));
            }
            const size_t got =
                by_stacks ? fibers.size() * options.stack_size : fill_heap(kMiB, SIZE_MAX, 0);
            void* hosts_own = std::malloc(32 * kMiB);
            hd_keep_alive(hosts_own);
            std::ranges::for_each(fibers, hd_handle_free);
            hd_gc_collect(HD_COLLECT_MAJOR);
            hd_gc_collect(HD_COLLECT_MINOR);  // Finishes the sweep.
            park_crowd(100, 0, by_stacks ? options.stack_size : 0);
            if (got < (by_stacks ? 2'000 : 150) * kMiB || hosts_own == nullptr ||
                !is_list(make_list(100'000), 100'000)) {
              std::fprintf(stderr, "got %zu MB\n", got / kMiB);
              std::abort();
            }
            std::free(hosts_own);
          });
        }) == "survived");
}
