// What the rest of the runtime sees of the strict-priority policy, beside the seam in policy.h.
#pragma once

#include <optional>

#include "heddle/bands.h"
#include "sched/policy.h"

namespace heddle::sched::priority {

extern constinit Policy* const strict_policy;

inline bool in_force() { return policy != nullptr && policy == strict_policy; }

// Reads "LOWEST-HIGHEST[@OS_PRIORITY],..." into `parsed_bands`, and returns how many there are.
std::optional<uint64_t> parse_bands(const char* text);
extern constinit hd_band parsed_bands[HD_MAX_BANDS];

// After load_settings and before there are workers, whose number it may set: puts the policy in
// force if the settings ask for it. Returns a line that says what is wrong with them, or null.
const char* start();

// Whether each worker belongs to a band, so that their number is fixed.
bool has_bands();

// A thread that has been interrupted with `reasons` for a signal runs ahead of the others until it
// has taken them all, or waits. Otherwise a busy thread would make the process deaf. Under another
// policy these do nothing.
void expedite(hd_thread thread, hd_interrupts reasons);
// False, and the thread stays raised, if `more` finds a signal that has come meanwhile.
bool end_expedition(bool (*more)());

}  // namespace heddle::sched::priority
