// What heddle/gc.h and gc/collector.h promise, point by point.
#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <thread>

#include "gc/collector.h"
#include "objects.h"

namespace heddle::test {
namespace {

void run_verified(Body body) { run({.workers = 2, .gc_verify = 1}, std::move(body)); }

hd_collection either_kind() { return GENERATE(HD_COLLECT_MINOR, HD_COLLECT_MAJOR); }

void count_call(void* counter) { ++*static_cast<std::atomic<int>*>(counter); }

TEST_CASE("objects of every size are zeroed, aligned and apart, in reused memory too", "[gc]") {
  run_verified([] {
    bool sound = true;
    for (int round = 0; round < 3; ++round) {
      for (size_t size = 0; size < 100'000; size += 1 + size / 24) {
        auto* first = static_cast<char*>(hd_alloc(&bytes_type, size));
        std::memset(first, 1, size);
        auto* second = static_cast<char*>(hd_alloc_inline(&bytes_type, size));
        sound &= first != second && number(second) % HD_GRANULE == 0 &&
                 static_cast<size_t>(std::count(second, second + size, 0)) == size &&
                 hd_gc_object_start(second + size / 2) == second &&
                 hd_gc_object_start(second + std::max<size_t>(size, 1) - 1) == second;
        std::memset(second, 2, size);
      }
      hd_gc_collect(HD_COLLECT_MINOR);
    }
    CHECK(sound);
    CHECK(hd_gc_object_start(&sound) == nullptr);
    CHECK(hd_gc_object_start(nullptr) == nullptr);
    CHECK(hd_gc_object_start(word(UINTPTR_MAX)) == nullptr);
  });
}

TEST_CASE("a stack keeps an object by its start, its inside or its end", "[gc]") {
  const size_t size = GENERATE(32, 4096, 64 * 1024);
  const size_t offset = size / 2 * GENERATE(0, 1, 2);
  CAPTURE(size, offset);
  run_verified([&] {
    Watch watch;
    char* volatile pointer = nullptr;
    elsewhere([&] { pointer = watch(static_cast<char*>(hd_alloc(&bytes_type, size))) + offset; });
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(watch.alive());
    pointer = nullptr;
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK_FALSE(watch.alive());
  });
}

TEST_CASE("a pointer to a record does not keep the record before it", "[gc]") {
  static hd_type record_type = {.flags = HD_TYPE_NO_END_POINTERS};
  run_verified([] {
    Watch first;
    Watch second;
    void* volatile pointer = nullptr;
    elsewhere([&] {
      void* records[] = {hd_alloc(&record_type, 32), hd_alloc(&record_type, 32)};
      first(records[0]);
      pointer = second(records[1]);
    });
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK_FALSE(first.alive());
    CHECK(second.alive());
  });
}

TEST_CASE("a word that points to a freed object revives nothing", "[gc]") {
  run_verified([] {
    Watch child;
    const auto stale = std::make_unique<Node*>();
    hd_handle* neighbour = nullptr;
    hd_handle* kept_child = nullptr;
    elsewhere([&] {
      neighbour = hd_handle_create(make_node(0));
      kept_child = hd_handle_create(child(hd_alloc(&bytes_type, 16)));
      make_node(0);
      *stale = make_node(0, static_cast<Node*>(hd_handle_get(kept_child)));
    });
    hd_gc_collect(HD_COLLECT_MAJOR);
    hd_handle_free(kept_child);
    hd_root_add_range(stale.get(), sizeof(Node*));
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK_FALSE(child.alive());
    CHECK(neighbour != nullptr);
  });
}

struct LayoutCase {
  hd_type* type;
  size_t words;
  size_t pointer_word;
  size_t other_word;
  uintptr_t tag;
};

TEST_CASE("each layout traces its pointer words and no others", "[gc]") {
  static hd_type mapped = {.layout = HD_LAYOUT_POINTER_MAP, .pointer_map = uint64_t{1} << 63};
  static hd_type records = {.layout = HD_LAYOUT_ARRAY,
                            .pointer_map = 0b10,
                            .element_map = 0b100,
                            .header_words = 2,
                            .element_words = 3};
  static hd_type tagged = {.layout = HD_LAYOUT_TAGGED, .tag_mask = 7, .pointer_tag = 3};
  static hd_type called = {.layout = HD_LAYOUT_CALLBACK,
                           .trace = [](hd_tracer* tracer, void* object, size_t /*size*/) {
                             hd_trace(tracer, static_cast<void**>(object)[0]);
                             hd_trace_range(tracer, static_cast<void**>(object) + 2, 16);
                           }};
  const LayoutCase cases[] = {{&mapped, 200, 63, 127, 0}, {&records, 8, 1, 0, 0},
                              {&records, 8, 7, 6, 0},     {&records, 5000, 4996, 4995, 0},
                              {&tagged, 4, 3, 2, 3},      {&tagged, 5000, 4999, 0, 3},
                              {&called, 4, 0, 1, 0},      {&called, 5000, 3, 4, 0}};
  const LayoutCase layout = cases[GENERATE(0, 1, 2, 3, 4, 5, 6, 7)];
  const bool stored_when_old = GENERATE(false, true);
  CAPTURE(layout.type->layout, layout.words, stored_when_old);
  run_verified([&] {
    Watch traced;
    Watch ignored;
    auto** object = static_cast<void**>(hd_alloc(layout.type, layout.words * sizeof(void*)));
    if (stored_when_old) hd_gc_collect(HD_COLLECT_MINOR);
    elsewhere([&] {
      hd_store(object, object + layout.pointer_word,
               word(number(traced(make_node(1))) + sizeof(void*) + layout.tag));
      hd_store(object, object + layout.other_word, ignored(make_node(2)));
    });
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK_FALSE(ignored.alive());
    hd_gc_collect(HD_COLLECT_MAJOR);
    CHECK(traced.alive());
    hd_keep_alive(object);
  });
}

TEST_CASE("an object without pointers keeps nothing alive", "[gc]") {
  run_verified([] {
    Watch watch;
    auto** object = static_cast<void**>(hd_alloc(&bytes_type, 16));
    elsewhere([&] { hd_store(object, object, watch(make_node(1))); });
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK_FALSE(watch.alive());
    hd_keep_alive(object);
  });
}

TEST_CASE("every form of the barrier keeps a young object that an old one points to", "[gc]") {
  const size_t length = GENERATE(300, 100'000);
  run_verified([&] {
    Node** array = make_array(length);
    auto** slots = reinterpret_cast<void**>(array) + length - 300;
    hd_gc_collect(HD_COLLECT_MINOR);
    bool exchanges_sound = false;
    elsewhere([&] {
      void* values[150];
      for (size_t i = 0; i < 150; ++i) values[i] = make_node(i);
      hd_store_range(array, slots + 10, values, 150);
      hd_store_range(array, slots + 11, slots + 10, 150);
      hd_store_range(array, slots, slots + 11, 150);
      hd_store(nullptr, slots + 200, make_node(200));
      void* expected = slots;
      exchanges_sound = !hd_store_compare_exchange(array, slots + 299, &expected, slots) &&
                        expected == nullptr &&
                        hd_store_compare_exchange(array, slots + 299, &expected, make_node(299));
    });
    hd_gc_collect(HD_COLLECT_MINOR);
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK(exchanges_sound);
    const auto holds_index = [&](size_t i) { return static_cast<Node*>(slots[i])->value == i; };
    bool moved = true;
    for (size_t i = 0; i < 150; ++i) moved &= holds_index(i);
    CHECK((moved && holds_index(200) && holds_index(299)));
  });
}

TEST_CASE("the barrier covers a waiting thread's stack, and ignores foreign memory", "[gc]") {
  run_verified([] {
    Gate gate;
    Node** mailbox = nullptr;
    uintptr_t received = 0;
    const hd_thread owner = spawn([&] {
      Node* slot = nullptr;
      __atomic_store_n(&mailbox, &slot, __ATOMIC_RELEASE);
      gate.wait();
      received = slot->value;
    });
    until_waiting(owner);
    hd_gc_collect(HD_COLLECT_MINOR);
    Watch foreign;
    const auto outside = std::make_unique<Node*>();
    elsewhere([&] {
      store(nullptr, *__atomic_load_n(&mailbox, __ATOMIC_ACQUIRE), make_node(42));
      store(nullptr, *outside, static_cast<Node*>(foreign(hd_alloc(&bytes_type, 16))));
    });
    hd_gc_collect(HD_COLLECT_MINOR);
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK_FALSE(foreign.alive());
    gate.open();
    join(owner);
    CHECK(received == 42);
  });
}

TEST_CASE("ranges, callbacks and handles are roots until they are removed", "[gc]") {
  const hd_collection kind = either_kind();
  run_verified([&] {
    const auto in_range = std::make_unique<Node*>();
    const auto reported = std::make_unique<Node*>();
    const hd_root_callback report = [](hd_tracer* tracer, void* data) {
      hd_trace(tracer, *static_cast<Node**>(data));
    };
    CHECK(hd_root_add_range(in_range.get(), sizeof(Node*)) == HD_OK);
    CHECK(hd_root_add_callback(report, reported.get()) == HD_OK);
    hd_gc_collect(kind);
    Watch watches[3];
    hd_handle* handle = nullptr;
    elsewhere([&] {
      *in_range = watches[0](make_node(0));
      *reported = watches[1](make_node(1));
      Node* node = watches[2](make_node(2));
      std::thread([&handle, node] { handle = hd_handle_create(node); }).join();
    });
    hd_gc_collect(kind);
    hd_gc_collect(kind);
    for (const Watch& watch : watches) CHECK(watch.alive());

    CHECK(hd_root_remove_range(in_range.get()) == HD_OK);
    CHECK(hd_root_remove_range(in_range.get()) == HD_INVALID);
    CHECK(hd_root_remove_callback(report, nullptr) == HD_INVALID);
    CHECK(hd_root_remove_callback(report, reported.get()) == HD_OK);
    hd_handle_free(handle);
    hd_gc_collect(HD_COLLECT_MAJOR);
    for (const Watch& watch : watches) CHECK_FALSE(watch.alive());
  });
}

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

TEST_CASE("a barrier makes a minor collection look at an old object's outside memory", "[gc]") {
  static hd_type owner_type = {.layout = HD_LAYOUT_CALLBACK,
                               .trace = [](hd_tracer* tracer, void* object, size_t /*size*/) {
                                 if (void* outside = *static_cast<void**>(object)) {
                                   hd_trace_range(tracer, outside, sizeof(void*));
                                 }
                               }};
  const size_t size = GENERATE(16, 100'000);
  run_verified([&] {
    Watch watch;
    const auto outside = std::make_unique<Node*>();
    auto** owner = static_cast<void**>(hd_alloc(&owner_type, size));
    *owner = outside.get();
    hd_gc_collect(HD_COLLECT_MINOR);
    elsewhere([&] { *outside = watch(make_node(0)); });
    hd_store(owner, owner, outside.get());
    hd_gc_collect(HD_COLLECT_MINOR);
    CHECK(watch.alive());
    hd_keep_alive(owner);
  });
}

TEST_CASE("external bytes bring on collections that free them", "[gc]") {
  run({.workers = 1}, [] {
    uint64_t peak = 0;
    for (int i = 0; i < 2000; ++i) {
      gc::on_reclaim(make_node(0), [](void*) { hd_gc_add_external(-int64_t{kMiB}); }, nullptr);
      hd_gc_add_external(kMiB);
      peak = std::max(peak, gc_stats().external_bytes);
    }
    CHECK(peak >= kMiB);
    CHECK(peak < 100 * kMiB);
  });
}

TEST_CASE("over the heap limit allocation fails, and works again once there is room", "[gc]") {
  const size_t size = GENERATE(48, 3000, 300'000);
  run({.workers = 2, .heap_max = 4 * kMiB}, [&] {
    make_garbage(40 * kMiB);
    size_t allocated = 0;
    elsewhere([&] {
      for (void* chain = nullptr; void* link = hd_alloc(&node_type, size); chain = link) {
        *static_cast<void**>(link) = chain;
        allocated += size;
      }
    });
    CHECK(allocated > 3 * kMiB);
    CHECK(allocated <= 4 * kMiB);
    CHECK(hd_alloc(&node_type, size) != nullptr);

    hd_gc_add_external(4 * kMiB);
    CHECK(hd_alloc(&node_type, size) == nullptr);
    hd_gc_add_external(-4 * int64_t{kMiB});
    CHECK(hd_alloc(&node_type, size) != nullptr);
  });
}

TEST_CASE("an impossible size fails without a limit too", "[gc]") {
  run({}, [] {
    CHECK(hd_alloc(&bytes_type, SIZE_MAX) == nullptr);
    CHECK(hd_alloc(&array_type, size_t{1} << 46) == nullptr);
  });
}

TEST_CASE("the out-of-memory hook can make room, give up or unwind", "[gc]") {
  static int calls;
  calls = 0;
  const auto hook = [](size_t size) {
    if (++calls == 3) throw size;
    if (calls == 1) hd_gc_add_external(-4 * int64_t{kMiB});
    return calls == 1;
  };
  run({.heap_max = 4 * kMiB, .on_out_of_memory = hook}, [] {
    hd_gc_add_external(4 * kMiB);
    CHECK(hd_alloc(&bytes_type, kMiB) != nullptr);
    CHECK(gc_stats().major_collections == 1);
    CHECK(hd_alloc(&bytes_type, 5 * kMiB) == nullptr);
    CHECK_THROWS_AS(hd_alloc(&bytes_type, 5 * kMiB), size_t);
    CHECK(calls == 3);
  });
}

TEST_CASE("stress collects at its interval, mostly the young objects", "[gc]") {
  run({.workers = 1, .gc_verify = 1}, [] {
    make_node(0);
    CHECK(hd_gc_set_stress(10) == 0);
    const Node* list = make_list(2000);
    CHECK(hd_gc_set_stress(0) == 10);
    make_list(2000);
    const hd_gc_stats stats = gc_stats();
    CHECK(stats.minor_collections + stats.major_collections == 200);
    CHECK(stats.major_collections > 0);
    CHECK(stats.major_collections < 40);
    CHECK(is_list(list, 2000));
  });
}

TEST_CASE("automatic collection can be turned off", "[gc]") {
  run({.workers = 1}, [] {
    CHECK(hd_gc_set_automatic(false));
    make_garbage(20 * kMiB);
    CHECK(collections() == 0);
    CHECK_FALSE(hd_gc_set_automatic(true));
    make_garbage(kMiB);
    CHECK(collections() == 1);
  });
}

TEST_CASE("statistics count collections and bytes, and respect the caller's size", "[gc]") {
  run({.workers = 1}, [] {
    const Node* list = make_list(1000);
    make_garbage(kMiB);
    hd_gc_collect(HD_COLLECT_MINOR);
    hd_gc_collect(HD_COLLECT_MAJOR);
    const hd_gc_stats stats = gc_stats();
    CHECK((stats.minor_collections == 1 && stats.major_collections == 1));
    CHECK(stats.allocated_bytes == 32'000 + kMiB);
    CHECK((stats.live_bytes >= 32'000 && stats.live_bytes < 64'000));
    CHECK(stats.committed_bytes >= stats.allocated_bytes);
    CHECK((stats.longest_pause_ns > 0 && stats.total_pause_ns > stats.longest_pause_ns));
    CHECK(is_list(list, 1000));

    hd_gc_stats older = {.size = offsetof(hd_gc_stats, major_collections), .major_collections = 7};
    hd_gc_get_stats(&older);
    CHECK((older.minor_collections == 1 && older.major_collections == 7));
  });
}

TEST_CASE("allocation and collection leave errno alone", "[gc]") {
  run({.workers = 2}, [] {
    HD_ERRNO = EDOM;
    const Node* list = make_list(600'000);
    hd_alloc(&bytes_type, 100 * kMiB);
    hd_alloc(&bytes_type, SIZE_MAX);
    const int after = HD_ERRNO;
    CHECK(after == EDOM);
    CHECK(is_list(list, 600'000));
  });
}

}  // namespace
}  // namespace heddle::test
