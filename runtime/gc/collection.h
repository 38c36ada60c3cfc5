// A collection: what happens in a pause, and in which order.
//
// Every pause collects the young objects. A major cycle either takes one pause too, or is spread
// over many, each of which scans some of the old objects. No further barrier is needed for that:
//   C1. After a pause, every root and every scanned object points only to marked objects. What the
//       program changes meanwhile is in a logged card, a young object or a thread that has run, and
//       the next pause scans all three anyway, marking the white objects that it finds there.
//   C2. Survivors of the nursery are marked black, and scanned in the same pause.
// So the cycle is complete as soon as a pause ends with no marked object left to scan.
#pragma once

namespace heddle::gc::collection {

enum class Cause {
  kPacing,  // It does nothing if another thread's collection comes first.
  kStress,
  kQuiet,  // It starts a major cycle, or advances the one under way.
  kMinorRequest,
  kMajorRequest,  // It frees everything that is unreachable now.
};

// A safepoint.
void collect(Cause cause);

void stop();

}  // namespace heddle::gc::collection
