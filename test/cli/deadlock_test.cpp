// What the command prints about deadlocks, and what it must not.
#include "cli/command.h"

namespace heddle::cli {
namespace {

size_t occurrences(const std::string& text, const std::string& part) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos; at += part.size()) ++count;
  return count;
}

// The cycle comes first. On the stack that made the leaks, it could keep one with a stale word.
constexpr const char* kLeaksAndCycle = R"(def leak
  queue = Queue.new
  Thread.new do
    queue.pop
  end
end
GC.disable  # An early collection would report some of the leaks by themselves.
lock = Mutex.new
Thread.new { lock.synchronize { Thread.new { lock.lock }.join } }
Thread.pass until Thread.list.count(&:stop?) == 2
leaked = Thread.new { Array.new(1000) { leak } }.value
Thread.pass until leaked.all?(&:stop?)
GC.enable
2.times { GC.start }
p Thread.list.size
)";

TEST_CASE_METHOD(InScratch, "HEDDLE_DEADLOCK chooses which partial deadlocks are printed",
                 "[deadlock]") {
  write("stuck.rb", kLeaksAndCycle);
  const auto stderr_under = [](const std::string& mode) {
    const Outcome outcome = heddle({"run", "stuck.rb"}, {"HEDDLE_DEADLOCK=" + mode});
    CHECK(outcome.status == 0);
    CHECK(outcome.out == "1003\n");
    return outcome.err;
  };
  CHECK(stderr_under("off").empty());

  const std::string by_default = stderr_under("");
  CAPTURE(by_default);
  CHECK(occurrences(by_default, "deadlock") == 1);
  CHECK(contains(by_default, "a cycle of 2 threads"));

  const std::string reported = stderr_under("report");
  CAPTURE(reported);
  CHECK(occurrences(reported, "deadlock") == 2);
  CHECK(contains(reported, "1000 threads wait for a value from a channel (Thread::Queue)"));
  CHECK(occurrences(reported, "spawned at stuck.rb:3\n    at stuck.rb:4:in") == 1);

  check_one_line_error(heddle({"run", "stuck.rb"}, {"HEDDLE_DEADLOCK=yes"}), 1,
                       "cycles, report, raise or off");
}

TEST_CASE_METHOD(InScratch, "a cycle is printed once, though its main thread runs trap handlers",
                 "[deadlock]") {
  write("trapped.rb", R"(main = Thread.current
handled = Queue.new
trap("USR1") { handled << true }
lock = Mutex.new.lock
locker = Thread.new { lock.lock }
Thread.pass until locker.stop?
Thread.new do
  3.times do
    Thread.pass until main.stop?
    Process.kill("USR1", Process.pid)
    handled.pop
  end
  Thread.pass until main.stop?
  locker.kill
end
locker.join
)");
  const Outcome outcome = heddle({"run", "trapped.rb"}, {"HEDDLE_WORKERS=1"});
  CAPTURE(outcome.err);
  CHECK(outcome.status == 0);
  CHECK(occurrences(outcome.err, "a cycle of 2 threads") == 1);
}

// No cycle is made of retakings alone: each of those waits began before the one that it waits for.
TEST_CASE_METHOD(InScratch, "retaking the mutexes of conditions after a raise closes no new cycle",
                 "[deadlock]") {
  write("retake.rb", R"(def attempt
  thread = Thread.new do
    yield
  rescue ThreadError => e
    e.class
  end
  Thread.pass until thread.stop?
  thread
end
a, b, c = Array.new(3) { Mutex.new }
ready = ConditionVariable.new
threads = [attempt { a.synchronize { b.synchronize { ready.wait(b) } } },
           attempt { b.synchronize { c.synchronize { ready.wait(c) } } },
           attempt { c.synchronize { ready.broadcast; a.lock } }]
p threads.map(&:value).uniq
)");
  const Outcome outcome =
      heddle({"run", "retake.rb"}, {"HEDDLE_DEADLOCK=raise", "HEDDLE_WORKERS=1"});
  CAPTURE(outcome.err);
  CHECK(outcome.out == "[Heddle::DeadlockError]\n");
  CHECK(occurrences(outcome.err, "a cycle of") == 1);
}

TEST_CASE_METHOD(InScratch, "SIGQUIT from another process dumps spinning and parked threads",
                 "[deadlock]") {
  write("busy.rb", R"(reader, writer = IO.pipe
STDERR.reopen(writer)
started = false
spinner = Thread.new { started = true; loop {} }
spinner.name = "spinner"
Thread.pass until started
system("kill -QUIT #{Process.pid}")
nil until reader.gets.include?('"spinner" can run')
spinner.kill.join
system("kill -QUIT #{Process.pid}")
nil until reader.gets.include?("dump of 1 thread")
puts "still running"
)");
  const Outcome outcome = heddle({"run", "busy.rb"});
  CAPTURE(outcome.err);
  CHECK(outcome.out == "still running\n");
}

}  // namespace
}  // namespace heddle::cli
