// Comes first in each file that runs on the simulated machine. It turns the three pieces of
// assembly that the checker could not see into calls that it can.
#pragma once

#include <atomic>

#include "heddle/abi.h"
#include "platform/sanitizers.h"

// The code to check is what ships, not what is built for ThreadSanitizer.
#undef HEDDLE_THREAD_SANITIZER

// The fences of the other processors.
#pragma push_macro("__x86_64__")
#undef __x86_64__
#include "platform/fence.h"
#pragma pop_macro("__x86_64__")

extern "C" void heddle_checker_spin();
#define __builtin_ia32_pause heddle_checker_spin

[[gnu::noinline]] inline uintptr_t heddle_checker_load_tls(size_t offset) {
  asm volatile("" ::: "memory");
  if (offset == 0) return __atomic_load_n(&HD_TLS.stack_limit, __ATOMIC_RELAXED);
  uintptr_t word = 0;
  __builtin_memcpy(&word, reinterpret_cast<char*>(&HD_TLS) + offset, sizeof word);
  return word;
}

#undef HD_TLS_LOAD
#define HD_TLS_LOAD(out, field) \
  ((out) = (__typeof__(out))heddle_checker_load_tls(offsetof(hd_tls, field)))
