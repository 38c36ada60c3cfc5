#include "sched/settings.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>

#include "context/stack.h"
#include "heddle/deadlock.h"
#include "platform/cpu_count.h"
#include "platform/signals.h"
#include "platform/sized_struct.h"
#include "sched/priority/priority.h"

namespace heddle::sched {

constinit hd_options settings{};
constinit unsigned usable_cpus = 1;
constinit bool slices_are_asked_for = false;

namespace {

enum class Unit : uint8_t { kCount, kBytes, kWord, kBands };

struct Setting {
  const char* variable;
  uint64_t hd_options::* field;
  Unit unit;
  uint64_t least;
  uint64_t most;
  uint64_t (*fallback)();
  const char* help;
  std::span<const char* const> words{};  // For kWord: the names of `least` to `most`.
};

template <uint64_t kValue>
uint64_t fixed() {
  return kValue;
}
uint64_t one_per_cpu() { return std::min(usable_cpus, kMaxWorkers); }

constexpr uint64_t kHour = 3'600'000'000;

constexpr const char* kPolicies[] = {"fair", "priority"};
constexpr const char* kPollers[] = {"epoll", "poll"};
constexpr const char* kDeadlockModes[] = {"cycles", "report", "raise", "off"};

// docs/configuration.md describes each row.
constexpr Setting kSettings[] = {
    {"HEDDLE_WORKERS", &hd_options::workers, Unit::kCount, 1, kMaxWorkers, one_per_cpu,
     "the number of workers"},
    {"HEDDLE_SLICE_US", &hd_options::slice_us, Unit::kCount, 10, kHour, fixed<10'000>,
     "the time slice in microseconds"},
    {"HEDDLE_POLICY", &hd_options::policy, Unit::kWord, HD_POLICY_FAIR, HD_POLICY_PRIORITY,
     fixed<HD_POLICY_FAIR>, "the scheduling policy", kPolicies},
    {"HEDDLE_YIELD_POLLS", &hd_options::yield_polls, Unit::kCount, 0, UINT32_MAX, fixed<0>,
     "the polls between yields"},
    {"HEDDLE_BANDS", &hd_options::band_count, Unit::kBands, 0, HD_MAX_BANDS, fixed<0>, "the bands"},
    {"HEDDLE_STACK_SIZE", &hd_options::stack_size, Unit::kBytes, context::kSmallestStack,
     context::kLargestStack, fixed<256 << 10>, "the default stack size"},
    {"HEDDLE_STACK_HEADROOM", &hd_options::stack_headroom, Unit::kBytes, 0, context::kLargestStack,
     fixed<0>, "the least free stack"},
    {"HEDDLE_GC_MARKERS", &hd_options::gc_markers, Unit::kCount, 1, 64,
     [] { return std::min<uint64_t>(one_per_cpu(), 16); }, "the number of marking threads"},
    {"HEDDLE_GC_SWEEPERS", &hd_options::gc_sweepers, Unit::kCount, 0, 64, fixed<1>,
     "the number of background sweepers"},
    {"HEDDLE_GC_STRESS", &hd_options::gc_stress, Unit::kCount, 0, UINT32_MAX, fixed<0>,
     "the allocations between forced collections"},
    {"HEDDLE_GC_VERIFY", &hd_options::gc_verify, Unit::kCount, 0, 1, fixed<0>,
     "the switch for heap checks"},
    {"HEDDLE_HEAP_MAX", &hd_options::heap_max, Unit::kBytes, 0, uint64_t{1} << 47, fixed<0>,
     "the heap limit"},
    {"HEDDLE_POLLER", &hd_options::poller, Unit::kWord, HD_POLLER_EPOLL, HD_POLLER_POLL,
     fixed<HD_POLLER_EPOLL>, "the I/O back end", kPollers},
    {"HEDDLE_INTERRUPT_SIGNAL", &hd_options::interrupt_signal, Unit::kCount, 1, 64, fixed<SIGURG>,
     "the signal that breaks foreign calls"},
    {"HEDDLE_SHUTDOWN_GRACE_US", &hd_options::shutdown_grace_us, Unit::kCount, 0, kHour,
     fixed<100'000>, "the microseconds that threads get to unwind"},
    {"HEDDLE_DEADLOCK", &hd_options::deadlock, Unit::kWord, HD_DEADLOCKS_CYCLES, HD_DEADLOCKS_OFF,
     fixed<HD_DEADLOCKS_CYCLES>, "the response to a partial deadlock", kDeadlockModes},
    {"HEDDLE_SEED", &hd_options::seed, Unit::kCount, 0, UINT64_MAX, fixed<0>, "the seed"},
    {"HEDDLE_STATS", &hd_options::stats, Unit::kCount, 0, 1, fixed<0>, "the switch for statistics"},
};

std::optional<uint64_t> parse(const char* text, const Setting& setting) {
  const Unit unit = setting.unit;
  if (unit == Unit::kWord) {
    for (size_t i = 0; i < setting.words.size(); ++i) {
      if (std::strcmp(text, setting.words[i]) == 0) return setting.least + i;
    }
    return std::nullopt;
  }
  if (unit == Unit::kBands) return priority::parse_bands(text);
  if (*text < '0' || *text > '9') return std::nullopt;
  char* rest = nullptr;
  errno = 0;
  const uint64_t number = std::strtoull(text, &rest, 10);
  if (errno != 0) return std::nullopt;
  if (*rest == '\0') return number;
  const char* suffixes = "KkMmGgTt";
  const char* suffix = std::strchr(suffixes, *rest);
  if (unit != Unit::kBytes || suffix == nullptr || rest[1] != '\0') return std::nullopt;
  const unsigned shift = 10 * (1 + (suffix - suffixes) / 2);
  return number <= UINT64_MAX >> shift ? number << shift : UINT64_MAX;
}

const char* complaint(const Setting& setting, const char* text) {
  static constinit char line[256] = {};
  char expected[96] = "";
  for (size_t i = 0; i < setting.words.size(); ++i) {
    const char* separator = i + 1 == setting.words.size() ? " or " : ", ";
    const size_t used = std::strlen(expected);
    std::snprintf(expected + used, sizeof expected - used, "%s%s", i == 0 ? "" : separator,
                  setting.words[i]);
  }
  if (setting.unit != Unit::kWord) {
    std::snprintf(expected, sizeof expected, "a whole number from %lu to %lu%s", setting.least,
                  setting.most, setting.unit == Unit::kBytes ? " (bytes, or with K, M or G)" : "");
  }
  if (setting.unit == Unit::kBands) {
    std::snprintf(expected, sizeof expected, "at most %lu, written like 1-199,200-255@10",
                  setting.most);
  }
  if (setting.field == &hd_options::interrupt_signal) {
    std::snprintf(expected, sizeof expected, "the number of one that can be handled, and no fault");
  }
  if (text != nullptr) {
    std::snprintf(line, sizeof line, "%s=%.*s: %s must be %s", setting.variable,
                  static_cast<int>(std::min<size_t>(std::strcspn(text, "\n"), 40)), text,
                  setting.help, expected);
  } else {
    std::snprintf(line, sizeof line, "hd_options: %s must be %s", setting.help, expected);
  }
  return line;
}

}  // namespace

const char* variable_in_force(const hd_options& options, const char* variable) {
  const char* text = (options.flags & HD_IGNORE_ENVIRONMENT) == 0 ? std::getenv(variable) : nullptr;
  return text != nullptr && *text != '\0' ? text : nullptr;
}

const char* load_settings(const hd_options* given) {
  if (given != nullptr && given->size == 0) return "hd_options: size must be sizeof(hd_options)";
  usable_cpus = platform::usable_cpus();
  hd_options options = platform::read_sized(given);
  slices_are_asked_for =
      options.slice_us != 0 || variable_in_force(options, "HEDDLE_SLICE_US") != nullptr;
  for (const Setting& setting : kSettings) {
    std::optional<uint64_t> value = options.*setting.field;
    if (value == 0) value = setting.fallback();
    if (setting.field == &hd_options::gc_sweepers && value == HD_NO_SWEEPERS) value = 0;
    const char* text = variable_in_force(options, setting.variable);
    if (text != nullptr) value = parse(text, setting);
    if (!value || *value < setting.least || *value > setting.most) return complaint(setting, text);
    if (setting.field == &hd_options::interrupt_signal &&
        !platform::can_interrupt_with(static_cast<int>(*value))) {
      return complaint(setting, text);
    }
    options.*setting.field = *value;
    if (setting.unit == Unit::kBands && text != nullptr) options.bands = priority::parsed_bands;
  }
  // A path needs no parsing. A privileged program must not write where its caller says.
  const char* trace =
      (options.flags & HD_IGNORE_ENVIRONMENT) == 0 ? secure_getenv("HEDDLE_TRACE") : nullptr;
  if (trace != nullptr && *trace != '\0') options.trace = trace;
  if (options.seed != 0 || variable_in_force(options, "HEDDLE_SEED") != nullptr)
    options.flags |= HD_SEEDED;
  if ((options.flags & HD_SEEDED) != 0) {
    // Nothing that a program can see may depend on a race between OS threads.
    options.workers = 1;
    options.gc_markers = 1;
    options.gc_sweepers = 0;
  }
  settings = options;
  return nullptr;
}

}  // namespace heddle::sched
