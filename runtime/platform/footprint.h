// How much memory the process has, and whether it can afford more.
#pragma once

#include <cstddef>

namespace heddle::platform {

// The lower of the limits on address space and on data, or SIZE_MAX.
size_t address_space_limit();

// For what grows with the program and may be refused: the heap and stacks. Under a limit they leave
// a share of it free, so that a collection, a new OS thread or the host's malloc still succeeds
// when they have run out. The caller leaves `shares` of those.
bool may_grow_by(size_t bytes, size_t shares = 1);

// Whether they have grown enough for a peak to matter.
bool has_grown_large();
void forget_growth();

// 0 if the OS does not say.
size_t resident_bytes();

}  // namespace heddle::platform
