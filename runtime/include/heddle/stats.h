/// Seeing what happened: statistics, the heap census and the trace.
#ifndef HEDDLE_STATS_H
#define HEDDLE_STATS_H

#include "heddle/base.h"
#include "heddle/gc.h"

#define HD_HISTOGRAM_BUCKETS 48

/// Durations in nanoseconds. Bucket i counts those below 2^i that no earlier bucket does; the last
/// counts all the rest.
typedef struct hd_histogram {
  uint64_t count;
  uint64_t total_ns;
  uint64_t longest_ns;
  uint64_t buckets[HD_HISTOGRAM_BUCKETS];
} hd_histogram;

/// Figures since the runtime started. The histograms grow only while timing is on.
typedef struct hd_stats {
  size_t size;           ///< sizeof(hd_stats), set by the caller.
  uint64_t switches;     ///< Times that a worker took up a thread.
  uint64_t preemptions;  ///< Times that a poll took the worker away from one.
  uint64_t steals;       ///< Times that a worker took threads from another.
  uint64_t minor_collections;
  uint64_t major_collections;
  uint64_t allocated_bytes;  ///< This and the next three are as in hd_gc_stats.
  uint64_t live_bytes;
  uint64_t committed_bytes;
  uint64_t external_bytes;
  hd_histogram pauses;             ///< From the request to stop until all threads may go on.
  hd_histogram time_to_safepoint;  ///< From that request until all have stopped.
  hd_histogram run_queue_delay;    ///< From when a thread could run until it did.
  hd_histogram lock_waits;         ///< From when a thread parked on a mutex until it ran again.
} hd_stats;

/// Thread: any. Safepoint: no.
HD_API void hd_get_stats(hd_stats* stats);

/// Turns the histograms on or off, and returns the old setting. They cost two readings of the clock
/// for each switch. They start on if hd_options.stats is set.
///
/// Thread: any. Safepoint: no.
HD_API bool hd_stats_set_timing(bool timing);

/// Estimates the duration that `fraction` (0 to 1) of the samples do not exceed, to within a factor
/// of two. 0 if there are none.
///
/// Thread: any, also with the runtime stopped. Safepoint: no.
HD_API uint64_t hd_histogram_quantile(const hd_histogram* histogram, double fraction);

/// The statistics as the table that hd_options.stats prints.
///
/// Thread: any. Safepoint: no. Ownership: the caller passes the text to free().
/// Failure: null if memory ran out.
HD_API char* hd_stats_report(void);

typedef struct hd_census_entry {
  const hd_type* type;
  uint64_t count;
  uint64_t bytes;  ///< Of the objects' slots, which may be larger than was asked for.
} hd_census_entry;

/// Runs a major collection and counts the survivors by type. It fills `entries` with up to
/// `capacity` types, those with the most bytes first, and returns how many types have survivors.
///
/// Thread: green. Safepoint: yes.
HD_API size_t hd_heap_census(hd_census_entry* entries, size_t capacity);

/// Runs during a pause, with about 16 KB of stack. It may read the heap, in which an object may
/// still be all zero, and call malloc; of the runtime it may call only hd_gc_object_start.
/// `size` is the slot's.
typedef void (*hd_heap_visitor)(void* object, const hd_type* type, size_t size, void* data);

/// Runs a major collection and visits each survivor, for a language whose own types are finer than
/// its hd_types.
///
/// Thread: green. Safepoint: yes.
HD_API void hd_heap_walk(hd_heap_visitor visit, void* data);

/// Writes all that has happened so far to the trace, if there is one.
///
/// Thread: any. Safepoint: no.
HD_API void hd_trace_file_flush(void);

/// Completes the trace and prints the statistics, if the options ask for them and that has not been
/// done yet. Shutdown, exit() and a fatal error do so themselves: call this before _exit().
///
/// Thread: any. Safepoint: no.
HD_API void hd_before_exit(void);

#endif
