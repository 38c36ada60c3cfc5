// How the collector does its work: in parallel, beside the program, in increments, and checked.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "gc/events.h"
#include "gc/sweeper.h"
#include "objects.h"
#include "platform/sanitizers.h"

namespace heddle::test {
namespace {

int exit_status_of(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

// Whether `body`, run in another process, ends in a fatal error that contains `text`.
bool dies_with(const char* text, hd_options options, const Body& body) {
  static const char* expected;
  expected = text;
  const pid_t child = fork();
  if (child != 0) return exit_status_of(child) == 0;
  options.on_fatal_error = [](const char* message) {
    _exit(std::strstr(message, expected) != nullptr ? 0 : 1);
  };
  run(options, body);
  _exit(2);
}

// Objects of this type count how often they are traced.
std::atomic<size_t> traces;
constinit hd_type counted_type = {.layout = HD_LAYOUT_CALLBACK,
                                  .trace = [](hd_tracer* tracer, void* object, size_t /*size*/) {
                                    ++traces;
                                    hd_trace(tracer, static_cast<Node*>(object)->left);
                                  }};

Node** make_counted_objects(size_t count, size_t size) {
  Node** array = make_array(count);
  for (size_t i = 0; i < count; ++i) {
    store(array, array[i], static_cast<Node*>(hd_alloc(&counted_type, size)));
  }
  return array;
}

// Holds each marker, once it is well into the work, until `expected` of them are marking at once.
struct Rendezvous {
  static constexpr size_t kHeadStart = 20'000;

  void arrive() {
    if (expected == 0 || ++arrivals < kHeadStart) return;
    while (enlist() < expected) std::this_thread::yield();
  }

  size_t enlist() {
    const std::lock_guard guard(mutex);
    markers.insert(std::this_thread::get_id());
    return markers.size();
  }

  size_t expected = 0;
  std::atomic<size_t> arrivals = 0;
  std::mutex mutex;
  std::set<std::thread::id> markers;
};

TEST_CASE("two threads mark one array at the same time", "[gc]") {
  static Rendezvous* rendezvous;
  static hd_type meeting_type = {.layout = HD_LAYOUT_CALLBACK,
                                 .trace = [](hd_tracer*, void*, size_t) { rendezvous->arrive(); }};
  const bool beside_a_running_worker = GENERATE(false, true);
  Rendezvous meeting;
  rendezvous = &meeting;
  run({.workers = 2, .gc_markers = 2}, [&] {
    constexpr size_t kLength = 100'000;
    Node** array = make_array(kLength);
    for (size_t i = 0; i < kLength; ++i) {
      store(array, array[i], static_cast<Node*>(hd_alloc(&meeting_type, 16)));
    }
    std::atomic<bool> started = false;
    std::atomic<bool> done = !beside_a_running_worker;
    const hd_thread spinner = spawn([&] {
      for (started = true; !done;) hd_poll(nullptr);
    });
    while (!started) hd_poll(nullptr);
    meeting.expected = 2;
    hd_gc_collect(HD_COLLECT_MAJOR);
    done = true;
    join(spinner);
    hd_keep_alive(array);
  });
  CHECK(meeting.markers.size() == 2);
}

TEST_CASE("a list of a million nodes is marked without recursion", "[gc]") {
  const uint64_t markers = GENERATE(1, 4);
  run({.gc_markers = markers}, [] {
    const Node* list = make_list(1'000'000);
    hd_gc_collect(HD_COLLECT_MAJOR);
    make_list(100'000);
    CHECK(is_list(list, 1'000'000));
  });
}

TEST_CASE("the program allocates while a background thread is in the middle of a sweep", "[gc]") {
  static std::atomic<bool> sweeper_held;
  static std::atomic<bool> released;
  sweeper_held = released = false;
  run({.workers = 1, .gc_sweepers = 1}, [] {
    hd_gc_set_automatic(false);
    make_garbage(16 * kMiB);
    gc::observer = [](gc::Event event) {
      if (event != gc::Event::kBackgroundSweepStep) return;
      sweeper_held = true;
      released.wait(false);
    };
    hd_gc_collect(HD_COLLECT_MAJOR);
    until([] { return sweeper_held.load(); });

    const size_t unswept = gc::sweeper::unswept_blocks();
    const uint64_t committed = gc_stats().committed_bytes;
    const Node* list = make_list(100'000);
    CHECK(gc::sweeper::unswept_blocks() > 0);
    CHECK(gc::sweeper::unswept_blocks() < unswept);
    CHECK(gc_stats().committed_bytes == committed);

    released = true;
    released.notify_all();
    until([] { return gc::sweeper::unswept_blocks() == 0; });
    CHECK(is_list(list, 100'000));
  });
  gc::observer = nullptr;
}

size_t resident_bytes(void* start, size_t size) {
  const size_t page = getpagesize();
  std::vector<unsigned char> pages(size / page);
  if (mincore(word(number(start) / page * page), size, pages.data()) != 0) return 0;  // Unmapped.
  return page * std::count_if(pages.begin(), pages.end(), [](int flags) { return flags & 1; });
}

TEST_CASE("memory goes back to the OS after a peak", "[gc]") {
  static std::atomic<int> sweeps_done;
  const uint64_t sweepers = GENERATE(uint64_t{1}, HD_NO_SWEEPERS);
  const size_t size = GENERATE(8 * 1024, 1024 * 1024);
  CAPTURE(sweepers, size);
  run({.workers = 1, .gc_sweepers = sweepers}, [&] {
    hd_gc_set_automatic(false);
    std::vector<void*> objects(64 * kMiB / size);
    const auto resident = [&] {
      size_t bytes = 0;
      elsewhere([&] {
        for (void* object : objects) bytes += resident_bytes(object, size);
      });
      return bytes;
    };
    elsewhere([&] {
      for (void*& object : objects) object = std::memset(hd_alloc(&bytes_type, size), 1, size);
    });
    CHECK(resident() >= 60 * kMiB);
    sweeps_done = 0;
    gc::observer = [](gc::Event event) { sweeps_done += event == gc::Event::kBackgroundSweepDone; };
    hd_gc_collect(HD_COLLECT_MAJOR);
    if (sweepers == HD_NO_SWEEPERS) {
      hd_gc_collect(HD_COLLECT_MINOR);
    } else {
      until([] { return sweeps_done > 0; });
    }
    CHECK(resident() <= 20 * kMiB);
    CHECK(gc_stats().committed_bytes <= 20 * kMiB);
    CHECK(is_list(make_list(1'000'000), 1'000'000));
  });
  gc::observer = nullptr;
}

TEST_CASE("a minor collection traces only the old objects that were written to", "[gc]") {
  run({.workers = 1}, [] {
    Node** objects = make_counted_objects(10'000, HD_INLINE_ALLOC_MAX);
    hd_gc_collect(HD_COLLECT_MINOR);
    traces = 0;
    for (int i = 0; i < 100; ++i) store(objects[5], objects[5]->left, make_node(i));
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK(traces == 1);
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK(traces == 1);
  });
}

TEST_CASE("a minor collection scans only the written card of a large array", "[gc]") {
  run({.workers = 1}, [] {
    Node** array = make_array(100'000);
    hd_gc_collect(HD_COLLECT_MINOR);
    Watch logged;
    Watch unlogged;
    elsewhere([&] {
      store(array, array[50'000], logged(make_node(1)));
      array[50'000 + 64] = unlogged(make_node(2));
    });
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK(logged.alive());
    CHECK_FALSE(unlogged.alive());
    hd_keep_alive(array);
  });
}

TEST_CASE("a major cycle of a large heap is spread over pauses, and follows moved objects",
          "[gc]") {
  constexpr size_t kCount = 60'000;
  run({.workers = 1, .gc_markers = 2, .gc_verify = 1}, [] {
    Node** objects = make_counted_objects(kCount, HD_INLINE_ALLOC_MAX);
    for (size_t i = 0; i < kCount; ++i) store(objects[i], objects[i]->left, make_node(i));
    Watch old_garbage;
    hd_handle* handle = nullptr;
    elsewhere([&] { handle = hd_handle_create(old_garbage(hd_alloc(&bytes_type, 16))); });
    hd_gc_collect(HD_COLLECT_MAJOR);
    hd_handle_free(handle);
    hd_gc_add_external(64 * kMiB);

    // Swapping leaves between the two ends moves unmarked ones into objects already scanned.
    const uint64_t majors = gc_stats().major_collections;
    size_t swaps = 0;
    size_t pauses = 0;
    for (; gc_stats().major_collections == majors; ++pauses) {
      for (size_t end = swaps + 100; swaps < end; ++swaps) {
        Node* front = objects[swaps];
        Node* back = objects[kCount - 1 - swaps];
        Node* leaf = front->left;
        store(front, front->left, back->left);
        store(back, back->left, leaf);
      }
      for (const uint64_t before = collections(); collections() == before;) make_garbage(kMiB / 16);
    }
    CHECK(pauses >= 4);
    CHECK_FALSE(old_garbage.alive());
    hd_gc_collect(HD_COLLECT_MINOR);
    bool intact = true;
    for (size_t i = 0; i < kCount; ++i) {
      const size_t mirror = kCount - 1 - i;
      intact &= objects[i]->left->value == (std::min(i, mirror) < swaps ? mirror : i);
    }
    CHECK(intact);
  });
}

TEST_CASE("an object that is read from an ephemeron during a major cycle survives it", "[gc]") {
  run({.workers = 1, .gc_verify = 1}, [] {
    Node** ballast = make_counted_objects(20'000, HD_INLINE_ALLOC_MAX);
    hd_handle* key = nullptr;
    hd_weak* weak = nullptr;
    elsewhere([&] {
      key = hd_handle_create(hd_alloc(&bytes_type, 16));
      weak = hd_weak_create(hd_handle_get(key), make_list(10));
    });
    hd_gc_collect(HD_COLLECT_MAJOR);
    hd_handle_free(key);

    const uint64_t majors = gc_stats().major_collections;
    hd_gc_set_stress(1000);
    for (traces = 0; traces == 0;) make_node(0);
    CHECK(gc_stats().major_collections == majors);
    elsewhere([&] { store(ballast, ballast[0], static_cast<Node*>(hd_weak_value(weak))); });
    while (gc_stats().major_collections == majors) make_node(0);
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK(hd_weak_key(weak) == nullptr);
    CHECK(is_list(ballast[0], 10));
  });
}

TEST_CASE("verification catches a store without a barrier", "[gc]") {
  const auto store_young_in_old = [](bool with_barrier) {
    return [with_barrier] {
      Node* old = make_node(0);
      hd_gc_collect(HD_COLLECT_MINOR);
      elsewhere([&] {
        old->left = reinterpret_cast<Node*>(make_array(1));
        if (with_barrier) store(old, old->left, old->left);
      });
      hd_gc_collect(HD_COLLECT_MINOR);
    };
  };
  CHECK(dies_with("no write barrier", {.gc_verify = 1}, store_young_in_old(false)));
  CHECK_FALSE(dies_with("no write barrier", {.gc_verify = 1}, store_young_in_old(true)));
}

TEST_CASE("verification poisons freed objects", "[gc]") {
  run({.workers = 1, .gc_verify = 1}, [] {
    const auto dangling = std::make_unique<Node*>();
    elsewhere([&] { *dangling = make_node(1); });
    hd_gc_collect(HD_COLLECT_MINOR);
    gc::sweeper::finish();
    CHECK((*dangling)->value == 0xDBDB'DBDB'DBDB'DBDB);
  });
}

TEST_CASE("a faulty type, or allocation in a foreign call, is a clear fatal error", "[gc]") {
  static hd_type faulty = {.layout = HD_LAYOUT_ARRAY, .name = "matrix"};
  CHECK(dies_with("matrix has elements of no words", {}, [] { hd_alloc(&faulty, 16); }));
  CHECK(dies_with("hd_alloc", {}, [] {
    make_node(0);
    hd_foreign_call([](void*) -> void* { return make_node(0); }, nullptr, 0);
  }));
}

TEST_CASE("a thread advances although another collects without a break", "[gc]") {
  const uint64_t workers = GENERATE(1, 2);
  run({.workers = workers, .slice_us = 1000}, [] {
    std::atomic<bool> done = false;
    const hd_thread collector = spawn([&] {
      while (!done) {
        hd_gc_collect(HD_COLLECT_MINOR);
        hd_poll(nullptr);
      }
    });
    until([] { return collections() > 0; });
    CHECK(is_list(make_list(5000), 5000));
    done = true;
    join(collector);
  });
}

// The sanitizers' runtimes can neither start threads after a fork nor live in little address space.
#if !defined(HEDDLE_THREAD_SANITIZER) && !defined(HEDDLE_ADDRESS_SANITIZER)
TEST_CASE("both sides of a fork have a working collector", "[gc][fork]") {
  run({.workers = 2, .gc_markers = 3}, [] {
    const auto churn = [] {
      Node** lists = make_array(100);
      for (size_t i = 0; i < 100; ++i) store(lists, lists[i], make_list(3000));
      Gate finalized;
      elsewhere([&] {
        const hd_finalizer open = [](void* gate) { static_cast<Gate*>(gate)->open(); };
        hd_finalizer_add(hd_alloc(&bytes_type, 16), open, &finalized);
      });
      hd_gc_collect(HD_COLLECT_MAJOR);
      return finalized.wait() == HD_OK && is_list(lists[99], 3000);
    };
    const Node* inherited = make_list(1000);
    CHECK(churn());
    int child = 0;
    CHECK(hd_fork(&child) == HD_OK);
    const bool sound = churn() && is_list(inherited, 1000);
    if (child == 0) _exit(sound ? 0 : 1);
    CHECK(sound);
    CHECK(exit_status_of(child) == 0);
  });
}

size_t address_space_in_use() {
  size_t pages = 0;
  FILE* file = std::fopen("/proc/self/statm", "r");
  if (std::fscanf(file, "%zu", &pages) != 1) std::abort();
  std::fclose(file);
  return pages * getpagesize();
}

TEST_CASE("the heap needs little address space, and fails cleanly when there is none",
          "[gc][fork]") {
  const pid_t child = fork();
  if (child == 0) {
    run({.workers = 1, .gc_markers = 1}, [] {
      const rlimit limit = {address_space_in_use() + 150 * kMiB, RLIM_INFINITY};
      setrlimit(RLIMIT_AS, &limit);
      size_t count = 0;
      for (void* chain = nullptr; void* link = hd_alloc(&node_type, 8192); chain = link, ++count) {
        *static_cast<void**>(link) = chain;
      }
      _exit(count * 8192 >= 28 * kMiB ? 0 : 1);
    });
  }
  CHECK(exit_status_of(child) == 0);
}

TEST_CASE("restarts leak no heap, and a type keeps its row", "[gc]") {
  const auto round = [] {
    run({.workers = 2}, [] {
      hd_handle_create(make_list(1000));
      hd_weak_create(hd_alloc(&array_type, 8 * kMiB), make_array(100));
      hd_gc_collect(HD_COLLECT_MAJOR);
      hd_alloc(&bytes_type, 8 * kMiB);
    });
  };
  for (int i = 0; i < 5; ++i) round();
  const uint32_t row = node_type.first_cursor;
  const size_t before = address_space_in_use();
  for (int i = 0; i < 50; ++i) round();
  CHECK(address_space_in_use() < before + 300 * kMiB);
  CHECK(node_type.first_cursor == row);
}
#endif

}  // namespace
}  // namespace heddle::test
