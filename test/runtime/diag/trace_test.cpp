// The trace's life in a host. test/observe reads traces in full.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

#include "support/death.h"
#include "support/green.h"

namespace heddle::test {
namespace {

class ScratchFile {
 public:
  ScratchFile() { close(mkstemp(path_)); }
  ScratchFile(const ScratchFile&) = delete;
  ~ScratchFile() { std::remove(path_); }

  const char* path() const { return path_; }
  std::string text() const {
    std::ifstream file(path_);
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  char path_[32] = "/tmp/heddle-trace-XXXXXX";
};

TEST_CASE("each start writes its own trace, which shutdown completes", "[stats]") {
  const ScratchFile file;
  for (const char* name : {"first run", "second run"}) {
    run({.workers = any_worker_count(), .trace = file.path()},
        [&] { join(spawn([&] { hd_thread_set_name(hd_self(), name); })); });
    CHECK(contains(file.text(), name));
    CHECK(file.text().ends_with("]}\n"));
  }
  CHECK_FALSE(contains(file.text(), "first run"));
}

TEST_CASE("a trace that cannot be written fails the start, and nothing else", "[stats]") {
  const hd_options options = {
      .size = sizeof options, .flags = HD_IGNORE_ENVIRONMENT, .trace = "/dev/null/trace"};
  CHECK(hd_start(&options) == HD_INVALID);
  CHECK(contains(hd_start_error(), "/dev/null/trace: cannot write"));
  run({}, [] { join(spawn([] {})); });
}

TEST_CASE("exit, a fatal error and a fault all save the trace", "[stats][fork]") {
  const int ending = GENERATE(0, 1, 2);
  const ScratchFile file;
  const std::string words = last_words([&] {
    run({.trace = file.path(), .stats = 1}, [&] {
      hd_thread_set_name(hd_self(), "doomed");
      if (ending == 0) std::exit(1);
      if (ending == 1) hd_preemption_enable();
      touch_forbidden_page();
    });
  });
  CAPTURE(ending, words);
  CHECK(contains(words, "switches") == (ending != 2));
  CHECK(contains(file.text(), "doomed"));
  CHECK(file.text().ends_with("]}\n"));
}

}  // namespace
}  // namespace heddle::test
