#include "context/context.h"

namespace heddle::context {

[[gnu::noinline]] void Context::call_as_suspended(FunctionRef<void()> body) {
  __builtin_unwind_init();  // Spills every callee-saved register into this frame.
  call_below_spills(body);
  asm volatile("" ::: "memory");  // A tail call would restore the registers first.
}

[[gnu::noinline]] void Context::call_below_spills(FunctionRef<void()> body) {
  frame_ = __builtin_frame_address(0);
  std::atomic_ref(stack_pointer_).store(frame_, std::memory_order_relaxed);  // For the hint.
  body();
  asm volatile("" ::: "memory");  // The frame record must outlive the call.
}

}  // namespace heddle::context
