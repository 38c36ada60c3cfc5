// What keeps an object alive: stacks, layouts, barriers and roots.
#include <algorithm>
#include <cstring>
#include <thread>

#include "support/objects.h"

namespace heddle::test {
namespace {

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

}  // namespace
}  // namespace heddle::test
