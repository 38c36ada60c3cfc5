// Stacks are scanned conservatively, so words that earlier calls left below the stack pointer keep
// objects alive if they show through the gaps in later frames.
#pragma once

#include <cstring>

namespace rb {

// Zeroes where the caller's next callees will have their frames.
template <size_t kBytes>
[[gnu::noinline]] void clear_stack_below() {
  char area[kBytes];
  explicit_bzero(area, sizeof area);
}

}  // namespace rb
