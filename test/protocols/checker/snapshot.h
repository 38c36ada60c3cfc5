// The simulated machine's memory, which is an arena and the program's globals, and the way back to
// an earlier state of it. What must outlast an execution lives in memory from `new`.
#pragma once

#include <cstddef>

namespace heddle::checker::snapshot {

constexpr size_t kPageSize = 4096;

// Maps the arena, and from then on makes a crash fail the execution.
void start();

// Zeroed, and never reused within an execution.
char* allocate(size_t size, size_t alignment);

void take();
void restore();

}  // namespace heddle::checker::snapshot
