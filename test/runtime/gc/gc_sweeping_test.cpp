// Sweeping: beside the program, and back to the OS.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <vector>

#include "gc/events.h"
#include "gc/sweeper.h"
#include "support/objects.h"

namespace heddle::test {
namespace {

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

size_t resident_part(void* start, size_t size) {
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
        for (void* object : objects) bytes += resident_part(object, size);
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

}  // namespace
}  // namespace heddle::test
