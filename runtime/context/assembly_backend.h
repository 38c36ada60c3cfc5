// The C++ half of the assembly back end: the frame that switch_ARCH.S pops, and the way in.
#pragma once

#include <cstdint>

#include "context/stack.h"

extern "C" {
[[gnu::visibility("hidden")]] void* heddle_context_swap(void** from, void* to, void* message);
[[gnu::visibility("hidden")]] void heddle_context_start();
}

namespace heddle::context::backend {

#if defined(__x86_64__)

struct SwitchFrame {
  void* r15_to_r12[4];
  void (*entry)(void*);  // rbx
  void* frame_pointer;
  void (*resume_address)();
  void* alignment[2];
};

// Neither a `call` in nor a `ret` out: the CPU predicts returns from a stack of its own, which this
// leaves as it was. Two threads that park along the same path then mispredict nothing.
[[gnu::always_inline]] inline void* swap(void** from, void* to, void* message) {
  asm volatile(
      "leaq -128(%%rsp), %%rsp\n\t"  // Steps over the red zone.
      "leaq 1f(%%rip), %%rax\n\t"
      "pushq %%rax\n\t"
      "jmp heddle_context_swap\n"
      "1:\n\t"
      "leaq 128(%%rsp), %%rsp"
      : "+D"(from), "+S"(to), "+d"(message)
      :
      : "rax", "rcx", "r8", "r9", "r10", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5",
        "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15",
#ifdef __AVX512F__
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25",
        "xmm26", "xmm27", "xmm28", "xmm29", "xmm30", "xmm31", "k1", "k2", "k3", "k4", "k5", "k6",
        "k7",
#endif
        "cc", "memory");
  return message;
}

#elif defined(__aarch64__)

struct SwitchFrame {
  double d8_to_d15[8];
  void (*entry)(void*);  // x19
  void* x20_to_x28[9];
  void* frame_pointer;
  void (*resume_address)();
};

[[gnu::always_inline]] inline void* swap(void** from, void* to, void* message) {
  return heddle_context_swap(from, to, message);
}

#endif

inline void* prepare(Stack stack, void (*entry)(void*)) {
  // The tops of all stacks would share a few first-level cache sets. Stagger them by a few lines.
  const uintptr_t stagger = (reinterpret_cast<uintptr_t>(stack.high) >> 12) % 8 * 64;
  auto* frame = reinterpret_cast<SwitchFrame*>(stack.high - stagger) - 1;
  *frame = {.entry = entry, .resume_address = heddle_context_start};
  return frame;
}

inline void discard(Stack /*stack*/, void* /*saved*/) {}

}  // namespace heddle::context::backend
