// What the user asked the `heddle` command to do.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "cli/explore.h"
#include "cli/fixtures/runner.h"

namespace heddle::cli {

struct Command {
  enum class Action { ShowText, Run, Explore, Build, EmitLlvm, Test };

  Action action = Action::ShowText;
  std::string text;  // help or version
  std::string file;
  std::vector<std::string> program_arguments;
  std::string output;
  backend::Options options;
  std::optional<uint64_t> seed;
  bool switch_points = false;
  Exploration exploration;
  TestPlan tests;
};

// what() is one line.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// `arguments` leaves out the command's own name. Throws UsageError.
Command parse_command_line(std::vector<std::string> arguments);

}  // namespace heddle::cli
