// When collections come, what happens at the heap limit, and what is counted.
#include <algorithm>
#include <cerrno>

#include "gc/collector.h"
#include "support/objects.h"

namespace heddle::test {
namespace {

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
