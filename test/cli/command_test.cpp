// The `heddle` command, run as a user runs it.
#include "cli/command.h"

#include "cli/fixtures/diff.h"

namespace heddle::cli {
namespace {

void write_fixture(const std::string& name, const std::string& program, const std::string& out) {
  write(name + ".rb", program);
  write(name + ".out", out);
}

TEST_CASE("help and version go to stdout", "[cli]") {
  const Outcome help = heddle({"--help"});
  CHECK(help.status == 0);
  for (const char* word : {"run", "build", "test", "--emit-llvm"}) CHECK(contains(help.out, word));
  CHECK(contains(heddle({"test", "--help"}).out, "--gc-stress"));
  const Outcome version = heddle({"--version"});
  CHECK(version.status == 0);
  CHECK(version.out.starts_with("heddle "));
}

TEST_CASE("a wrong command line gets one line and status 2", "[cli]") {
  check_one_line_error(heddle({}), 2, "expected a command");
  check_one_line_error(heddle({"runn", "a.rb"}), 2, "unknown command 'runn'");
  check_one_line_error(heddle({"a.rb"}), 2, "unknown command 'a.rb'");
  check_one_line_error(heddle({"--fast"}), 2, "--fast");
  check_one_line_error(heddle({"run"}), 2, "FILE");
  check_one_line_error(heddle({"run", "--fast", "a.rb"}), 2, "--fast");
  check_one_line_error(heddle({"build", "a.rb"}), 2, "-o");
  check_one_line_error(heddle({"test", "--workers", "0", "."}), 2, "--workers");
}

TEST_CASE_METHOD(InScratch, "run passes on every argument, and the exit status", "[cli]") {
  write("-a b.rb", "p $0, ARGV\nexit 7\n");
  const Outcome outcome =
      heddle({"run", "--tiering", "off", "--", "-a b.rb", "--help", "--", "[1,2]", "", "run"});
  CHECK(outcome.out == "\"-a b.rb\"\n[\"--help\", \"--\", \"[1,2]\", \"\", \"run\"]\n");
  CHECK(outcome.status == 7);
}

TEST_CASE_METHOD(InScratch, "nothing runs if the program is refused", "[cli]") {
  write("a.rb", "puts 1\nloop { redo }\n");
  const Outcome outcome = heddle({"run", "a.rb"});
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK(outcome.err == "a.rb:2:8: redo is not supported\nloop { redo }\n       ^\n");
}

TEST_CASE_METHOD(InScratch, "what is not a program gets one line and status 1", "[cli]") {
  write("latin1.rb", "puts 'caf\xE9'\n");
  write("binary.rb", std::string("\177ELF\0\1", 6));
  write("fine.rb", "puts 1\n");
  check_one_line_error(heddle({"run", "missing.rb"}), 1, "missing.rb: No such file");
  check_one_line_error(heddle({"run", "."}), 1, "Is a directory");
  check_one_line_error(heddle({"run", "binary.rb"}), 1, "binary file");
  check_one_line_error(heddle({"run", "latin1.rb"}), 1, "latin1.rb:1:10: invalid UTF-8");
  check_one_line_error(heddle({"run", "/dev/zero"}), 1, "limit of 16 MiB");
  check_one_line_error(heddle({"run", "fine.rb"}, {"HEDDLE_WORKERS=many"}), 1, "HEDDLE_WORKERS");
}

TEST_CASE_METHOD(InScratch, "build takes any file name, and a failure harms no file", "[cli]") {
  write("-it's a.rb", "p ARGV\n");
  REQUIRE(heddle({"build", "--output=-my \"app\"", "--", "-it's a.rb"}).status == 0);
  CHECK(run_process({{"./-my \"app\"", "x"}}).out == "[\"x\"]\n");

  write("broken.rb", "def\n");
  write("app", "old");
  CHECK(heddle({"build", "broken.rb", "-o", "app"}).status == 1);
  CHECK(read("app") == "old");
  write("a.rb", "1\n");
  check_one_line_error(heddle({"build", "a.rb", "-o", "./a.rb"}), 2, "overwrite");
  CHECK(read("a.rb") == "1\n");
  check_one_line_error(heddle({"build", "a.rb", "-o", "no/such/app"}), 1, "no/such/app");
}

TEST_CASE_METHOD(InScratch, "--emit-llvm shows the polls and runs nothing", "[cli]") {
  write("a.rb", "File.write('ran', '')\nnil until $stop\n");
  for (const Words& arguments :
       {Words{"--emit-llvm", "a.rb"}, Words{"run", "--emit-llvm", "a.rb"}}) {
    const Outcome outcome = heddle(arguments);
    CHECK(outcome.status == 0);
    CHECK(contains(outcome.out, "@hd_poll_slow"));
  }
  CHECK(heddle({"build", "a.rb", "--emit-llvm", "--no-polls", "-o", "a.ll"}).status == 0);
  CHECK(contains(read("a.ll"), "@main("));
  CHECK_FALSE(contains(read("a.ll"), "@hd_poll_slow"));
  CHECK_FALSE(fs::exists("ran"));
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
