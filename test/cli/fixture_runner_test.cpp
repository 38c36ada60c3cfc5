// `heddle test`, and the processes and diffs that it is made of.
#include "cli/command.h"
#include "cli/fixtures/diff.h"

namespace heddle::cli {
namespace {

void write_fixture(const std::string& name, const std::string& program, const std::string& out) {
  write(name + ".rb", program);
  write(name + ".out", out);
}

TEST_CASE_METHOD(InScratch, "test passes fixtures that do what they say", "[cli]") {
  write_fixture("t/exit",
                "# Prose: ignored\r\n# exit: 3\r\n# stderr: oops\r\nwarn 'oops'\nexit 3\n", "");
  write_fixture("t/deep/refused", "# fixture-format: 1\n# exit: 1\n# stderr: redo\nredo\n", "");
  write("t/helper.rb", "raise\n");
  const Outcome outcome = heddle({"test", "--jit", "--aot", "t"});
  CAPTURE(outcome.out);
  CHECK(outcome.status == 0);
  CHECK(contains(outcome.out, "no .out file: t/helper.rb"));
  CHECK(outcome.out.ends_with("\n2 passed, 0 failed\n"));
}

TEST_CASE_METHOD(InScratch, "test says why each fixture failed", "[cli]") {
  write_fixture("output", "puts 1, 2\n", "1\n3\n");
  write_fixture("status", "exit 4\n", "");
  write_fixture("stderr", "# stderr: wanted\nwarn 'other'\n", "");
  write_fixture("future", "# fixture-format: 2\n", "");
  write_fixture("malformed", "# exit: soon\n", "");
  const Outcome outcome = heddle({"test", "."});
  CAPTURE(outcome.out);
  CHECK(outcome.status == 1);
  for (const char* part : {" 1\n-3\n+2\n", "exit status 4, expected 0", "stderr lacks 'wanted'",
                           "format '2' is unknown", "not 'soon'"}) {
    CHECK(contains(outcome.out, part));
  }
  CHECK(outcome.out.ends_with("\n0 passed, 5 failed\n"));
}

TEST_CASE_METHOD(InScratch, "test stops a fixture at the time limit", "[cli]") {
  write_fixture("spin", "loop { }\n", "");
  const Outcome outcome = heddle({"test", "--timeout", "1", "spin.rb"});
  CHECK(outcome.status == 1);
  CHECK(contains(outcome.out, "ran past the time limit"));
}

TEST_CASE_METHOD(InScratch, "test runs every combination of modes", "[cli]") {
  write_fixture("log", R"ruby(# gc-stress-scale: 10
    File.open("log", "a") { it.puts "#{ENV["HEDDLE_WORKERS"]}/#{ENV["HEDDLE_GC_STRESS"]}" })ruby",
                "");
  CHECK(heddle(
            {"test", "--aot", "--workers", "1,2", "--gc-stress", "0,50", "--repeat", "2", "log.rb"})
            .status == 0);
  CHECK(read("log") == "1/\n1/500\n2/\n2/500\n1/\n1/500\n2/\n2/500\n");
}

TEST_CASE_METHOD(InScratch, "a fixture's own environment wins over the modes", "[cli]") {
  write_fixture("log", R"ruby(# heddle-env: HEDDLE_WORKERS=3
    # heddle-env: GREETING=a b=c
    File.open("log", "a") { it.puts "#{ENV["HEDDLE_WORKERS"]}/#{ENV["GREETING"]}" })ruby",
                "");
  CHECK(heddle({"test", "--workers", "1,2", "log.rb"}).status == 0);
  CHECK(read("log") == "3/a b=c\n");
  write_fixture("bad", "# heddle-env: GREETING\n", "");
  CHECK(contains(heddle({"test", "bad.rb"}).out, "needs NAME=VALUE, not 'GREETING'"));
}

TEST_CASE_METHOD(InScratch, "test does not pass when it has nothing to check", "[cli]") {
  check_one_line_error(heddle({"test", "."}), 1, "no fixture");
  check_one_line_error(heddle({"test", "missing"}), 1, "missing");
  write("alone.rb", "");
  const Outcome outcome = heddle({"test", "alone.rb"});
  CHECK(outcome.status == 1);
  CHECK(contains(outcome.out, "alone.out"));
}

TEST_CASE("a process is over when it exits, whoever still holds its pipes", "[cli]") {
  const Outcome outcome = run_process({{"sh", "-c", "sleep 1000 & echo started"}});
  CHECK(outcome.ending == Outcome::Ending::Exited);
  CHECK(outcome.out == "started\n");
}

TEST_CASE("a process that prints without end is stopped", "[cli]") {
  CHECK(run_process({{"yes"}}).ending == Outcome::Ending::TooMuchOutput);
}

TEST_CASE("a diff shows changed lines with a little context", "[cli]") {
  CHECK(diff("a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n", "a\nb\nc\nD\ne\nf\ng\nh\ni\nj") ==
        "--- expected\n+++ actual\n@@ line 2 @@\n b\n c\n-d\n+D\n e\n f\n...\n h\n i\n-j\n+j\n"
        "\\ no newline at the end\n");
}

}  // namespace
}  // namespace heddle::cli
