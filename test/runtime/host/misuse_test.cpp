// Calls from the wrong state, and bad settings.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "support/death.h"
#include "support/host.h"
#include "support/objects.h"

using namespace heddle::test;

TEST_CASE("a call from the wrong state is a clear fatal error", "[host][death]") {
  const auto inside = [](const Body& body) { return last_words([&] { run({}, body); }); };
  CHECK(contains(inside([] { foreign([] { hd_alloc_inline(&bytes_type, 16); }); }),
                 "needs a green thread"));
  CHECK(contains(inside([] { foreign(hd_yield); }), "hd_yield needs a green thread"));
  CHECK(contains(inside([] { enter([] {}); }), "call it inside hd_foreign_call"));
  CHECK(
      contains(inside([] { hd_shutdown(HD_FOREVER, 0); }), "hd_shutdown was called from a green"));
  CHECK(contains(inside([] {
                   hd_preemption_disable();
                   hd_sleep_until(HD_FOREVER);
                 }),
                 "with preemption disabled"));
  CHECK(contains(last_words([] { hd_self(); }), "the runtime is not started"));

  const auto hook = [](const char* message) { std::fprintf(stderr, "hook: %s", message); };
  CHECK(last_words([&] {
          run({.on_fatal_error = hook}, hd_wake_token_release);
        }).starts_with("hook: hd_wake_token_release without a token"));
}

TEST_CASE("the environment overrides options, and a bad value is named", "[host]") {
  const auto with = [](const char* variable, const char* value, uint64_t flags = 0) {
    const hd_options options{.size = sizeof options, .flags = flags, .workers = 2};
    setenv(variable, value, 1);
    const hd_status status = hd_start(&options);
    unsetenv(variable);
    if (status != HD_OK) return std::string(hd_start_error());
    const uint32_t workers = hd_worker_count();
    hd_shutdown(HD_FOREVER, 0);
    return std::to_string(workers);
  };
  CHECK(with("HEDDLE_WORKERS", "3") == "3");
  CHECK(with("HEDDLE_WORKERS", "3", HD_IGNORE_ENVIRONMENT) == "2");
  CHECK(with("HEDDLE_WORKERS", "0") ==
        "HEDDLE_WORKERS=0: the number of workers must be a whole number from 1 to 256");
  for (const char* bad : {"-1", "2x", "1K", " 2", "99999999999999999999999"}) {
    CHECK(with("HEDDLE_WORKERS", bad).starts_with("HEDDLE_WORKERS="));
  }
  CHECK(with("HEDDLE_POLLER", "kqueue") ==
        "HEDDLE_POLLER=kqueue: the I/O back end must be epoll or poll");
  CHECK(with("HEDDLE_HEAP_MAX", "99999999999T").starts_with("HEDDLE_HEAP_MAX="));

  // A struct from an older release is shorter.
  const hd_options old{.size = offsetof(hd_options, slice_us), .workers = 1, .slice_us = 1};
  CHECK(hd_start(&old) == HD_OK);
  CHECK(hd_start(nullptr) == HD_INVALID);
  hd_shutdown(HD_FOREVER, 0);
}
