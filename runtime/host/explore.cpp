// The search for a seed under which a program fails.
#include "heddle/seed.h"
#include "platform/sized_struct.h"
#include "sched/failure.h"
#include "sched/settings.h"

using namespace heddle;

hd_status hd_explore(const hd_options* given, uint64_t runs, hd_entry entry, void* argument,
                     hd_finding* finding) {
  hd_options options = platform::read_sized(given);
  options.size = given != nullptr && given->size == 0 ? 0 : sizeof options;  // hd_run refuses 0.
  options.flags |= HD_SEEDED;
  const bool replays = sched::variable_in_force(options, "HEDDLE_SEED") != nullptr;
  sched::take_first_failure();
  for (*finding = {}; finding->runs < runs; ++options.seed) {
    if (const hd_status status = hd_run(&options, entry, argument, nullptr); status != HD_OK) {
      return status;
    }
    *finding = {sched::take_first_failure(), sched::settings.seed, finding->runs + 1};
    if (finding->failure != nullptr || replays) break;
  }
  return HD_OK;
}
