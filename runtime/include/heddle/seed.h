/// Repeatable runs, and the search for a run that fails.
///
/// Under a seed (hd_options.seed, or HEDDLE_SEED) there is one worker, the clock is virtual, and
/// the seed decides every switch. A thread takes a step at each poll and switch point, and at each
/// call that locks, sends, receives, joins, reads or writes; any step may be a switch, so those
/// calls are all safepoints. The same build of a program with the same seed, options and input runs
/// the same way every time. Another build, of the program or of Heddle, may run a seed differently.
/// docs/debugging.md says what outside events do to this.
#ifndef HEDDLE_SEED_H
#define HEDDLE_SEED_H

#include "heddle/base.h"
#include "heddle/runtime.h"

/// Whether the runtime is started under a seed. If so, it stores the seed in `*seed`, which may be
/// null. A language derives its own randomness from it.
///
/// Thread: any. Safepoint: no.
HD_API bool hd_seeded(uint64_t* seed);

/// A place where a seed may switch threads: put one before each access to shared memory. It never
/// delivers an interrupt, and preserves errno. Without a seed it does nothing.
///
/// Thread: any; on a host thread it does nothing. Safepoint: only under a seed.
HD_API void hd_switch_point(void);

/// Marks this run as failed, for whoever is searching; the program goes on. `what` is a phrase such
/// as "an uncaught exception". The runtime calls it with "a deadlock" for each that it finds.
///
/// Thread: any. Safepoint: no. Ownership: `what` must outlive the search, as a literal does.
HD_API void hd_note_failure(const char* what);

/// Has hd_note_failure call `hook`, or nothing if that is null, for a search that runs each seed in
/// a process of its own. The hook may run on any OS thread, and must not call the runtime.
///
/// Thread: any, also with the runtime stopped. Safepoint: no.
HD_API void hd_set_failure_hook(void (*hook)(const char* what));

/// What hd_explore found.
typedef struct hd_finding {
  const char* failure;  ///< What the last run first gave hd_note_failure; null if all runs passed.
  uint64_t seed;        ///< Of the last run.
  uint64_t runs;        ///< How many were made.
} hd_finding;

/// Calls hd_run with up to `runs` seeds, counting from `options->seed`, and stops after the first
/// run that notes a failure. `entry` must set up its state afresh each time. If HEDDLE_SEED
/// applies, only that seed is run, which replays a finding. `options` may be null.
///
/// Thread: host, with the runtime stopped. Safepoint: no. Failure: those of hd_run.
HD_API hd_status hd_explore(const hd_options* options, uint64_t runs, hd_entry entry,
                            void* argument, hd_finding* finding);

#endif
