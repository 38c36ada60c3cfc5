// Command lines, files, names and settings that are not what they should be.
#include "cli/command.h"

namespace heddle::cli {
namespace {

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

TEST_CASE_METHOD(InScratch, "what is not a program gets one line and status 1", "[cli]") {
  fs::create_symlink("loop.rb", "loop.rb");
  write("latin1.rb", "puts 'caf\xE9'\n");
  write("requires.rb", "require_relative 'comment'\n");
  write("comment.rb", "# caf\xE9\n");
  write("binary.rb", std::string("\177ELF\0\1", 6));
  write("utf16.rb", std::string("\xFF\xFEp\0 \0001\0", 8));
  check_one_line_error(heddle({"run", "missing.rb"}), 1, "missing.rb: No such file");
  check_one_line_error(heddle({"run", ""}), 1, "'': No such file");
  check_one_line_error(heddle({"run", "two\nlines.rb"}), 1, "lines.rb: No such file");
  check_one_line_error(heddle({"run", "loop.rb"}), 1, "symbolic links");
  check_one_line_error(heddle({"run", "."}), 1, "Is a directory");
  check_one_line_error(heddle({"--emit-llvm", "."}), 1, "Is a directory");
  check_one_line_error(heddle({"run", "binary.rb"}), 1, "binary file");
  check_one_line_error(heddle({"build", "utf16.rb", "-o", "a"}), 1, "binary file");
  check_one_line_error(heddle({"run", "latin1.rb"}), 1, "latin1.rb:1:10: invalid UTF-8");
  check_one_line_error(heddle({"run", "requires.rb"}), 1, "comment.rb:1:6: invalid UTF-8");
  check_one_line_error(heddle({"run", "/dev/zero"}), 1, "limit of 16 MiB");
}

TEST_CASE_METHOD(InScratch, "a bad setting gets one line, from the JIT and an executable",
                 "[cli]") {
  write("a.rb", "puts 1\n");
  check_prints(heddle({"build", "a.rb", "-o", "a"}), "");
  for (const std::string setting :
       {"HEDDLE_WORKERS=0", "HEDDLE_WORKERS=many", "HEDDLE_SLICE_US=1.5", "HEDDLE_STACK_SIZE=-1",
        "HEDDLE_POLLER=a\nb", "HEDDLE_GC_VERIFY=yes", "HEDDLE_INTERRUPT_SIGNAL=9",
        "HEDDLE_HEAP_MAX=lots", "HEDDLE_HEAP_MAX=1", "HEDDLE_HEAP_MAX=64K", "HEDDLE_BANDS=5-1",
        "HEDDLE_BANDS=1-9", "HEDDLE_BANDS=1-9,9-255"}) {
    const std::string name = setting.substr(0, setting.find('='));
    check_one_line_error(heddle({"run", "a.rb"}, {setting}), 1, name);
    check_one_line_error(run_process({{"./a"}, {setting}}), 1, name);
  }
}

TEST_CASE_METHOD(InScratch, "names that a shell or a linker would interpret stay names", "[cli]") {
  const std::string name =
      GENERATE("@list", "-Wl,-v", "-it's my \"app\"", "$(a) `b`; \\ %s\n'é\"/=x y");
  write(name + ".rb", "puts File.basename(__FILE__), ARGV\n");
  check_prints(heddle({"build", "--output=" + name, "--", name + ".rb"}), "");
  check_prints(run_process({{"./" + name, "x"}}), fs::path(name + ".rb\nx\n").filename());
}

TEST_CASE_METHOD(InScratch, "a build that is refused harms no file", "[cli]") {
  write("broken.rb", "def\n");
  write("app", "old");
  CHECK(heddle({"build", "broken.rb", "-o", "app"}).status == 1);
  CHECK(read("app") == "old");
  write("a.rb", "1\n");
  check_one_line_error(heddle({"build", "a.rb", "-o", "./a.rb"}), 2, "overwrite");
  CHECK(read("a.rb") == "1\n");
  check_one_line_error(heddle({"build", "a.rb", "-o", "no/such/app"}), 1, "no/such/app");
}

TEST_CASE_METHOD(InScratch, "a link that fails leaves the directory as it was", "[cli]") {
  // This cc writes half of its output first.
  write("bin/cc", "#!/bin/sh\nwhile [ \"$1\" != -o ]; do shift; done\necho half >\"$2\"\nexit 1\n");
  fs::permissions("bin/cc", fs::perms::owner_all);
  write("a.rb", "1\n");
  write("out/app", "old");
  for (const char* directory : {"bin", "nowhere"}) {
    const Outcome outcome =
        heddle({"build", "a.rb", "-o", "out/app"}, {"PATH=" + fs::absolute(directory).string()});
    CHECK(outcome.status == 1);
    CHECK(contains(outcome.err, "cc"));
    CHECK(read("out/app") == "old");
    CHECK(std::distance(fs::directory_iterator("out"), {}) == 1);
  }
}

}  // namespace
}  // namespace heddle::cli
