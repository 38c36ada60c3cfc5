// Fibers.
//
// A thread's record always describes the stack that is running, so the scheduler knows nothing of
// fibers. A switch moves that description into the fiber being left, and fetches the other's. The
// collector scans a suspended fiber's stack when it reaches the fiber.
//
// The fiber that leaves does all of the work. It has every pointer at hand, where the one that
// arrives would first wait for its registers, and then for each link from them.
#pragma once

#include "context/ambient_state.h"
#include "context/context.h"
#include "heddle/fiber.h"
#include "heddle/thread.h"

struct hd_fiber {
  enum class State : uint8_t { kSuspended, kRunning, kEnded };

  // A fiber's stack, apart from the heap object so that it can be freed after the object is.
  struct Backing {
    heddle::context::Context context;
    heddle::context::Stack stack;  // Empty while it runs, and once it has ended.
    uintptr_t stack_limit = 0;
    int64_t weight = 0;  // What the collector was told that the stack costs.
  };

  Backing* backing;
  void* local;  // While it is not running.
  hd_fiber* successor;
  hd_fiber* root;    // Of its thread; the fiber itself for a root.
  Backing* vacated;  // Of the fiber that has just ended into this one, which frees its stack.
  hd_entry entry;
  hd_thread thread;
  heddle::context::AmbientState ambient;  // While it is not running.
  State state;
};
