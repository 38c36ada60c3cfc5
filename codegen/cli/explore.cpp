#include "cli/explore.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cerrno>
#include <chrono>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <optional>
#include <string_view>
#include <system_error>

#include "cli/fixtures/process.h"
#include "heddle/seed.h"

namespace heddle::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// How long a run that has failed may go on, to finish its report and perhaps end by itself.
constexpr auto kTimeToReport = 1s;
// Of a run that was stopped, only the end of the output is worth showing.
constexpr size_t kShownOfEndlessOutput = 16 << 10;

// What a run tells the explorer, in memory that they share.
struct Noticeboard {
  std::atomic<pid_t> process;
  std::atomic<const char*> failure;  // a literal, so at the same address in both
};
Noticeboard* noticeboard = nullptr;

void create_noticeboard() {
  void* memory =
      mmap(nullptr, sizeof(Noticeboard), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    throw std::system_error(errno, std::generic_category(), "cannot explore");
  noticeboard = static_cast<Noticeboard*>(memory);
  hd_set_failure_hook([](const char* what) {
    const char* none = nullptr;
    noticeboard->failure.compare_exchange_strong(none, what);
  });
}

// If stdin is a file, every run reads it from the same place. Anything else could be read only
// once.
class RepeatedInput {
 public:
  RepeatedInput() {
    if (struct stat file{}; fstat(STDIN_FILENO, &file) == 0 && S_ISREG(file.st_mode)) {
      start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
    }
  }

  bool exists() const { return start_ >= 0; }
  // Empty if there is none, or it has no name any more.
  std::string path() const {
    std::error_code unnamed;
    return exists() ? std::filesystem::canonical("/proc/self/fd/0", unnamed).string() : "";
  }
  void rewind() const {
    if (exists()) lseek(STDIN_FILENO, start_, SEEK_SET);
  }

 private:
  off_t start_ = -1;
};

// Decides when to stop a run that does not end.
class Supervisor {
 public:
  explicit Supervisor(std::chrono::seconds time_limit) : deadline_(Clock::now() + time_limit) {}

  bool should_stop() {
    const Clock::time_point now = Clock::now();
    if (!is_reporting_ && (noticeboard->failure != nullptr || now >= deadline_)) {
      timed_out_ = noticeboard->failure == nullptr;
      // It answers with the stack of every thread.
      if (timed_out_ && noticeboard->process != 0) kill(noticeboard->process, SIGQUIT);
      is_reporting_ = true;
      deadline_ = now + kTimeToReport;
    }
    return now >= deadline_;
  }

  bool timed_out() const { return timed_out_; }

 private:
  Clock::time_point deadline_;
  bool is_reporting_ = false;
  bool timed_out_ = false;
};

// One line that is rewritten on a terminal. Elsewhere, a line for each tenth of a slow search.
class Progress {
 public:
  explicit Progress(uint64_t runs) : runs_(runs) {}

  void starting(uint64_t run) {
    const Clock::time_point now = Clock::now();
    const bool is_due = on_terminal_ ? now - shown_at_ >= 50ms
                                     : now - shown_at_ >= 1s && run - shown_run_ >= runs_ / 10;
    if (run != 1 && !is_due) return;
    std::fprintf(stderr, "%sexploring: run %" PRIu64 "/%" PRIu64 "%s", on_terminal_ ? "\r" : "",
                 run, runs_, on_terminal_ ? "" : "\n");
    shown_at_ = now;
    shown_run_ = run;
  }

  void finish() const {
    if (on_terminal_) std::fputs("\r\033[K", stderr);
  }

 private:
  uint64_t runs_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point shown_at_;
  uint64_t shown_run_ = 0;
};

std::optional<std::string> failure_of(const Outcome& outcome, const Supervisor& supervisor,
                                      const Exploration& plan) {
  if (supervisor.timed_out()) {
    return "no end after " + std::to_string(plan.timeout_seconds) + " s (--timeout sets the limit)";
  }
  if (const char* noted = noticeboard->failure) return noted;
  if (outcome.ending == Outcome::Ending::TooMuchOutput) {
    return "over " + std::to_string(kMaxOutputBytes >> 20) + " MiB of output";
  }
  if (outcome.ending == Outcome::Ending::Signalled) {
    return std::string("death by a signal (") + strsignal(outcome.status - 128) + ")";
  }
  if (outcome.status != 0) return "exit status " + std::to_string(outcome.status);
  return std::nullopt;
}

void show_output(std::string_view text, bool was_stopped, std::FILE* stream) {
  if (was_stopped && text.size() > kShownOfEndlessOutput) {
    const size_t earliest = text.size() - kShownOfEndlessOutput;
    const size_t line_end = text.find('\n', earliest);
    const size_t start = line_end < text.size() - 1 ? line_end + 1 : earliest;
    std::fprintf(stream, "[%zu bytes left out]\n", start);
    text.remove_prefix(start);
  }
  std::fwrite(text.data(), 1, text.size(), stream);
  if (!text.empty() && !text.ends_with('\n')) std::fputc('\n', stream);
  std::fflush(stream);
}

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::strchr("_-+=.,/:@%", byte) != nullptr;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? "'\\''" : std::string(1, byte);
  return quoted + "'";
}

std::string replay_command(uint64_t seed, const std::vector<std::string>& arguments,
                           const RepeatedInput& input) {
  std::string command;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string setting = *entry;
    if (!setting.starts_with("HEDDLE_") || setting.starts_with("HEDDLE_SEED=")) continue;
    const size_t value = setting.find('=') + 1;
    command += setting.substr(0, value) + quoted_for_shell(setting.substr(value)) + " ";
  }
  command += "heddle run --seed " + std::to_string(seed);
  if (arguments.front().starts_with('-')) command += " --";
  for (const std::string& argument : arguments) command += " " + quoted_for_shell(argument);
  if (const std::string path = input.path(); !path.empty())
    command += " < " + quoted_for_shell(path);
  return command;
}

}  // namespace

void set_seed(uint64_t seed) { setenv("HEDDLE_SEED", std::to_string(seed).c_str(), 1); }

bool explore(const Exploration& plan, const std::vector<std::string>& arguments,
             const std::function<void()>& run_program) {
  create_noticeboard();
  const RepeatedInput input;
  Progress progress(plan.runs);
  for (uint64_t run = 1; run <= plan.runs; ++run) {
    progress.starting(run);
    const uint64_t seed = plan.first_seed + (run - 1);
    std::construct_at(noticeboard);
    input.rewind();
    Supervisor supervisor{std::chrono::seconds(plan.timeout_seconds)};
    const auto in_child = [&] {
      noticeboard->process = getpid();
      set_seed(seed);
      run_program();
    };
    const Outcome outcome =
        run_forked(in_child, input.exists(), [&] { return supervisor.should_stop(); });
    const std::optional<std::string> failure = failure_of(outcome, supervisor, plan);
    if (!failure) continue;

    progress.finish();
    const bool was_stopped = outcome.ending == Outcome::Ending::Cancelled ||
                             outcome.ending == Outcome::Ending::TooMuchOutput;
    show_output(outcome.out, was_stopped, stdout);
    show_output(outcome.err, was_stopped, stderr);
    std::printf("run %" PRIu64 " of %" PRIu64 " failed: %s\nreplay it with: %s\n", run, plan.runs,
                failure->c_str(), replay_command(seed, arguments, input).c_str());
    return false;
  }
  progress.finish();
  std::printf("%" PRIu64 " %s passed\n", plan.runs, plan.runs == 1 ? "run" : "runs");
  return true;
}

}  // namespace heddle::cli
