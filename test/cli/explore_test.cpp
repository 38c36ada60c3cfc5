// `heddle run --seed` and `heddle explore`.
#include <set>

#include "cli/command.h"

namespace heddle::cli {
namespace {

const char* const kInterleaving = R"(
log = []
%w[a b c].map { |name| Thread.new { 30.times { log << name; print name } } }.each(&:join)
puts "", log.join
)";

const char* const kLostUpdate = R"(
count = 0
2.times.map { Thread.new { count += 1 } }.each(&:join)
p ARGV
exit(count == 2)
)";

// The rest of the line that has `label`, or nothing.
std::string text_after(const std::string& text, const std::string& label) {
  const size_t at = text.find(label);
  if (at == std::string::npos) return {};
  const size_t start = at + label.size();
  return text.substr(start, text.find('\n', start) - start);
}

Outcome shell(const std::string& command) {
  return run_process({{"sh", "-c", "heddle() { " HEDDLE_COMMAND " \"$@\"; }; " + command}});
}

// The command that `explore` printed must give the very run that it showed.
void check_replay(const Outcome& explored) {
  const Outcome replayed = shell(text_after(explored.out, "replay it with: "));
  CHECK(explored.out.starts_with(replayed.out + "run "));
  CHECK(explored.err.ends_with("\n" + replayed.err));
}

// Those that have a twin called NAME_fixed.rb.
std::vector<fs::path> classic_bugs() {
  std::set<fs::path> bugs;
  for (const fs::path& file : fs::directory_iterator(HEDDLE_FIXTURES "/bugs")) {
    if (file.extension() == ".rb" && !file.string().ends_with("_fixed.rb")) bugs.insert(file);
  }
  return {bugs.begin(), bugs.end()};
}

TEST_CASE("explore finds each classic bug, and its seed replays it", "[cli][explore]") {
  REQUIRE(classic_bugs().size() >= 10);
  for (const fs::path& bug : classic_bugs()) {
    const Outcome explored = heddle({"explore", bug});
    CAPTURE(bug, explored.out, explored.err);
    REQUIRE(explored.status == 1);
    CHECK(text_after(explored.out, " of 1000 failed: ") == text_after(read(bug), "# explore: "));
    check_replay(explored);
  }
}

TEST_CASE("explore passes the corrected twin of each classic bug", "[cli][explore][twins]") {
  for (const fs::path& bug : classic_bugs()) {
    const Outcome explored =
        heddle({"explore", "--runs", "500", fs::path(bug).replace_extension() += "_fixed.rb"});
    CAPTURE(bug, explored.err);
    CHECK(explored.status == 0);
    CHECK(explored.out == "500 runs passed\n");
  }
}

