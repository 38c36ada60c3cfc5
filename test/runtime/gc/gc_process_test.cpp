// The heap in its process: forks, restarts and scarce address space.
#include <sys/resource.h>
#include <unistd.h>

#include "platform/sanitizers.h"
#include "support/death.h"
#include "support/footprint.h"
#include "support/objects.h"

namespace heddle::test {
namespace {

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

TEST_CASE("the heap needs little address space, and fails cleanly when there is none",
          "[gc][fork]") {
  const pid_t child = fork();
  if (child == 0) {
    run({.workers = 1, .gc_markers = 1}, [] {
      const rlimit limit = {mapped_bytes() + 150 * kMiB, RLIM_INFINITY};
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
  const size_t before = mapped_bytes();
  for (int i = 0; i < 50; ++i) round();
  CHECK(mapped_bytes() < before + 300 * kMiB);
  CHECK(node_type.first_cursor == row);
}
#endif

}  // namespace
}  // namespace heddle::test
