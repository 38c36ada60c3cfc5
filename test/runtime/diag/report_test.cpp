#include <atomic>
#include <csignal>
#include <memory>

#include "reports.h"

using namespace heddle::test;

namespace {

using OwnedReport = std::unique_ptr<hd_report, decltype(&hd_report_free)>;

OwnedReport create_report() { return {hd_report_create(), hd_report_free}; }

[[gnu::noinline]] void* wait_at_the_gate(void* gate) {
  static_cast<Gate*>(gate)->wait();
  asm volatile("");
  return nullptr;
}

[[gnu::noinline]] hd_thread spawn_a_waiter(Gate& gate) {
  hd_thread thread = 0;
  hd_spawn(nullptr, wait_at_the_gate, &gate, &thread);
  until_waiting(thread);
  return thread;
}

}  // namespace

TEST_CASE("a report gives names, labels, spawn sites and frames, and counts a crowd",
          "[deadlock][diag]") {
  run({.workers = any_worker_count()}, [] {
    Gate gate;
    CHECK(hd_object_set_label(&gate, "the gate") == HD_OK);
    std::vector<hd_thread> crowd(30);
    for (hd_thread& thread : crowd) thread = spawn_a_waiter(gate);
    // Only the first of a crowd are named, and a crowd is not listed in the order of spawning.
    const std::vector<hd_thread> listed = Reports::copy(*create_report()).threads;
    CHECK(hd_thread_set_name(listed[1], "two\nlines") == HD_OK);
    CHECK(hd_thread_set_name(listed[2], R"(say "\")") == HD_OK);

    const OwnedReport report = create_report();
    const SeenReport seen = Reports::copy(*report);
    CAPTURE(seen.text);
    CHECK(seen.kind == HD_REPORT_DUMP);
    CHECK(seen.threads.size() == 31);
    CHECK(report->threads[0]->is_main);
    const hd_report_thread& first = *report->threads[1];
    CHECK(std::string(first.name) == "two\nlines");
    CHECK(first.object == &gate);
    CHECK(first.frames == report->threads[30]->frames);
    CHECK(first.spawn_site->module != nullptr);
    CHECK(seen.says("30 threads wait for a value from a channel (the gate #1)"));
    CHECK(seen.says("\"two\\x0Alines\""));
    CHECK(seen.says(R"("say \"\\\"")"));
#if defined(HEDDLE_USE_LIBUNWIND) && defined(__x86_64__)
    CHECK(seen.says("spawn_a_waiter"));
    CHECK(seen.says("wait_at_the_gate"));
#endif

    hd_object_set_label(&gate, nullptr);
    CHECK(create_report()->threads[1]->label == nullptr);
    gate.open();
    std::ranges::for_each(crowd, join);
  });
}

TEST_CASE("a language names its own objects, spawn sites and frames", "[deadlock][diag]") {
  Reports reports({
      .flags = HD_REPORT_OWN_FRAMES_ONLY,
      .label = [](void*, const void*) { return "Latch"; },
      .spawn_site =
          [](void*, void* local, hd_frame* site) {
            *site = {.file = "start.weft", .line = static_cast<uint32_t>(number(local))};
            return local != nullptr;
          },
      .symbolize = [](void*, const void*, hd_frame* frames, size_t) -> size_t {
        frames[0] = {.function = "inlined", .file = "a.weft", .line = 3};
        frames[1] = {.function = "outer", .file = "b.weft", .line = 4};
        return 2;
      },
  });
  run({.workers = 1}, [&] {
    Gate gate;
    const hd_thread thread = spawn([&] { gate.wait(); }, {.local = word(7)});
    until_waiting(thread);
    hd_dump_threads();
    CAPTURE(reports.await(0).text);
    CHECK(
        reports.await(0).says("(Latch #1)\n    spawned at start.weft:7\n"
                              "    at a.weft:3:in 'inlined'\n    at b.weft:4:in 'outer'\n"));
    gate.open();
    join(thread);
  });
}

TEST_CASE("a signal dumps the threads, spinning ones too, and the program goes on",
          "[deadlock][diag]") {
  Reports reports;
  run({.workers = any_worker_count()}, [&] {
    CHECK(hd_dump_threads_on_signal(SIGUSR2) == HD_OK);
    const hd_thread spinner = spawn([&] {
      std::raise(SIGUSR2);
      while (reports.count() == 0) hd_poll(nullptr);
      hd_park(HD_FOREVER, nullptr, nullptr);
    });
    CHECK(hd_await(spinner, HD_FOREVER) == HD_DEADLOCK);
    CHECK(reports.await(0).kind == HD_REPORT_DUMP);
    CHECK(reports.await(0).names_only({hd_self(), spinner}));
    CHECK(hd_signal_take() == 0);
    interrupt_and_join({spinner});
  });
}
