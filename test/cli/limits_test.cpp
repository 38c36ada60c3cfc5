// Programs at and past the limits of nesting and size.
#include "cli/command.h"

namespace heddle::cli {
namespace {

// Each @ in `text` becomes the number of the copy.
std::string repeat(std::string_view text, int count) {
  std::string copies;
  for (int copy = 0; copy < count; ++copy) {
    for (const char byte : text) copies += byte == '@' ? std::to_string(copy) : std::string{byte};
  }
  return copies;
}

std::string nest(std::string_view opener, std::string_view core, std::string_view closer,
                 int depth) {
  return repeat(opener, depth).append(core) + repeat(closer, depth);
}

Outcome run_source(const std::string& source) {
  write("a.rb", source);
  return heddle({"run", "a.rb"});
}

void check_refused(const Outcome& outcome, const std::string& limit) {
  CAPTURE(outcome.err.substr(0, 300));
  CHECK(outcome.status == 1);
  CHECK(contains(outcome.err, "the limit of " + limit));
}

TEST_CASE_METHOD(InScratch, "nesting runs just under its limit and is refused over it",
                 "[limits]") {
  using Form = std::pair<const char*, const char*>;
  const auto [opener, closer] =
      GENERATE(Form{"(", ")"}, Form{"[", "][0]"}, Form{"Integer(", ")"}, Form{"\"#{", "}\".to_i"},
               Form{"if $x.nil?\n", "\nend"}, Form{"begin\n", "\nrescue\nend"},
               Form{"1.then { ", " }"}, Form{"class A\n", "\nend"});
  CAPTURE(opener);
  check_prints(run_source("x = " + nest(opener, "1", closer, 990) + "\np x\n"), "1\n");
  check_refused(run_source("x = " + nest(opener, "1", closer, 1010)), "1000 levels");
}

TEST_CASE_METHOD(InScratch, "a chain runs just under its limit and is refused over it",
                 "[limits]") {
  const char* link = GENERATE(" * 1", ".abs", " && 1");
  check_prints(run_source("p(1" + repeat(link, 3990) + ")"), "1\n");
  check_refused(run_source("p(1" + repeat(link, 4010) + ")"), "4000 chained");
}

TEST_CASE_METHOD(InScratch, "the limits hold whatever the stack's size", "[limits]") {
  write("a.rb", "p(" + nest("(", "1" + repeat(" + 1", 2999), ")", 990) + ")");
  check_prints(
      run_process({{"sh", "-c", R"(ulimit -s 256 && exec "$0" run a.rb)", HEDDLE_COMMAND}}),
      "3000\n");
}

TEST_CASE_METHOD(InScratch, "a chain of required files has a limit", "[limits]") {
  constexpr int kFiles = 2010;
  for (int file = 0; file < kFiles; ++file) {
    write(std::to_string(file) + ".rb", "require_relative '" + std::to_string(file + 1) + "'");
  }
  write(std::to_string(kFiles) + ".rb", "p(" + nest("(", "1", ")", 990) + ")");
  check_prints(heddle({"run", "20.rb"}), "1\n");
  check_refused(heddle({"run", "0.rb"}), "2000 levels");
}

TEST_CASE_METHOD(InScratch, "a file and a program have a largest size", "[limits]") {
  constexpr size_t kLargestFile = size_t{16} << 20;
  check_prints(run_source("p 1 #" + std::string(kLargestFile - 5, ' ')), "1\n");
  check_refused(run_source("p 1 #" + std::string(kLargestFile - 4, ' ')), "16 MiB");
  check_refused(run_source("def f\n" + repeat("1;1;1;1;1\n", 400'001) + "end"),
                "2000000 operations");
}

TEST_CASE_METHOD(InScratch, "ensure clauses cannot multiply without limit", "[limits]") {
  const auto doubling = [](int depth) {
    return "def f\n" + nest("begin\nreturn 1 if $x\nensure\n", "", "\nend", depth) + "\nend\np f";
  };
  check_prints(run_source(doubling(8)), "nil\n");
  check_refused(run_source(doubling(100)), "100000 operations");
}

// Each of these invites an algorithm whose time is a power of the size.
TEST_CASE_METHOD(InScratch, "long code of every shape runs", "[limits]") {
  const std::string source = GENERATE(
      "def f\n" + repeat("v@ = $x.to_i + @\n", 5000) + "v1\nend\np f",
      "p [" + repeat("'@',", 20'000) + "][1].to_i",
      "p defined?(1" + repeat(".abs", 3900) + ").size / 6",
      "class A; def []=(_, _); end; end; a = A.new\np(" + nest("a[", "1", "] = 1", 300) + ")",
      "class A\ndef initialize\n" + repeat("self.v@ = @\n", 1000) + "end\n" +
          repeat("attr_accessor :v@\n", 1000) + "end\np A.new.v999 - 998");
  CAPTURE(source.substr(0, 40));
  check_prints(run_source(source), "1\n");
}

TEST_CASE_METHOD(InScratch, "hot code that is too large to optimise is built as it is",
                 "[limits]") {
  write("a.rb", "def deep(x) = " + nest("[x].each { ", "x", " }", 100) + "\ndef long(x)\n" +
                    repeat("x = x + 1\n", 4000) + "x\nend\np 1000.times.sum { long(deep(it)[0]) }");
  check_prints(heddle({"build", "a.rb", "-o", "a"}), "");
  check_prints(run_process({{"./a"}}), "4499500\n");
}

// It is also built in two objects, one of them unoptimised.
TEST_CASE_METHOD(InScratch, "a recursion with frames larger than the stack's reserve is rescued",
                 "[limits]") {
  write("a.rb",
        "def hot(x) = x + 1\ndef deep(x)\n" + repeat("v@ = x\n", 1000) + "\"" +
            repeat("#{x.abs}", 12'000) + "\"\ndeep(x)\nend\np 1000.times.sum { hot(it) }\n" +
            "Fiber.new do deep(1)\nrescue SystemStackError\nputs $!.backtrace[1]\nend.resume");
  const std::string expected = "500500\na.rb:1004:in 'Object#deep'\n";
  check_prints(heddle({"run", "a.rb"}), expected);
  check_prints(heddle({"build", "a.rb", "-o", "a"}), "");
  check_prints(run_process({{"./a"}}), expected);
}

}  // namespace
}  // namespace heddle::cli
