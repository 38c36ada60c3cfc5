// The command's options and help. This is the only file that includes CLI11.
#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <map>

namespace heddle::cli {
namespace {

const std::map<std::string, backend::Tiering> kTierings = {
    {"background", backend::Tiering::kBackground},
    {"eager", backend::Tiering::kEager},
    {"off", backend::Tiering::kOff}};

CLI::Option* add_tiering_option(CLI::App& app, std::string& name) {
  return app.add_option("--tiering", name, "When the JIT optimises hot code (default: background)")
      ->type_name("MODE")
      ->check(CLI::IsMember(&kTierings));
}

// CLI11 would take "-1" for a large number, and "010" for eight.
uint64_t parse_whole_number(const std::string& option, const std::string& text, uint64_t least) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < least) {
    throw UsageError(option + " must be a whole number from " + std::to_string(least) + " to " +
                     std::to_string(UINT64_MAX) + ", not '" + text + "'");
  }
  return number;
}

template <typename Number>
void add_number_option(CLI::App& app, const std::string& option, Number& number, uint64_t least,
                       const char* help) {
  const auto store = [option, least, &number](const std::string& text) {
    number = parse_whole_number(option, text, least);
  };
  app.add_option_function<std::string>(option, store, help)->type_name("N");
}

bool is_operand(const std::string& word) { return !word.starts_with('-'); }

bool takes_value(const std::string& word) {
  return word == "--tiering" || word == "--seed" || word == "--runs" || word == "--timeout" ||
         word == "--trace";
}

// Removes and returns the words that follow FILE and are the program's. For `run` that is all of
// them, even if they look like options. The options of `explore` go on until "--".
std::vector<std::string> take_program_arguments(std::vector<std::string>& arguments) {
  const auto command = std::find_if(arguments.begin(), arguments.end(), is_operand);
  if (command == arguments.end() || (*command != "run" && *command != "explore")) return {};
  auto file = command + 1;
  while (file != arguments.end() && *file != "--" && (!is_operand(*file) || takes_value(file[-1])))
    ++file;
  const bool options_have_ended = file != arguments.end() && *file == "--";
  if (options_have_ended) ++file;
  if (file == arguments.end()) return {};

  std::vector<std::string> taken;
  auto word = file + 1;
  while (*command == "explore" && !options_have_ended && word != arguments.end()) {
    if (*word == "--") {
      word = arguments.erase(word);
      break;
    }
    if (is_operand(*word) && !takes_value(word[-1])) {
      taken.push_back(*word);
      word = arguments.erase(word);
    } else {
      ++word;
    }
  }
  taken.insert(taken.end(), word, arguments.end());
  arguments.erase(word, arguments.end());
  return taken;
}

void add_explore_options(CLI::App& explore, Command& command) {
  constexpr int kDay = 86'400;
  Exploration& plan = command.exploration;
  explore.add_option("FILE", command.file, "A Ruby program")->required();
  add_number_option(explore, "--runs", plan.runs, 1, "How many seeds to try (default: 1000)");
  add_number_option(explore, "--seed", plan.first_seed, 0, "The first of them (default: 1)");
  explore.add_option("--timeout", plan.timeout_seconds, "Time limit of each run (default: 10)")
      ->type_name("SECONDS")
      ->check(CLI::Range(1, kDay).description(""));
  explore.footer("Other words after FILE, and all after --, are passed to the program as ARGV.");
}

bool environment_has_seed() {
  const char* seed = std::getenv("HEDDLE_SEED");
  return seed != nullptr && *seed != '\0';
}

// These two only set the runtime's variables, which child processes then inherit.
void add_observation_options(CLI::App& run) {
  const auto trace_to = [](const std::string& path) {
    if (path.empty()) throw UsageError("--trace needs the name of a file");
    setenv("HEDDLE_TRACE", path.c_str(), 1);
  };
  run.add_option_function<std::string>("--trace", trace_to, "Write a trace that Perfetto opens")
      ->type_name("JSON");
  run.add_flag_callback(
      "--stats", [] { setenv("HEDDLE_STATS", "1", 1); }, "Print statistics on stderr at the end");
}

bool environment_wants_perf_map() {
  const char* variable = std::getenv("HEDDLE_PERF_MAP");
  const std::string value = variable != nullptr ? variable : "";
  // perf sets this for the command that it starts.
  if (value.empty()) return std::getenv("PERF_BUILDID_DIR") != nullptr;
  if (value == "0" || value == "1") return value == "1";
  throw std::runtime_error("HEDDLE_PERF_MAP=" + value.substr(0, value.find('\n')) +
                           ": the switch for perf's map must be 0 or 1");
}

