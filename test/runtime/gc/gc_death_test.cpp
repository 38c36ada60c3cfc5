// What follows an object's death: ephemerons, finalizers and reclaim callbacks.
#include <atomic>

#include "gc/collector.h"
#include "support/objects.h"

namespace heddle::test {
namespace {

void count_call(void* counter) { ++*static_cast<std::atomic<int>*>(counter); }

TEST_CASE("an ephemeron keeps its value exactly as long as its key lives", "[gc]") {
  const hd_collection kind = either_kind();
  run_verified([&] {
    Watch value;
    Watch value_of_dead_ephemeron;
    hd_handle* key = nullptr;
    hd_weak* weak = nullptr;
    hd_weak* self_keeping = nullptr;
    elsewhere([&] {
      key = hd_handle_create(make_node(1));
      hd_weak_create(hd_handle_get(key), value_of_dead_ephemeron(make_node(2)));
      make_garbage(HD_INLINE_ALLOC_MAX);
      Node* inner_key = make_node(3);
      weak = hd_weak_create(hd_handle_get(key), value(make_node(4)));
      self_keeping = hd_weak_create(inner_key, make_node(5, inner_key));
    });
    hd_weak* foreign = hd_weak_create(&node_type, make_array(1));
    hd_gc_collect(kind);
    CHECK(value.alive());
    CHECK_FALSE(value_of_dead_ephemeron.alive());
    CHECK((hd_weak_key(self_keeping) == nullptr && hd_weak_value(self_keeping) == nullptr));

    hd_handle_free(key);
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK_FALSE(value.alive());
    CHECK((hd_weak_key(weak) == nullptr && hd_weak_value(weak) == nullptr));
    CHECK((hd_weak_key(foreign) == &node_type && hd_weak_value(foreign) != nullptr));
  });
}

TEST_CASE("a long chain of ephemerons in any order lives and dies with its first key", "[gc]") {
  constexpr size_t kLength = 20'000;
  run_verified([] {
    Watch last;
    hd_handle* first = nullptr;
    auto** weaks = reinterpret_cast<void**>(make_array(kLength));
    elsewhere([&] {
      Node** keys = make_array(kLength + 1);
      for (size_t i = 0; i <= kLength; ++i) store(keys, keys[i], make_node(i));
      for (size_t step = 0; step < kLength; ++step) {
        const size_t i = step * 7919 % kLength;
        hd_store(weaks, weaks + i, hd_weak_create(keys[i], keys[i + 1]));
      }
      first = hd_handle_create(keys[0]);
      last(keys[kLength]);
      for (size_t i = 0; i <= kLength; ++i) keys[i] = nullptr;
    });
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(last.alive());
    hd_handle_free(first);
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK_FALSE(last.alive());
    hd_keep_alive(weaks);
  });
}

TEST_CASE("each finalizer runs once, after its object's death", "[gc]") {
  run_verified([] {
    std::atomic<int> young = 0;
    std::atomic<int> old = 0;
    hd_handle* handle = nullptr;
    elsewhere([&] {
      for (const size_t size : {16, 100'000}) {
        void* object = hd_alloc(&bytes_type, size);
        hd_finalizer_add(object, count_call, &young);
        hd_finalizer_add(object, count_call, &young);
      }
      handle = hd_handle_create(make_node(0));
      hd_finalizer_add(hd_handle_get(handle), count_call, &old);
    });
    CHECK(hd_finalizer_add(&young, count_call, nullptr) == HD_INVALID);
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK(hd_finalizers_wait(HD_FOREVER) == HD_OK);
    CHECK((young == 4 && old == 0));
    hd_handle_free(handle);
    for (int i = 0; i < 2; ++i) hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(hd_finalizers_wait(HD_FOREVER) == HD_OK);
    CHECK((young == 4 && old == 1));
  });
}

// The data of the finalizers below, which is in the heap and reachable in no other way.
struct Errand {
  hd_weak* weak;
  Node* list;
  Gate* gate;
  std::atomic<int>* successes;
};

void run_errand(void* data) {
  const auto* errand = static_cast<Errand*>(data);
  errand->gate->wait();
  hd_gc_collect(HD_COLLECT_MAJOR);
  if (hd_weak_key(errand->weak) == nullptr && is_list(errand->list, 10) &&
      is_list(make_list(10), 10) && hd_finalizers_wait(HD_FOREVER) == HD_OK) {
    ++*errand->successes;
  }
}

TEST_CASE("finalizers may block, allocate and collect, and find their data intact", "[gc]") {
  run_verified([] {
    Gate gate;
    std::atomic<int> successes = 0;
    elsewhere([&] {
      for (int i = 0; i < 3; ++i) {
        void* object = hd_alloc(&bytes_type, 16);
        const Errand errand = {hd_weak_create(object, nullptr), make_list(10), &gate, &successes};
        hd_finalizer_add(object, run_errand,
                         new (hd_alloc(&node_type, sizeof errand)) Errand(errand));
      }
    });
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(hd_finalizers_wait(HD_NO_WAIT) == HD_TIMED_OUT);
    CHECK(hd_finalizers_wait(HD_FOREVER) == HD_DEADLOCK);
    gate.open();
    CHECK(hd_finalizers_wait(HD_FOREVER) == HD_OK);
    CHECK(successes == 3);
    CHECK(Gate().wait() == HD_DEADLOCK);
  });
}

TEST_CASE("a finalizer that is due can still wake the only other thread", "[gc]") {
  run_verified([] {
    Gate gate;
    elsewhere([&] {
      hd_finalizer_add(make_node(0), [](void* data) { static_cast<Gate*>(data)->open(); }, &gate);
    });
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK(gate.wait() == HD_OK);
  });
}

TEST_CASE("shutdown runs the reclaim callbacks that are left, and no finalizer", "[gc]") {
  std::atomic<int> finalized = 0;
  std::atomic<int> reclaimed = 0;
  run({.workers = 1}, [&] {
    Node* node = make_node(0);
    hd_finalizer_add(node, count_call, &finalized);
    gc::on_reclaim(node, count_call, &reclaimed);
  });
  CHECK(finalized == 0);
  CHECK(reclaimed == 1);
}

TEST_CASE("a reclaim callback has run when the collection returns", "[gc]") {
  const hd_collection kind = either_kind();
  run_verified([&] {
    std::atomic<int> calls = 0;
    elsewhere([&] { gc::on_reclaim(make_node(0), count_call, &calls); });
    hd_gc_collect(kind);
    CHECK(calls == 1);
  });
}

}  // namespace
}  // namespace heddle::test
