// The `heddle` command: joins the Ruby compiler to the back end.
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/thread.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "backend/backend.h"
#include "cli/command_line.h"
#include "ruby/compile.h"
#include "ruby/syntax/source.h"

namespace heddle::cli {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

backend::Program compile(const Command& command, ruby::Goal goal) {
  auto context = std::make_unique<llvm::LLVMContext>();
  auto module =
      ruby::compile(command.file, goal, *context, ruby::SwitchPoints{command.switch_points});
  return {std::move(context), std::move(module)};
}

// Writes to the file at `path`, or to stdout if that is empty.
void write_text(const std::string& text, const std::string& path) {
  std::FILE* file = path.empty() ? stdout : std::fopen(path.c_str(), "w");
  if (file == nullptr || std::fwrite(text.data(), 1, text.size(), file) != text.size() ||
      std::fclose(file) != 0) {
    throw std::system_error(errno, std::generic_category(),
                            "cannot write " + (path.empty() ? "the output" : path));
  }
}

int execute(Command command) {
  std::error_code no_such_file;
  if (std::filesystem::equivalent(command.file, command.output, no_such_file)) {
    throw UsageError("the output would overwrite the program " + command.file);
  }
  const backend::Options& options = command.options;
  std::vector<std::string> argv = command.program_arguments;
  argv.insert(argv.begin(), command.file);
  switch (command.action) {
    case Command::Action::ShowText: write_text(command.text, {}); break;
    case Command::Action::Run:
      if (command.seed) set_seed(*command.seed);
      backend::run(compile(command, ruby::Goal::StartSoon), argv, options);
    case Command::Action::Explore: {
      backend::Main* program = backend::load(compile(command, ruby::Goal::StartSoon), options);
      const auto run_program = [&] { backend::start(program, argv); };
      return explore(command.exploration, argv, run_program) ? 0 : kFailure;
    }
    case Command::Action::Build:
      backend::build_executable(compile(command, ruby::Goal::RunFast), command.output, options);
      break;
    case Command::Action::EmitLlvm:
      write_text(backend::emit_llvm(compile(command, ruby::Goal::RunFast), options),
                 command.output);
      break;
    case Command::Action::Test:
      command.tests.heddle = std::filesystem::read_symlink("/proc/self/exe");
      return run_fixtures(command.tests) ? 0 : kFailure;
  }
  return 0;
}

int execute_and_report(const std::vector<std::string>& arguments) {
  try {
    return execute(parse_command_line(arguments));
  } catch (const UsageError& error) {
    std::fprintf(stderr, "heddle: %s (see heddle --help)\n", error.what());
    return kBadUsage;
  } catch (const ruby::CompileError& error) {
    std::fprintf(stderr, "%s\n", error.what());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heddle: %s\n", error.what());
  }
  return kFailure;
}

}  // namespace
}  // namespace heddle::cli

int main(int argc, char** argv) {
  // The limits on nesting count on this much stack. Under a lower `ulimit -s`, a thread has it.
  constexpr unsigned kStackSize = 8 << 20;
  int status = 0;
  const auto work = [&] { status = heddle::cli::execute_and_report({argv + 1, argv + argc}); };
  if (rlimit stack{}; getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur < kStackSize) {
    llvm::thread(std::optional(kStackSize), work).join();
  } else {
    work();
  }
  return status;
}
