// Marking: in parallel, by generation and in increments.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "gc/sweeper.h"
#include "support/objects.h"

namespace heddle::test {
namespace {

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

// Holds a marker, once it is well into the work, until `expected` of them have taken part. One that
// has come and gone counts, since it may have taken all that was on offer.
struct Rendezvous {
  static constexpr size_t kHeadStart = 20'000;

  void arrive() {
    if (expected == 0) return;
    const bool holds = ++arrivals >= kHeadStart;
    while (enlist() < expected && holds) std::this_thread::yield();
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

TEST_CASE("two threads share the marking of one array", "[gc]") {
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

TEST_CASE("a scattered tree survives, though its leaves point outside the heap", "[gc]") {
  const uint64_t markers = GENERATE(1, 4);
  run({.gc_markers = markers, .gc_verify = 1}, [] {
    constexpr size_t kCount = 100'000;
    constexpr size_t kStride = 7'919;  // Prime, so that each place is filled once.
    static Node foreign;
    Node** nodes = make_array(kCount);
    for (size_t i = 0; i < kCount; ++i) {
      const size_t place = i * kStride % kCount;
      store(nodes, nodes[place], make_node(place, static_cast<Node*>(word(HD_GRANULE)), &foreign));
    }
    for (size_t i = 1; i < kCount; ++i) {
      Node* parent = nodes[(i - 1) / 2];
      store(parent, i % 2 == 1 ? parent->left : parent->right, nodes[i]);
    }
    const std::vector<Node*> unrooted(nodes, nodes + kCount);
    for (size_t i = 1; i < kCount; ++i) store(nodes, nodes[i], nullptr);
    hd_gc_collect(HD_COLLECT_MAJOR);
    gc::sweeper::finish();
    size_t intact = 0;
    for (size_t i = 0; i < kCount; ++i) intact += unrooted[i]->value == i ? 1 : 0;
    CHECK(intact == kCount);
    hd_keep_alive(nodes);
  });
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

}  // namespace
}  // namespace heddle::test
