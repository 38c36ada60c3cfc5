// Workers that the host drives.
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "banded.h"
#include "sched/event_source.h"
#include "sched/monitor.h"

using namespace heddle::test;

namespace {

// A host's event loop, which sleeps in poll() and so counts in milliseconds.
struct Loop {
  int event = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  bool sleeps = true;
  std::atomic<int> unparks{0};
  int64_t last_timeout = -1;

  Loop() = default;
  Loop(const Loop&) = delete;
  ~Loop() { close(event); }

  hd_band drives(uint32_t lowest, uint32_t highest) {
    const auto park = [](void* context, int64_t timeout) {
      Loop& loop = *static_cast<Loop*>(context);
      loop.last_timeout = timeout;
      pollfd entry{loop.event, POLLIN, 0};
      if (loop.sleeps)
        poll(&entry, 1, timeout == HD_FOREVER ? -1 : static_cast<int>(timeout / kMillisecond));
      eventfd_t count = 0;
      eventfd_read(loop.event, &count);
    };
    const auto unpark = [](void* context) {
      Loop& loop = *static_cast<Loop*>(context);
      ++loop.unparks;
      eventfd_write(loop.event, 1);
    };
    return band(lowest, highest,
                {.flags = HD_BAND_HOST_DRIVEN,
                 .park = park,
                 .unpark = unpark,
                 .context = this,
                 .park_resolution = kMillisecond,
                 .longest_park = 2 * kHour});
  }
};

uint64_t pass(uint32_t index, hd_time deadline = HD_NO_WAIT) {
  uint64_t turns = 0;
  if (hd_band_run_pass(index, deadline, &turns) != HD_OK) std::abort();
  return turns;
}

hd_park_report last_park(uint32_t index) {
  hd_park_report report{.size = sizeof report};
  CHECK(hd_band_last_park(index, &report) == HD_OK);
  return report;
}

bool monitor_has_stopped_watching() {
  return heddle::sched::monitor_plan.next_look.load() == HD_FOREVER;
}

}  // namespace

TEST_CASE("a host-driven worker runs only in passes, one turn for each", "[bands]") {
  Loop loop;
  const Started runtime({loop.drives(1, 255)});
  std::string log;
  CHECK(pass(0) == 0);
  Callback callback(kHigh, [&] {
    log += 'c';
    if (log.size() < 3) callback.post();
  });
  const int unparks = loop.unparks;
  for (const char name : {'a', 'b'}) {
    spawn_at(kLow, [&, name] {
      log += name;
      hd_yield();
      log += name;
    });
  }
  CHECK(loop.unparks > unparks);
  hd_time next = HD_FOREVER;
  CHECK(hd_band_next_deadline(0, &next) == HD_OK);
  CHECK(next == HD_NO_WAIT);
  CHECK(log.empty());
  CHECK(pass(0, HD_FOREVER) == 2);
  CHECK(last_park(0).bound == HD_BOUND_WORK);
  CHECK(log == "ab");
  callback.post();
  CHECK(pass(0, HD_FOREVER) == 3);
  CHECK(log == "abcab");
  CHECK(pass(0) == 0);
  CHECK(hd_band_run_pass(1, HD_NO_WAIT, nullptr) == HD_INVALID);
}

