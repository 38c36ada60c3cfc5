// Frees dead objects while the program runs. It reads their states, and never the objects.
//
// Allocating workers sweep what they need, and background threads the rest of a long sweep.
//   S1. A block in use is in one place: with a worker, in the backlog, with the one thread that is
//       sweeping it, in its bin, or, if nearly full, nowhere until the next major sweep.
//   S2. Nothing allocates from a block between a collection and the sweep of that block.
//   S3. Marking starts only when the sweep is finished, so no dead object is taken for alive.
#pragma once

#include "gc/global.h"
#include "gc/large_objects.h"
#include "gc/layout.h"

namespace heddle::gc {

// What verification fills dead objects with. As a pointer it is invalid on every platform.
constexpr uint8_t kPoison = 0xDB;

// The blocks of a list, from `first` up to `end`, that one worker has allocated from.
struct Share {
  size_t size() const { return end - first; }

  size_t first;
  size_t end;
};
constexpr size_t kNoShare = SIZE_MAX;

// The memory that has been allocated from since the last collection.
struct Nursery {
  Vector<Block*> blocks;
  Vector<Share> shares;  // They cover `blocks`, once the workers have surrendered them.
  LargeList large_objects;
};

namespace sweeper {

// Both are called at the end of a pause, and leave `nursery` empty. The first frees what is still
// young, the second all that is in one of the `dead` states. Free memory beyond `bytes_to_keep`
// goes back to the OS: that of large objects at once, and blocks after a major sweep.
void begin_minor(Nursery& nursery, size_t bytes_to_keep);
void begin_major(Nursery& nursery, State dead, size_t bytes_to_keep);

// Each sweeps a batch, or returns false if there was none left. A worker starts with its own share,
// and so goes on to allocate from memory that is in its own cache and not in another core's.
bool sweep_some_blocks(size_t own_share = kNoShare);
bool sweep_some_large_objects();

// Returns once everything is swept.
void finish();

size_t unswept_blocks();

// During a pause, with the sweep finished.
const LargeList& old_large_objects();

void join_threads();
void stop();

}  // namespace sweeper
}  // namespace heddle::gc