TEST_CASE_METHOD(InScratch, "a seed fixes the schedule, the clock, randomness and addresses",
                 "[cli][seed]") {
  write("a.rb", kInterleaving + std::string(R"(
reader, writer = IO.pipe
Thread.new { sleep 3600; writer.puts Time.now.utc.strftime("%F %H:%M") }
puts reader.gets
garbage = 2.times.map { Thread.new { (1..700_000).sum { |i| [i, i.to_s].size } } }.sum(&:value)
p garbage, GC.count, rand, Object.new, Object.new.hash, Time.now.nsec, Process.times.utime
)"));
  const Outcome first = heddle({"run", "--seed", "1", "a.rb"});
  CHECK(first.status == 0);
  CHECK(contains(first.out, "2025-01-01 01:00\n"));
  CHECK(heddle({"run", "a.rb"}, {"HEDDLE_SEED=1", "HEDDLE_WORKERS=4"}).out == first.out);
  CHECK(shell("heddle run --seed=1 a.rb > file && cat file").out == first.out);
  CHECK(heddle({"run", "--seed", "2", "a.rb"}).out != first.out);
}

TEST_CASE_METHOD(InScratch, "a slow reader of the output reorders no threads", "[cli][seed]") {
  write("a.rb", R"(
Thread.new { 3.times { $stdout.write("." * 50_000); warn "wrote" } }
8.times { |i| warn i; sleep 0.00001 }
)");
  CHECK(shell("heddle run --seed 1 a.rb | (sleep 0.3; wc -c)").err ==
        shell("heddle run --seed 1 a.rb > /dev/null").err);
}

TEST_CASE_METHOD(InScratch, "under a seed a child gets real time, and timeouts still come",
                 "[cli][seed]") {
  write("a.rb", R"(
require "timeout"
puts Timeout.timeout(600) { `sleep 0.05; echo child` }
pid = spawn("sleep 600")
Timeout.timeout(0.05) { Process.wait(pid) } rescue puts $!.class
Process.kill(:KILL, pid)
Process.wait(pid)
Timeout.timeout(0.05) { loop {} } rescue puts $!.class
sleep 3600
)");
  CHECK(heddle({"run", "--seed", "0", "a.rb"}).out == "child\nTimeout::Error\nTimeout::Error\n");
}

TEST_CASE_METHOD(InScratch, "under a seed strict priorities keep their order, on virtual time",
                 "[cli][seed]") {
  write("a.rb", R"(
done = false
urgent = Thread.new { sleep 0.01; done = true; sleep 3600; puts :late }
urgent.priority = 1
nil until done
3.times.map { |i| Thread.new { 2.times { print i } } }.each(&:join)
urgent.join
)");
  for (const char* seed : {"1", "2", "3"}) {
    CHECK(heddle({"run", "--seed", seed, "a.rb"}, {"HEDDLE_POLICY=priority"}).out ==
          "001122late\n");
  }
}

TEST_CASE_METHOD(InScratch, "an executable obeys HEDDLE_SEED, and has switch points if asked",
                 "[cli][seed]") {
  write("a.rb", kInterleaving);
  write("lost.rb", kLostUpdate);
  REQUIRE(heddle({"build", "a.rb", "-o", "a"}).status == 0);
  REQUIRE(heddle({"build", "--switch-points", "lost.rb", "-o", "lost"}).status == 0);
  std::set<std::string> outputs;
  std::set<int> statuses;
  for (int seed = 0; seed < 60; ++seed) {
    const Words environment = {"HEDDLE_SEED=" + std::to_string(seed)};
    const std::string output = run_process({{"./a"}, environment}).out;
    CHECK(run_process({{"./a"}, environment}).out == output);
    outputs.insert(output);
    statuses.insert(run_process({{"./lost"}, environment}).status);
  }
  CHECK(outputs.size() >= 40);
  CHECK(statuses == std::set{0, 1});
  check_one_line_error(run_process({{"./a"}, {"HEDDLE_SEED=18446744073709551616"}}), 1,
                       "the seed must be");
}

TEST_CASE_METHOD(InScratch, "explore passes arguments on, and shows only the run that fails",
                 "[cli][explore]") {
  write("a.rb", kLostUpdate);
  const Outcome explored = heddle({"explore", "a.rb", "it's", "--runs", "500", "--", "--runs"});
  CHECK(explored.status == 1);
  CHECK(explored.out.starts_with("[\"it's\", \"--runs\"]\nrun "));
  CHECK(contains(explored.out, " of 500 failed: exit status 1\n"));
  CHECK(explored.err.starts_with("exploring: run 1/500\n"));
  check_replay(explored);

  write("b.rb", "exit(gets == \"line\\n\")");
  write("input", "line\n");
  CHECK(shell("heddle explore --runs 3 b.rb < input").out == "3 runs passed\n");
  write("input", "another line\n");
  const std::string out = shell("HEDDLE_SLICE_US=50 heddle explore b.rb < input").out;
  CHECK(contains(out, "HEDDLE_SLICE_US=50 heddle run --seed 1 b.rb < /"));
}

TEST_CASE_METHOD(InScratch, "explore stops a run that never ends", "[cli][explore]") {
  write("a.rb", "puts 'started'; sleep");
  const Outcome explored = heddle({"explore", "--timeout", "1", "--seed", "7", "a.rb"});
  CHECK(explored.status == 1);
  CHECK(contains(explored.out, "no end after 1 s"));
  CHECK(contains(explored.out, "heddle run --seed 7 a.rb\n"));
}

TEST_CASE("a bad seed or number of runs gets one line", "[cli][seed]") {
  check_one_line_error(heddle({"run", "--seed", "-1", "a.rb"}), 2, "--seed must be");
  check_one_line_error(heddle({"run", "--seed", "1x", "a.rb"}), 2, "--seed must be");
  check_one_line_error(heddle({"explore", "a.rb", "--runs", "0"}), 2, "--runs must be");
  check_one_line_error(heddle({"explore", "a.rb", "--rnus", "5"}), 2, "--rnus");
  check_one_line_error(heddle({"explore", "missing.rb"}), 1, "missing.rb");
}

}  // namespace
}  // namespace heddle::cli
