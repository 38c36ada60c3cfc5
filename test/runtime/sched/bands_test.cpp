// Bands, callbacks, and workers that the host drives.
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <semaphore>
#include <tuple>

#include "support/death.h"
#include "support/priorities.h"

using namespace heddle::test;

namespace {

constexpr int64_t kHour = 3'600'000 * kMillisecond;

using Bands = std::vector<hd_band>;

hd_band band(uint32_t lowest, uint32_t highest, hd_band rest = {}) {
  rest.size = sizeof rest;
  rest.lowest = lowest;
  rest.highest = highest;
  return rest;
}

hd_options options_for(const Bands& bands) {
  return {.size = sizeof(hd_options),
          .flags = HD_IGNORE_ENVIRONMENT,
          .bands = bands.data(),
          .band_count = bands.size()};
}

// The main thread is in the middle one.
Bands three_bands() { return {band(1, 99), band(100, 199), band(200, 255)}; }

hd_band_status status_of(uint32_t index) {
  hd_band_status status{.size = sizeof status};
  if (hd_band_get_status(index, &status) != HD_OK) std::abort();
  return status;
}

class Callback {
 public:
  Callback(uint32_t level, Body body) : body_(std::move(body)) {
    const auto call = [](void* erased) { (*static_cast<Body*>(erased))(); };
    if (hd_callback_bind(&callback_, level, call, &body_) != HD_OK) std::abort();
  }
  Callback(const Callback&) = delete;
  ~Callback() { unbind(HD_FOREVER); }

  hd_status post() { return hd_callback_post(&callback_); }
  hd_status unbind(hd_time deadline) { return hd_callback_unbind(&callback_, deadline); }