void add_test_options(CLI::App& test, TestPlan& plan) {
  constexpr int kMillion = 1'000'000;
  const auto add_list = [&](const char* name, auto& values, const char* help) {
    return test.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  };
  const auto range = [](int least, int most) { return CLI::Range(least, most).description(""); };

  test.add_option("PATH", plan.paths, "Fixtures, or directories to search for them")->required();
  auto* jit = test.add_flag("--jit", plan.jit, "Run with `heddle run` (the default)");
  auto* aot = test.add_flag("--aot", plan.aot, "Build each fixture once and run the executable");
  add_tiering_option(test, plan.tiering);
  add_list("--workers", plan.workers, "Run with each of these worker counts")
      ->type_name("N,...")
      ->check(range(1, kMillion));
  add_list("--gc-stress", plan.stress_intervals,
           "Collect every N allocations and verify the heap; 0 is an ordinary run")
      ->type_name("N,...")
      ->check(range(0, kMillion));
  add_list("--poller", plan.pollers, "Run with each of these I/O back ends")
      ->type_name("NAME,...")
      ->check(CLI::IsMember({"epoll", "poll"}));
  test.add_option("--repeat", plan.repeats, "Run every combination N times")
      ->type_name("N")
      ->check(range(1, kMillion));
  test.add_option("-j,--jobs", plan.jobs, "Fixtures to run at once (default: one for each core)")
      ->type_name("N")
      ->check(range(1, 256));
  test.add_option("--timeout", plan.timeout_seconds, "Time limit of each process (default: 60)")
      ->type_name("SECONDS")
      ->check(range(1, kMillion));
  test.add_option("--ruby", plan.ruby, "Check the fixtures themselves, against this interpreter")
      ->type_name("PROGRAM")
      ->excludes(jit)
      ->excludes(aot);
}

}  // namespace

Command parse_command_line(std::vector<std::string> arguments) {
  using Action = Command::Action;
  Command command;
  command.program_arguments = take_program_arguments(arguments);
  bool emit_llvm = false;
  bool no_polls = false;
  bool perf_map = false;
  std::string tiering = "background";

  CLI::App app("Compiles Ruby programs onto preemptive green threads and a parallel collector.",
               "heddle");
  app.set_version_flag("--version", "heddle " HEDDLE_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  CLI::App* run = app.add_subcommand("run", "Compile a program and run it");
  CLI::App* explore =
      app.add_subcommand("explore", "Search for a schedule that makes a program fail");
  CLI::App* build = app.add_subcommand("build", "Compile a program to a native executable");
  CLI::App* test = app.add_subcommand("test", "Run fixtures and compare what they print");
  for (CLI::App* compiles : {&app, run, build}) {
    compiles->add_option("FILE", command.file, "A Ruby program")->required(compiles != &app);
    compiles->add_flag("--emit-llvm", emit_llvm, "Print the program's LLVM IR, with its polls");
    compiles->add_flag("--no-polls", no_polls, "Leave out the polls, so no thread is preempted");
  }
  add_tiering_option(*run, tiering);
  add_number_option(*run, "--seed", command.seed, 0,
                    "Run repeatably, on this seed's schedule and a virtual clock");
  add_observation_options(*run);
  run->add_flag("--perf-map", perf_map, "Name compiled code for perf, in /tmp/perf-PID.map");
  run->footer("Whatever follows FILE is passed to the program as ARGV.");
  build->add_option("-o,--output", command.output, "The file to write")->type_name("EXE");
  build->add_flag("--switch-points", command.switch_points,
                  "Let HEDDLE_SEED switch threads at accesses to shared variables");
  add_explore_options(*explore, command);
  add_test_options(*test, command.tests);

  const std::string first = arguments.empty() ? "" : arguments.front();
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.text = std::string(version.what()) + "\n"};
  } catch (const CLI::ParseError& error) {
    const bool names_no_command = app.get_subcommands().empty() && !first.starts_with('-');
    throw UsageError(names_no_command ? "unknown command '" + first + "'" : error.what());
  }

  command.options = {.polls = !no_polls, .tiering = kTierings.at(tiering)};
  command.options.perf_map = run->parsed() && (perf_map || environment_wants_perf_map());
  if (explore->parsed() || (run->parsed() && (command.seed || environment_has_seed()))) {
    command.switch_points = true;
    if (tiering == "background") command.options.tiering = backend::Tiering::kRepeatable;
  }
  if (app.count("FILE") > 0 && (!emit_llvm || !app.get_subcommands().empty())) {
    throw UsageError("unknown command '" + app.get_option("FILE")->results().front() + "'");
  }
  if (test->parsed()) {
    if (emit_llvm || no_polls) throw UsageError("test takes neither --emit-llvm nor --no-polls");
    command.action = Action::Test;
  } else if (explore->parsed()) {
    if (emit_llvm || no_polls) throw UsageError("explore takes neither --emit-llvm nor --no-polls");
    command.action = Action::Explore;
  } else if (emit_llvm) {
    if (command.file.empty()) throw UsageError("FILE is required");
    command.action = Action::EmitLlvm;
  } else if (run->parsed()) {
    command.action = Action::Run;
  } else if (build->parsed()) {
    if (command.output.empty()) throw UsageError("build needs -o EXE");
    command.action = Action::Build;
  } else {
    throw UsageError("expected a command: run, explore, build or test");
  }
  return command;
}

}  // namespace heddle::cli
