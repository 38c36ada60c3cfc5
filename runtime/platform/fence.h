// Store-load fences at their lowest price. They order accesses to atomics as a sequentially
// consistent fence does.
#pragma once

#include <atomic>

namespace heddle::platform {

inline void full_fence() {
#if defined(__x86_64__)
  asm volatile("lock orl $0, -8(%%rsp)" ::: "cc", "memory");  // A quarter of the time of mfence.
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

// full_fence between the stores before an atomic read-modify-write and the loads from here on.
inline void fence_after_atomic_update() {
#if defined(__x86_64__)
  std::atomic_signal_fence(std::memory_order_seq_cst);  // A locked instruction is a full fence.
#else
  full_fence();
#endif
}

}  // namespace heddle::platform