 private:
  hd_callback callback_{};
  Body body_;
};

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

class Started {
 public:
  explicit Started(const Bands& bands) {
    const hd_options options = options_for(bands);
    REQUIRE(hd_start(&options) == HD_OK);
  }
  Started(const Started&) = delete;
  ~Started() { CHECK(hd_shutdown(HD_FOREVER, HD_SHUTDOWN_WAIT_FOREIGN) == HD_OK); }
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

}  // namespace

TEST_CASE("bands with gaps, overlaps or nonsense are refused", "[bands]") {
  const auto complaint = [](const Bands& bands) {
    const hd_options options = options_for(bands);
    REQUIRE(hd_start(&options) == HD_INVALID);
    return std::string(hd_start_error());
  };
  CHECK(complaint({band(1, 9), band(20, 255)}) ==
        "the bands leave a gap: levels 10 to 19 are in none");
  CHECK(complaint({band(1, 254)}) == "the bands leave a gap: levels 255 to 255 are in none");
  CHECK(complaint({band(1, 20), band(20, 255)}) == "bands 0 and 1 overlap at level 20");
  CHECK(complaint({band(1, 256)}).starts_with("band 0: its levels"));
  CHECK(complaint({band(1, 255), band(9, 8)}).starts_with("band 1: its levels"));
  CHECK(complaint({band(1, 255, {.os_priority = 100})}).starts_with("band 0: its OS priority"));
  CHECK(complaint({band(1, 255, {.park_resolution = 1})}).starts_with("band 0: only a host"));
  CHECK(complaint({hd_band{}}).starts_with("hd_options: bands"));
}

TEST_CASE("a worker runs its own band only, and a thread follows its level", "[bands]") {
  const Bands bands = three_bands();
  run(options_for(bands), [] {
    CHECK(hd_worker_count() == 3);
    CHECK(hd_set_worker_count(2) == HD_INVALID);
    CHECK(hd_current_worker() == 1);
    for (const uint32_t level : {1, 99, 100, 199, 200, 255}) {
      hd_priority_set(hd_self(), level);
      hd_poll(nullptr);
      CHECK(hd_current_worker() == level / 100);
    }
    // A less urgent band goes on beside a busy one; within it, the idle worker is no help.
    std::atomic<bool> spinning{false};
    std::atomic<bool> done{false};
    std::atomic<bool> lesser_ran{false};
    const hd_thread busy = spawn_at(kHigh, [&] {
      spinning = true;
      spin_until(done);
    });
    spin_until(spinning);
    const hd_thread lesser = spawn_at(kLow, [&] { lesser_ran = hd_current_worker() == 2; });
    hd_sleep_until(hd_after(2 * kMillisecond));
    CHECK(hd_thread_get_state(lesser) == HD_THREAD_RUNNABLE);
    join(lesser);  // It inherits a level of this band, and comes here.
    CHECK(lesser_ran);
    done = true;
    join(busy);
  });
}

TEST_CASE("a wake-up rouses only its band's worker", "[bands]") {
  const Bands bands = three_bands();
  run(options_for(bands), [] {
    const auto visit = [](uint32_t level) {
      Gate gate;
      const hd_thread thread = spawn_at(level, [&] { gate.open(); });
      gate.wait();
      until([&] { return status_of(level / 100).parked == 1; });
      until([&] { return hd_thread_get_state(thread) == HD_THREAD_ENDED; });
      join(thread);
    };
    visit(200);
    const uint64_t before = status_of(2).wakeups;
    for (int round = 0; round < 20; ++round) visit(kLow);
    CHECK(status_of(2).wakeups == before);
    CHECK(status_of(0).wakeups > 0);
  });
}

TEST_CASE("a band gets its OS priority, or says that it was refused", "[bands][os]") {
  const Bands bands = {band(1, 199), band(200, 255, {.os_priority = 7})};
  const int own_policy = sched_getscheduler(0);
  run(options_for(bands), [] {
    const auto os_priority_at = [](uint32_t level) {
      hd_priority_set(hd_self(), level);
      hd_poll(nullptr);
      sched_param parameters{};
      sched_getparam(0, &parameters);
      return static_cast<uint32_t>(parameters.sched_priority);
    };
    const hd_band_status status = status_of(1);
    CHECK(status.os_priority == (status.os_priority_error == 0 ? 7 : 0));
    CHECK(os_priority_at(200) == status.os_priority);
    CHECK(os_priority_at(100) == 0);
  });
  CHECK((sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == (own_policy & ~SCHED_RESET_ON_FORK));
}

TEST_CASE("a refused OS priority is reported, and the band runs all the same", "[bands][fork]") {
  const std::string words = last_words([] {
    constexpr uid_t kNobody = 65534;
    const rlimit none{0, 0};
    if (setrlimit(RLIMIT_RTPRIO, &none) != 0) return;
    // Root of a user namespace may have no other user to become, but has no privilege to lose.
    if (getuid() == 0) std::ignore = setuid(kNobody);
    const Bands bands = {band(1, 255, {.os_priority = 7})};
    run(options_for(bands), [] {
      std::fprintf(stderr, "error %d\n", status_of(0).os_priority_error);
      _exit(1);
    });
  });
  CHECK(words.starts_with("heddle: the OS refuses real-time priority 7 for band 0"));
  CHECK(words.ends_with("\nerror " + std::to_string(EPERM) + "\n"));
}

TEST_CASE("HEDDLE_BANDS is read strictly", "[bands]") {
  const auto start_with = [](const char* text) {
    setenv("HEDDLE_BANDS", text, 1);
    const hd_status status = hd_start(nullptr);
    unsetenv("HEDDLE_BANDS");
    return status;
  };
  for (const char* text : {"1", "1-", "1-255,", "1-255@", "1-255 ", "-1-255", "1-4294967551"}) {
    CHECK(start_with(text) == HD_INVALID);
    CHECK(std::string(hd_start_error()).starts_with("HEDDLE_BANDS=" + std::string(text) + ":"));
  }
  REQUIRE(start_with("200-255@0,1-199") == HD_OK);
  CHECK(hd_band_count() == 2);
  CHECK(status_of(1).highest == 199);
  CHECK(hd_shutdown(HD_FOREVER, 0) == HD_OK);
}

TEST_CASE("callbacks run by level and then as bound, and preempt nothing", "[bands]") {
  run_by_priority(1, [] {
    std::string log;
    Callback first(kLow, [&] { log += '1'; });
    Callback second(kLow, [&] { log += '2'; });
    Callback top(HD_LEVEL_HIGHEST, [&] { log += 'T'; });
    Callback high(kHigh, [&] {
      log += '(';
      top.post();
      spawn_at(HD_LEVEL_HIGHEST, [&] { log += 'u'; });
      hd_poll(nullptr);
      log += ')';
    });
    spawn_at(kMiddle, [&] { log += 'm'; });
    for (Callback* callback : {&second, &first, &second, &high, &top}) callback->post();
    hd_poll(nullptr);
    CHECK(log.empty());
    let_others_run();
    CHECK(log == "T()Tum12");
  });
}

TEST_CASE("unbinding drops a post, and waits for a run", "[bands]") {
  run_by_priority(1, [] {
    Gate gate;
    std::string log;
    Callback dropped(kLow, [&] { log += '?'; });
    Callback slow(kHigh, [&] { log += gate.wait() == HD_OK ? 's' : '?'; });
    Callback once(kMiddle, [&] { log += once.unbind(HD_FOREVER) == HD_OK ? 'o' : '?'; });
    for (Callback* callback : {&dropped, &slow, &once}) callback->post();
    CHECK(dropped.unbind(HD_FOREVER) == HD_OK);
    CHECK(dropped.post() == HD_INVALID);
    let_others_run();
    spawn_at(kLow, [&] { gate.open(); });
    CHECK(slow.unbind(HD_FOREVER) == HD_OK);
    CHECK(log.starts_with("s"));
    let_others_run();
    CHECK(log == "so");
    // A callback that is bound but not posted can wake nobody.
    const Callback idle(kLow, [] {});
    CHECK(hd_park(HD_FOREVER, nullptr, nullptr) == HD_DEADLOCK);
  });
}

TEST_CASE("no post from a signal handler or a thread is lost", "[bands]") {
  const Bands bands = three_bands();
  const bool banded = GENERATE(false, true);
  static Callback* posted_by_signal;
  const auto earlier = signal(SIGUSR2, [](int) { posted_by_signal->post(); });
  run(banded ? options_for(bands) : hd_options{.workers = 2, .policy = HD_POLICY_PRIORITY}, [] {
    constexpr int kRounds = 1000;
    const hd_thread main = hd_self();
    std::atomic<int> runs{0};
    Callback answer(HD_LEVEL_HIGHEST, [&] { hd_unpark(main); });
    Callback relay(kLow, [&] { ++runs, answer.post(); });
    posted_by_signal = &relay;
    for (int round = 0; round < kRounds; ++round) {
      raise(SIGUSR2);
      if (hd_park(HD_FOREVER, nullptr, nullptr) != HD_OK) break;
    }
    CHECK(runs == kRounds);
  });
  signal(SIGUSR2, earlier);
}

TEST_CASE("a post starts a worker that has no OS thread, also under a seed", "[bands]") {
  hd_options options = options_for({});
  options.policy = HD_POLICY_PRIORITY;
  options.seed = GENERATE(0, 1);
  REQUIRE(hd_start(&options) == HD_OK);
  std::binary_semaphore called{0};
  {
    Callback callback(kHigh, [&] { called.release(); });
    CHECK(callback.post() == HD_OK);
    called.acquire();
  }
  CHECK(hd_shutdown(HD_FOREVER, HD_SHUTDOWN_WAIT_FOREIGN) == HD_OK);
}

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
  std::binary_semaphore slept{0};
  std::binary_semaphore called{0};
  Callback callback(kHigh, [&] { called.release(); });
  Body blocks = [&] {
    slept.acquire();
    callback.post();
    called.acquire();
  };
  const hd_entry call = [](void* body) -> void* {
    (*static_cast<Body*>(body))();
    return nullptr;
  };
  bool finished = false;
  Body caller = [&] {
    spawn([&] {
      hd_sleep_until(hd_after(kMillisecond));
      slept.release();
    });
    hd_foreign_call(call, &blocks, HD_FOREIGN_BLOCKS);
    finished = true;
  };
  SECTION("by a foreign call in a pass") {
    spawn(caller);
    CHECK(pass(0) == 1);
  }
  SECTION("by hd_enter between passes") {
    pass(0);
    spawn([] {});  // The worker now waits for a pass, and is not vacant.
    CHECK(hd_enter(nullptr, call, &caller, nullptr) == HD_OK);
  }
  CHECK(finished);
}

TEST_CASE("a lone thread can be suspended in a foreign call", "[bands]") {
  const Started runtime(three_bands());
  static std::atomic<hd_thread> lone;
  static std::binary_semaphore may_return{0};
  lone = 0;
  std::thread host([] {
    const hd_entry body = [](void*) {
      const hd_entry blocks = [](void* self) -> void* {
        lone = *static_cast<hd_thread*>(self);
        may_return.acquire();
        return nullptr;
      };
      hd_thread self = hd_self();
      return hd_foreign_call(blocks, &self, 0);
    };
    hd_enter(nullptr, body, nullptr, nullptr);
  });
  host_waits_until([] { return lone != 0; });
  CHECK(hd_suspend(lone, HD_FOREVER) == HD_OK);
  CHECK(hd_resume(lone) == HD_OK);
  may_return.release();
  host.join();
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
