// Checks the scenarios whose names start with NAME, each in a process of its own.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <string_view>

#include "checker/scenario.h"
#include "checker/search.h"
#include "checker/snapshot.h"
#include "checker/trace.h"

namespace heddle::checker {
namespace {

struct Request {
  const char* program;
  std::string_view name;
  std::optional<unsigned> bound;
  std::optional<Schedule> replay;
};

[[noreturn]] void usage(const char* program) {
  std::fprintf(stderr, "usage: %s [NAME [--bound DEVIATIONS | --replay POINT:CHOICE...]]\n",
               program);
  for (const Scenario* scenario = Scenario::all; scenario != nullptr; scenario = scenario->next) {
    std::fprintf(stderr, "  %s\n", scenario->name);
  }
  std::exit(2);
}

Request parse(int count, char** arguments) {
  Request request{arguments[0], count > 1 ? arguments[1] : ""};
  if (count <= 2) return request;
  const std::string_view option = arguments[2];
  if (unsigned bound = 0; option == "--bound" && count == 4) {
    if (std::sscanf(arguments[3], "%u", &bound) != 1 || bound > 15) usage(request.program);
    request.bound = bound;
    return request;
  }
  if (option != "--replay") usage(request.program);
  request.replay.emplace();
  for (int i = 3; i < count; ++i) {
    Deviation& deviation = request.replay->emplace_back();
    if (std::sscanf(arguments[i], "%u:%u", &deviation.point, &deviation.choice) != 2) {
      usage(request.program);
    }
  }
  return request;
}

void report_failure(const Request& request, const Scenario& scenario, const Search& search) {
  constexpr size_t kLastSteps = 60;
  trace::print(request.replay ? SIZE_MAX : kLastSteps);
  std::printf("%s: FAILED with %zu deviations: %s\n", scenario.name, search.schedule().size(),
              machine::failure());
  std::printf("To repeat it and see every step: %s %s --replay", request.program, scenario.name);
  for (const Deviation& deviation : search.schedule()) {
    std::printf(" %u:%u", deviation.point, deviation.choice);
  }
  std::printf("\n");
}

bool check(const Request& request, const Scenario& scenario) {
  snapshot::start();
  if (machine::boot(scenario.body).kind != Stop::Kind::kBegun) {
    std::printf("%s: could not begin: %s\n", scenario.name, machine::failure());
    return false;
  }
  snapshot::take();

  Search search;
  const unsigned bound = request.bound.value_or(scenario.bound);
  bool passed = !request.replay || search.replay(*request.replay);
  // The bound rises one at a time, so that the failure shown is among the simplest.
  for (unsigned limit = 0; !request.replay && passed && limit <= bound; ++limit) {
    passed = search.explore(limit);
  }
  if (!passed) {
    report_failure(request, scenario, search);
    return false;
  }
  if (request.replay) {
    trace::print(SIZE_MAX);
    return true;
  }
  for (unsigned outcome = 0; outcome < scenario.outcomes && bound >= scenario.bound; ++outcome) {
    if (search.reached(outcome)) continue;
    std::printf("%s: no execution had outcome %u\n", scenario.name, outcome);
    passed = false;
  }
  std::printf("%s: %lu executions with up to %u deviations, %.1f s\n", scenario.name,
              search.executions(), bound, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  return passed;
}

}  // namespace
}  // namespace heddle::checker

int main(int count, char** arguments) {
  using namespace heddle::checker;
  const Request request = parse(count, arguments);
  unsigned checked = 0;
  unsigned failed = 0;
  for (const Scenario* scenario = Scenario::all; scenario != nullptr; scenario = scenario->next) {
    if (!std::string_view(scenario->name).starts_with(request.name)) continue;
    const pid_t child = fork();
    if (child == 0) std::exit(check(request, *scenario) ? 0 : 1);
    int status = 1;
    if (child > 0) waitpid(child, &status, 0);
    ++checked;
    failed += status != 0 ? 1 : 0;
  }
  if (checked == 0) usage(request.program);
  return failed == 0 ? 0 : 1;
}