TEST_CASE("a host can ask what bounded the last park, and how it was rounded", "[bands]") {
  Loop loop;
  loop.sleeps = false;
  const Started runtime({loop.drives(1, 255)});
  pass(0, HD_FOREVER);
  CHECK(last_park(0).bound == HD_BOUND_NONE);
  CHECK(loop.last_timeout == HD_FOREVER);

  pass(0, hd_after(5 * kHour));
  CHECK(last_park(0).bound == HD_BOUND_CALLER);
  CHECK(last_park(0).rounding == HD_ROUNDED_DOWN);
  CHECK(loop.last_timeout == 2 * kHour);

  const hd_time timer = hd_after(kHour);
  spawn([timer] { hd_sleep_until(timer); });
  pass(0);
  pass(0, hd_after(5 * kHour));
  hd_park_report report = last_park(0);
  CHECK(report.bound == HD_BOUND_TIMER);
  CHECK(report.deadline == timer);
  CHECK(report.timeout == loop.last_timeout);
  CHECK(report.timeout == (report.wanted + kMillisecond - 1) / kMillisecond * kMillisecond);
  CHECK(report.rounding == (report.wanted == report.timeout ? HD_ROUNDED_NOT : HD_ROUNDED_UP));

  const hd_deadline_source source = [](void* time) { return *static_cast<hd_time*>(time); };
  hd_time times[] = {timer + 1, timer - 1};
  for (hd_time& time : times) CHECK(hd_band_add_deadline_source(0, source, &time) == HD_OK);
  CHECK(hd_band_add_deadline_source(0, source, &times[0]) == HD_INVALID);
  pass(0, HD_FOREVER);
  report = last_park(0);
  CHECK(report.bound == HD_BOUND_SOURCE);
  CHECK(report.source_context == &times[1]);
  CHECK(hd_band_remove_deadline_source(0, source, &times[1]) == HD_OK);
  CHECK(hd_band_remove_deadline_source(0, source, &times[1]) == HD_INVALID);
  pass(0, HD_FOREVER);
  CHECK(last_park(0).bound == HD_BOUND_TIMER);
}

