// The options in force: the host's, overridden by the environment, with defaults filled in.
#pragma once

#include "heddle/runtime.h"
#include "platform/clock.h"

namespace heddle::sched {

constexpr unsigned kMaxWorkers = 256;

// Constant while the runtime is started. No field means "default" any more: `gc_markers` is at
// least 1, and `gc_sweepers` is the number of background threads, perhaps 0. Elsewhere 0 is "off".
// `workers` is the count at the start; see hd_worker_count.
// There is a seed exactly if `flags` has HD_SEEDED.
extern constinit hd_options settings;
extern constinit unsigned usable_cpus;
// Whether `slice_us` was given, and is not just the default.
extern constinit bool slices_are_asked_for;

inline hd_time slice_length() {
  return static_cast<hd_time>(settings.slice_us) * platform::kMicrosecond;
}

// The value of a HEDDLE_* variable, or null if it is unset or empty or `options` ignores it.
const char* variable_in_force(const hd_options& options, const char* variable);

// Puts `given` (which may be null) and the environment in force. On failure it returns a line that
// says what is wrong, valid until the next call; otherwise null.
const char* load_settings(const hd_options* given);

}  // namespace heddle::sched
