// `heddle run`, `--emit-llvm` and the help, as a user runs them.
#include "cli/command.h"

namespace heddle::cli {
namespace {

TEST_CASE("help and version go to stdout", "[cli]") {
  const Outcome help = heddle({"--help"});
  CHECK(help.status == 0);
  for (const char* word : {"run", "build", "test", "--emit-llvm"}) CHECK(contains(help.out, word));
  CHECK(contains(heddle({"test", "--help"}).out, "--gc-stress"));
  const Outcome version = heddle({"--version"});
  CHECK(version.status == 0);
  CHECK(version.out.starts_with("heddle "));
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

}  // namespace
}  // namespace heddle::cli