TEST_CASE("a host's loop carries sleeps, foreign calls, I/O and other bands", "[bands]") {
  Loop loop;
  const bool own_primitive = GENERATE(true, false);
  const Started runtime({band(1, 99), own_primitive
                                          ? loop.drives(100, 255)
                                          : band(100, 255, {.flags = HD_BAND_HOST_DRIVEN})});
  std::atomic<int> finished{0};
  std::atomic<int> faults{0};
  const Body errands = [&] {
    for (int round = 0; round < 10; ++round) {
      hd_sleep_until(hd_after(100'000));
      const hd_entry nap = [](void*) -> void* { return word(usleep(200)); };
      hd_foreign_call(nap, nullptr, round % 2 == 0 ? HD_FOREIGN_BLOCKS : 0);
      int ends[2];
      hd_fd reader = 0;
      if (pipe(ends) != 0 || hd_fd_adopt(ends[0], 0, &reader) != HD_OK) std::abort();
      hd_detach(spawn_at(kLow, [end = ends[1]] { close(end); }));
      size_t count = 0;
      if (hd_fd_read(reader, &ends, 1, HD_FOREVER, &count) != HD_OK) ++faults;
      hd_fd_close(reader);
      if (hd_current_worker() != 1) ++faults;
    }
    ++finished;
    hd_callback_post(nullptr);
  };
  // A post rouses only a worker that is parked, and the bound thread may end between two passes.
  const auto now_if_done = [](void* count) -> hd_time {
    return *static_cast<std::atomic<int>*>(count) == 3 ? HD_NO_WAIT : HD_FOREVER;
  };
  hd_band_add_deadline_source(1, now_if_done, &finished);
  spawn(errands);
  spawn(errands);
  spawn(errands, {.flags = HD_THREAD_BOUND});
  while (finished != 3) pass(1, HD_FOREVER);
  CHECK(faults == 0);
}

TEST_CASE("timers and callbacks go on while the host's OS thread is held up", "[bands]") {
  Loop loop;
  const Started runtime({loop.drives(1, 255)});
  Semaphore slept;
  Semaphore called;
  Callback callback(kHigh, [&] { called.post(); });
  const Body blocks = [&] {
    slept.wait();
    callback.post();
    called.wait();
  };
  bool finished = false;
  const Body caller = [&] {
    spawn([&] {
      hd_sleep_until(hd_after(kMillisecond));
      slept.post();
    });
    foreign(blocks, HD_FOREIGN_BLOCKS);
    finished = true;
  };
  SECTION("by a foreign call in a pass") {
    spawn(caller);
    CHECK(pass(0) == 1);
  }
  SECTION("by hd_enter between passes") {
    pass(0);
    spawn([] {});  // The worker now waits for a pass, and is not vacant.
    CHECK(enter(caller) == HD_OK);
  }
  CHECK(finished);
}

TEST_CASE("a post that names no callback wakes the most urgent parked worker", "[bands]") {
  Loop loops[3];
  std::vector<std::thread> hosts;
  std::atomic<hd_status> last_pass{HD_OK};
  {
    const Started runtime(
        {loops[0].drives(1, 99), loops[1].drives(100, 199), loops[2].drives(200, 255)});
    hosts.emplace_back([&] {
      pass(0, HD_FOREVER);
      last_pass = hd_band_run_pass(0, HD_FOREVER, nullptr);
    });
    hosts.emplace_back([] { pass(1, HD_FOREVER); });
    host_waits_until([] { return status_of(0).parked + status_of(1).parked == 2; });
    CHECK(hd_band_run_pass(0, HD_NO_WAIT, nullptr) == HD_INVALID);
    CHECK(hd_callback_post(nullptr) == HD_OK);
    hosts[1].join();
    CHECK(std::vector<int>{loops[0].unparks, loops[1].unparks, loops[2].unparks} ==
          std::vector{0, 1, 0});
    hd_callback_post(nullptr);
    host_waits_until([] { return status_of(0).wakeups == 1 && status_of(0).parked == 1; });
  }
  hosts[0].join();
  CHECK(last_pass == HD_CLOSED);
}

TEST_CASE("between passes the monitor awaits descriptors asleep in the poller", "[bands]") {
  Loop loop;
  const Bands bands = {loop.drives(1, 255)};
  hd_options options = options_for(bands);
  options.poller = GENERATE(HD_POLLER_EPOLL, HD_POLLER_POLL);
  REQUIRE(hd_start(&options) == HD_OK);
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  std::atomic<int> received{0};
  spawn([&] {
    hd_fd reader = 0;
    if (hd_fd_adopt(ends[0], 0, &reader) != HD_OK) std::abort();
    size_t count = 0;
    for (char byte = 0; hd_fd_read(reader, &byte, 1, HD_FOREVER, &count) == HD_OK;) ++received;
    hd_fd_close(reader);
  });
  pass(0);
  const auto sleeps_in_poller = [] {
    return monitor_has_stopped_watching() && heddle::sched::event_seat_is_taken();
  };
  for (int sent = 1; sent <= 3; ++sent) {
    host_waits_until(sleeps_in_poller);
    CHECK(write(ends[1], "!", 1) == 1);
    while (received != sent) pass(0, HD_FOREVER);
  }
  host_waits_until(sleeps_in_poller);
  CHECK(hd_shutdown(HD_FOREVER, HD_SHUTDOWN_WAIT_FOREIGN) == HD_OK);
  close(ends[1]);
}

TEST_CASE("a monitor that sleeps until a far timer hears of a worker that wakes", "[bands]") {
  Loop loop;
  const Bands bands = {loop.drives(1, 255)};
  hd_options options = options_for(bands);
  options.slice_us = 100;
  REQUIRE(hd_start(&options) == HD_OK);
  pass(0);
  const hd_entry spin_beside_another = [](void*) -> void* {
    spawn([] { hd_sleep_until(hd_after(kHour)); });
    Gate gate;
    const HostThread opener([&] {
      host_waits_until(monitor_has_stopped_watching);
      gate.open();
    });
    gate.wait();
    std::atomic<bool> other_ran{false};
    const hd_thread other = spawn([&] { other_ran = true; });
    spin_until(other_ran);
    join(other);
    return nullptr;
  };
  CHECK(hd_enter(nullptr, spin_beside_another, nullptr, nullptr) == HD_OK);
  CHECK(hd_shutdown(HD_FOREVER, HD_SHUTDOWN_WAIT_FOREIGN) == HD_OK);
}
