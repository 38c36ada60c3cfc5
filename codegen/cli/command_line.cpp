// The command's options and help. This is the only file that includes CLI11.
#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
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

// Removes and returns what follows FILE in `run [FLAGS] FILE ARGS`. Those words are the program's,
// even if they look like options.
std::vector<std::string> take_program_arguments(std::vector<std::string>& arguments) {
  const auto is_operand = [](const std::string& word) { return !word.starts_with('-'); };
  const auto command = std::find_if(arguments.begin(), arguments.end(), is_operand);
  if (command == arguments.end() || *command != "run") return {};
  auto file = command + 1;
  while (file != arguments.end() && *file != "--" &&
         (!is_operand(*file) || file[-1] == "--tiering"))
    ++file;
  if (file != arguments.end() && *file == "--") ++file;
  if (file == arguments.end()) return {};
  std::vector<std::string> taken(file + 1, arguments.end());
  arguments.erase(file + 1, arguments.end());
  return taken;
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
  std::string tiering = "background";

  CLI::App app("Compiles Ruby programs onto preemptive green threads and a parallel collector.",
               "heddle");
  app.set_version_flag("--version", "heddle " HEDDLE_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  CLI::App* run = app.add_subcommand("run", "Compile a program and run it");
  CLI::App* build = app.add_subcommand("build", "Compile a program to a native executable");
  CLI::App* test = app.add_subcommand("test", "Run fixtures and compare what they print");
  for (CLI::App* compiles : {&app, run, build}) {
    compiles->add_option("FILE", command.file, "A Ruby program")->required(compiles != &app);
    compiles->add_flag("--emit-llvm", emit_llvm, "Print the program's LLVM IR, with its polls");
    compiles->add_flag("--no-polls", no_polls, "Leave out the polls, so no thread is preempted");
  }
  add_tiering_option(*run, tiering);
  run->footer("Whatever follows FILE is passed to the program as ARGV.");
  build->add_option("-o,--output", command.output, "The file to write")->type_name("EXE");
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
  if (app.count("FILE") > 0 && (!emit_llvm || !app.get_subcommands().empty())) {
    throw UsageError("unknown command '" + app.get_option("FILE")->results().front() + "'");
  }
  if (test->parsed()) {
    if (emit_llvm || no_polls) throw UsageError("test takes neither --emit-llvm nor --no-polls");
    command.action = Action::Test;
  } else if (emit_llvm) {
    if (command.file.empty()) throw UsageError("FILE is required");
    command.action = Action::EmitLlvm;
  } else if (run->parsed()) {
    command.action = Action::Run;
  } else if (build->parsed()) {
    if (command.output.empty()) throw UsageError("build needs -o EXE");
    command.action = Action::Build;
  } else {
    throw UsageError("expected a command: run, build or test");
  }
  return command;
}

}  // namespace heddle::cli
