// Runs the `heddle` command on files that a test writes.
#pragma once

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "cli/fixtures/process.h"
#include "cli/fixtures/scratch_directory.h"
#include "support/catch.h"

namespace heddle::cli {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

// Makes an empty directory the current one for the length of a test.
class InScratch {
 public:
  InScratch() { fs::current_path(scratch_.path()); }
  ~InScratch() { fs::current_path(previous_); }

 private:
  fs::path previous_ = fs::current_path();
  ScratchDirectory scratch_;
};

inline void write(const fs::path& path, const std::string& text) {
  fs::create_directories(fs::absolute(path).parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

inline std::string read(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

inline Outcome heddle(Words arguments, const Words& environment = {}) {
  arguments.insert(arguments.begin(), HEDDLE_COMMAND);
  return run_process({arguments, environment});
}

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

inline void check_prints(const Outcome& outcome, const std::string& expected) {
  CAPTURE(outcome.err.substr(0, 300));
  CHECK(outcome.status == 0);
  CHECK(outcome.out == expected);
}

inline void check_one_line_error(const Outcome& outcome, int status, const std::string& cause) {
  CAPTURE(outcome.err, cause);
  CHECK(outcome.status == status);
  CHECK(outcome.out.empty());
  CHECK(contains(outcome.err, cause));
  CHECK(outcome.err.find('\n') == outcome.err.size() - 1);
}

}  // namespace heddle::cli
