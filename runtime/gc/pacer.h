// Decides when to collect, and how much to do in each pause. It counts bytes and never reads a
// clock, so the same allocations give the same collections.
#pragma once

#include "gc/layout.h"

namespace heddle::gc {

// What one pause does beyond collecting the young objects.
struct Plan {
  enum class Major {
    kNone,
    kIncrement,  // Start a major cycle unless one is under way, and advance it by `budget` bytes.
    kWhole,      // Mark everything afresh.
  };

  Major major = Major::kNone;
  size_t budget = 0;
};

// What one pause did.
struct Outcome {
  size_t promoted_bytes = 0;  // Young objects that survived.
  size_t retained_bytes = 0;  // What the major cycle found alive of all that is older than itself.
  size_t root_bytes = 0;
  bool started_major = false;
  bool finished_major = false;
};

namespace pacer {

void start();
void stop();

// Workers report in batches, and take back what they did not use.
void add_allocated(int64_t bytes);
void add_external(int64_t bytes);

// Whether enough has been allocated, or gained outside the heap, for the next collection.
bool collection_due();

// Whether the running thread may grow the heap by `bytes`.
bool within_limit(size_t bytes);
// How far past the limit a thread may go that is handling an out-of-memory error, since all that
// filled the heap is still alive when its handler starts.
size_t heap_grace();

bool is_automatic();
bool set_automatic(bool automatic);

// The interval in allocations, or 0.
uint64_t stress();
uint64_t set_stress(uint64_t interval);
// Counts one allocation under stress; true if it is the one that has to collect.
bool stress_collection_due();

// It changes only during a pause.
bool major_in_progress();

// The rest is called during a pause.
Plan plan_collection();
Plan plan_stress_collection();
void record(const Outcome& outcome);
void record_pause(hd_time duration);
// How much free memory the program will use before the next major cycle ends.
size_t headroom();

}  // namespace pacer
}  // namespace heddle::gc
