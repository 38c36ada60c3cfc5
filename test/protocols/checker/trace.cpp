#include "checker/trace.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "checker/machine.h"

namespace heddle::checker::trace {
namespace {

struct Step {
  unsigned thread;
  const char* what;
  uint64_t value;
  const void* address;
  uintptr_t code;
};

// With room for every step, so that a simulated thread never calls malloc.
auto* const steps = [] {
  auto* list = new std::vector<Step>;
  list->reserve(4 * kMaxSteps);
  return list;
}();

// Fills in, for each return address, the source lines of the calls that were inlined there.
void describe(std::map<uintptr_t, std::string>& places) {
  std::string command = "addr2line -a -i -e /proc/" + std::to_string(getpid()) + "/exe 0";
  char line[1024];
  for (const auto& [code, place] : places) {
    std::snprintf(line, sizeof line, " %lx", code - 1);
    command += line;
  }
  FILE* output = popen(command.c_str(), "r");
  if (output == nullptr) return;
  for (uintptr_t code = 0; std::fgets(line, sizeof line, output) != nullptr;) {
    const std::string_view text = line;
    if (text.starts_with("0x")) {
      code = std::strtoul(line, nullptr, 16) + 1;
    } else if (text.find("/c++/") == std::string_view::npos && !text.starts_with("??")) {
      const std::string_view file = text.substr(text.rfind('/') + 1);
      places[code].append(" ").append(file.substr(0, file.find_first_of(" \n")));
    }
  }
  pclose(output);
}

}  // namespace

void clear() { steps->clear(); }

void add(const char* what, uint64_t value, const void* address, const void* code) {
  if (!machine::exploring) return;
  steps->push_back({machine::running, what, value, address, reinterpret_cast<uintptr_t>(code)});
}

void print(size_t last) {
  std::map<uintptr_t, std::string> places;
  for (const Step& step : *steps) {
    if (step.code != 0) places[step.code];
  }
  describe(places);
  std::printf("  step  thread\n");
  for (size_t index = 0; const Step& step : *steps) {
    if (steps->size() - index++ > last && !std::string_view(step.what).starts_with("DEV")) continue;
    std::printf("%6zu  %u  %-28s %14lx  %14p %s\n", index, step.thread, step.what, step.value,
                step.address, places[step.code].c_str());
  }
}

}  // namespace heddle::checker::trace
