// Finds data races and uses after free, by remembering the last few accesses to each word.
#pragma once

#include <cstddef>

#include "checker/clock.h"

namespace heddle::checker::races {

enum Kind : uint8_t { kRead = 0, kWrite = 1 << 0, kAtomic = 1 << 1, kFree = 1 << 2 };

void reset();

// Fails the execution unless each conflicting access is covered by `happened_before`, the running
// thread's clock. For an atomic access, returns whether a plain write has come since the last one.
bool access(const void* address, size_t size, unsigned kind, const Clock& happened_before,
            const void* code);

}  // namespace heddle::checker::races
