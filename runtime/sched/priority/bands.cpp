#include "sched/priority/bands.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>

#include "platform/os_priority.h"
#include "platform/sized_struct.h"
#include "sched/settings.h"

namespace heddle::sched::priority {
namespace {

struct Layout {
  uint32_t count;
  bool was_given;
  Level service_level;
  Band* by_level[kClosingLevel + 1];
  Band bands[HD_MAX_BANDS];
  Berth berths[kMaxWorkers];
};
constinit platform::Immortal<Layout> layout;

[[gnu::format(printf, 1, 2)]] const char* complain(const char* format, ...) {
  static constinit char line[160] = {};
  const char* source = variable_in_force(settings, "HEDDLE_BANDS") ? "HEDDLE_BANDS: " : "";
  const int used = std::snprintf(line, sizeof line, "%s", source);
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(line + used, sizeof line - used, format, arguments);
  va_end(arguments);
  return line;
}

// Null if there is none.
const char* fault_in(const hd_band& band) {
  const bool host_driven = (band.flags & HD_BAND_HOST_DRIVEN) != 0;
  if (!is_level(band.lowest) || !is_level(band.highest) || band.lowest > band.highest) {
    return "its levels must run upwards, within 1 to 255";
  }
  if (band.os_priority > platform::kHighestRealTimePriority) {
    return "its OS priority must be from 0 to 99";
  }
  if ((band.flags & ~HD_BAND_HOST_DRIVEN) != 0) return "it has an unknown flag";
  if ((band.park == nullptr) != (band.unpark == nullptr)) return "park and unpark go together";
  if (band.park_resolution < 0 || band.longest_park < 0) return "it has a negative duration";
  if (!host_driven &&
      (band.park != nullptr || band.park_resolution != 0 || band.longest_park != 0)) {
    return "only a host-driven band has a say in how it parks";
  }
  return nullptr;
}

const char* add_band(const hd_band& options) {
  const uint32_t index = layout->count++;
  if (const char* fault = fault_in(options)) return complain("band %u: %s", index, fault);
  Band& band = layout->bands[index];
  band.options = options;
  band.index = index;
  for (uint32_t level = options.lowest; level <= options.highest; ++level) {
    if (const Band* other = std::exchange(layout->by_level[level], &band)) {
      return complain("bands %u and %u overlap at level %u", other->index, index, level);
    }
  }
  return nullptr;
}

const char* add_given_bands() {
  if (settings.bands == nullptr || settings.bands->size == 0) {
    return "hd_options: bands must be an array of band_count, each with the size sizeof(hd_band)";
  }
  if ((settings.flags & HD_SEEDED) != 0)
    return "bands need a worker each, and a seed allows only one worker";
  if ((settings.flags & HD_NO_MIGRATION) != 0) {
    return "bands move a thread to its level's worker, which HD_NO_MIGRATION forbids";
  }
  const auto* bytes = reinterpret_cast<const char*>(settings.bands);
  for (size_t i = 0; i < settings.band_count; ++i) {
    hd_band given{};
    std::memcpy(&given, bytes + i * settings.bands->size,
                std::min(settings.bands->size, sizeof given));
    if (const char* complaint = add_band(given)) return complaint;
  }
  for (unsigned first = HD_LEVEL_LOWEST; first <= HD_LEVEL_HIGHEST; ++first) {
    if (layout->by_level[first] != nullptr) continue;
    unsigned last = first;
    while (last < HD_LEVEL_HIGHEST && layout->by_level[last + 1] == nullptr) ++last;
    return complain("the bands leave a gap: levels %u to %u are in none", first, last);
  }
  return nullptr;
}

// On the caller's own OS thread, so that the answer is known before any worker starts.
void try_os_priority(Band& band) {
  platform::OsPriority priority;
  band.os_priority_error = priority.set(static_cast<int>(band.options.os_priority));
  priority.set(0);
  if (band.os_priority_error == 0) return;
  std::fprintf(stderr,
               "heddle: the OS refuses real-time priority %u for band %u (%s); it runs at ordinary "
               "priority\n",
               band.options.os_priority, band.index, std::strerror(band.os_priority_error));
  band.options.os_priority = 0;
}

Level choose_service_level() {
  for (Level level = HD_LEVEL_LOWEST; level <= HD_LEVEL_HIGHEST; ++level) {
    if (!band_of(level).is_host_driven()) return band_of(level).options.highest;
  }
  return band_of(HD_LEVEL_LOWEST).options.highest;
}

bool skip(const char*& text, char expected) {
  if (*text != expected) return false;
  ++text;
  return true;
}

// Moves `text` past the digits. False if there are none, or too many.
bool read_number(const char*& text, uint32_t& number) {
  constexpr size_t kMostDigits = 9;
  const size_t digits = std::strspn(text, "0123456789");
  if (digits == 0 || digits > kMostDigits) return false;
  for (const char* end = text + digits; text != end; ++text) number = number * 10 + (*text - '0');
  return true;
}

}  // namespace

constinit hd_band parsed_bands[HD_MAX_BANDS] = {};

std::optional<uint64_t> parse_bands(const char* text) {
  for (size_t count = 1; count <= HD_MAX_BANDS; ++count) {
    hd_band& band = parsed_bands[count - 1] = {.size = sizeof(hd_band)};
    if (!read_number(text, band.lowest) || !skip(text, '-') || !read_number(text, band.highest))
      break;
    if (skip(text, '@') && !read_number(text, band.os_priority)) break;
    if (*text == '\0') return count;
    if (!skip(text, ',')) break;
  }
  return std::nullopt;
}

const char* set_up_bands() {
  std::construct_at(&*layout);
  layout->was_given = settings.band_count != 0;
  const char* complaint = layout->was_given
                              ? add_given_bands()
                              : add_band({.lowest = HD_LEVEL_LOWEST, .highest = HD_LEVEL_HIGHEST});
  if (complaint != nullptr) return complaint;
  layout->by_level[kClosingLevel] = layout->by_level[HD_LEVEL_HIGHEST];
  layout->service_level = choose_service_level();
  for (Band& band : all_bands()) try_os_priority(band);
  if (layout->was_given) settings.workers = layout->count;
  return nullptr;
}

void free_bands() {
  for (Band& band : all_bands()) band.host.sources = platform::Vector<HostDrive::Source>();
}

void reset_bands_after_fork(const Carrier& survivor) {
  for (Band& band : all_bands()) {
    std::construct_at(&band.callbacks);
    std::construct_at(&band.host.berth);
    band.host.worker_waits = false;
    band.host.entered = 0;
    if (band.host.driver == &survivor) continue;
    band.host.driver = nullptr;
    band.host.taken.store(false);
  }
  for (Berth& berth : layout->berths) std::construct_at(&berth);
}

bool has_bands() { return in_force() && layout->was_given; }
std::span<Band> all_bands() { return {layout->bands, layout->count}; }
Band& band_of(Level level) { return *layout->by_level[level]; }
Band& band_of(const Worker& worker) { return layout->bands[has_bands() ? worker.index : 0]; }
Berth& berth_of(const Worker& worker) { return layout->berths[worker.index]; }
Level service_level() { return layout->service_level; }

std::span<Worker> workers_of(const Band& band) {
  if (has_bands()) return {&workers.all[band.index], 1};
  return active_workers();
}

void unpark_driver(Band& band) {
  if (band.options.unpark != nullptr) return band.options.unpark(band.options.context);
  band.host.berth.unpark();
}

void Berth::park(hd_time deadline) {
  park_by([&] { sleep(deadline); });
}

void Berth::park_by(FunctionRef<void()> wait) {
  parks_.fetch_add(1);
  wait();
  parks_.fetch_add(1);
}

}  // namespace heddle::sched::priority

using namespace heddle::sched;
using namespace heddle::sched::priority;

uint32_t hd_band_count() { return in_force() ? all_bands().size() : 0; }

hd_status hd_band_get_status(uint32_t index, hd_band_status* status) {
  if (index >= hd_band_count() || status == nullptr || status->size == 0) return HD_INVALID;
  const Band& band = all_bands()[index];
  hd_band_status full{.lowest = band.options.lowest,
                      .highest = band.options.highest,
                      .os_priority = band.options.os_priority,
                      .os_priority_error = band.os_priority_error};
  const auto count = [&](const Berth& berth) {
    full.parked += berth.is_occupied() ? 1 : 0;
    full.wakeups += berth.wakeups();
  };
  count(band.host.berth);
  for (const Worker& worker : workers_of(band)) count(berth_of(worker));
  heddle::platform::write_sized(*status, full);
  return HD_OK;
}
