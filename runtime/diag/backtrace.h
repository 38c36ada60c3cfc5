// What libunwind is asked: the return addresses on a stack, and their functions.
#pragma once

#include <span>

#include "sched/thread.h"

namespace heddle::diag {

// During a pause. Fills `frames` with return addresses, innermost first, and returns how many.
size_t walk_thread(const sched::Thread& thread, std::span<void*> frames);
// The same far faster, but it goes astray in code that keeps no frame pointer.
size_t follow_frame_pointers(const sched::Thread& thread, std::span<void*> frames);

// Writes the linker's name of the function that `address` returns into. False if it is not known.
bool find_symbol(const void* address, std::span<char> name);

}  // namespace heddle::diag
