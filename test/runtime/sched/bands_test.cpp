// Which levels belong to which worker, and at which priority of the OS it runs.
#include <sched.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <tuple>

#include "banded.h"
#include "support/death.h"

using namespace heddle::test;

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

TEST_CASE("a lone thread can be suspended in a foreign call", "[bands]") {
  const Started runtime(three_bands());
  std::atomic<hd_thread> lone = 0;
  Semaphore may_return;
  std::thread host([&] {
    enter([&] {
      foreign([&, self = hd_self()] {
        lone = self;
        may_return.wait();
      });
    });
  });
  host_waits_until([&] { return lone != 0; });
  CHECK(hd_suspend(lone, HD_FOREVER) == HD_OK);
  CHECK(hd_resume(lone) == HD_OK);
  may_return.post();
  host.join();
}
