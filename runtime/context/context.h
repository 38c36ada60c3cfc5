// Contexts: suspended flows of control, and the switch between them.
//
// A back end supplies the three functions of namespace `backend`; see docs/porting.md. This header
// wraps them in what every back end needs: sanitizer annotations and a frame for backtraces.
#pragma once

#include <atomic>

#include "context/stack.h"
#include "platform/function_ref.h"
#include "platform/sanitizers.h"

#ifdef HEDDLE_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif
#ifdef HEDDLE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace heddle::context {

// It receives the message of the first switch, calls Context::entered, and leaves by Context::exit.
using Entry = void (*)(void* message);

namespace backend {

#ifdef HEDDLE_CONTEXT_OS_THREAD
constexpr bool kSwitchChangesOsThread = true;
#else
constexpr bool kSwitchChangesOsThread = false;
#endif

// Lays out `stack` so that the first switch calls `entry`. Returns its saved stack pointer, or null
// if the OS refuses.
void* prepare(Stack stack, Entry entry);

// Saves every live register on the running stack, at or above the address that it stores in
// `*from`, and continues the context that was saved as `to`, whose own call returns `message`.
void* swap(void** from, void* to, void* message);

// Frees what `prepare` acquired, for a context that will not run again.
void discard(Stack stack, void* saved);

}  // namespace backend
}  // namespace heddle::context

#if defined(HEDDLE_CONTEXT_ASSEMBLY)
#include "context/assembly_backend.h"
#endif

namespace heddle::context {

class Context {
 public:
  // False if the OS refuses.
  bool prepare(Stack stack, Entry entry) {
#ifdef HEDDLE_ADDRESS_SANITIZER
    asan_bottom_ = stack.low;
    asan_size_ = stack.high - stack.low;
#endif
#ifdef HEDDLE_THREAD_SANITIZER
    if (kAnnotate) tsan_fiber_ = __tsan_create_fiber(0);
#endif
    frame_ = nullptr;
    stack_pointer_ = backend::prepare(stack, entry);
    return stack_pointer_ != nullptr;
  }

  // For a prepared context that has exited, or is suspended for good.
  void discard(Stack stack) {
    backend::discard(stack, stack_pointer_);
#ifdef HEDDLE_THREAD_SANITIZER
    if (kAnnotate) __tsan_destroy_fiber(tsan_fiber_);
#endif
#ifdef HEDDLE_ADDRESS_SANITIZER
    // The frames that will never return still have their red zones.
    ASAN_UNPOISON_MEMORY_REGION(stack_pointer_, stack.high - static_cast<char*>(stack_pointer_));
#endif
  }

  // Suspends the caller into this context and continues `target`. Returns the message of the switch
  // that comes back.
  [[gnu::always_inline]] void* switch_to(Context& target, void* message) {
    void* fake_stack = nullptr;
    frame_ = __builtin_frame_address(0);
    return arrive(fake_stack, backend::swap(&stack_pointer_, target.stack_pointer_,
                                            depart(&fake_stack, target, message)));
  }

  // switch_to for the last time.
  [[noreturn, gnu::always_inline]] void exit(Context& target, void* message) {
    backend::swap(&stack_pointer_, target.stack_pointer_, depart(nullptr, target, message));
    __builtin_trap();
  }

  // The first call of an Entry. Turns the entry's argument into the message that was sent.
  static void* entered(void* argument) { return arrive(nullptr, argument); }

  // Calls `body` with the caller's registers spilled to its stack, and this context describing that
  // stack as if it were suspended. The frames of `body` lie outside it.
  void call_as_suspended(FunctionRef<void()> body);

  // Everything that a suspended context holds lies between here and the top of its stack.
  const void* stack_pointer() const { return stack_pointer_; }
  // The same for any thread at any time, and so possibly stale or null: good only for prefetching.
  const void* stack_pointer_hint() {
#ifdef HEDDLE_CONTEXT_ASSEMBLY
    return std::atomic_ref(stack_pointer_).load(std::memory_order_relaxed);
#else
    return nullptr;
#endif
  }
  // A suspended context's innermost frame record, or null if it has not run.
  const void* frame() const { return frame_; }
  static constexpr size_t frame_offset() { return offsetof(Context, frame_); }

 private:
  static constexpr bool kAnnotate = !backend::kSwitchChangesOsThread;

  void call_below_spills(FunctionRef<void()> body);

  [[gnu::always_inline]] void* depart([[maybe_unused]] void** fake_stack,
                                      [[maybe_unused]] Context& target, void* message) {
#ifdef HEDDLE_THREAD_SANITIZER
    if (kAnnotate) {
      tsan_fiber_ = __tsan_get_current_fiber();
      __tsan_switch_to_fiber(target.tsan_fiber_, 0);
    }
#endif
#ifdef HEDDLE_ADDRESS_SANITIZER
    if (kAnnotate) {
      // The arriving side learns the bounds of this stack, and needs to know where to put them.
      asan_message_ = message;
      __sanitizer_start_switch_fiber(fake_stack, target.asan_bottom_, target.asan_size_);
      return this;
    }
#endif
    return message;
  }

  [[gnu::always_inline]] static void* arrive([[maybe_unused]] void* fake_stack, void* message) {
#ifdef HEDDLE_ADDRESS_SANITIZER
    if (kAnnotate) {
      auto* origin = static_cast<Context*>(message);
      __sanitizer_finish_switch_fiber(fake_stack, &origin->asan_bottom_, &origin->asan_size_);
      return origin->asan_message_;
    }
#endif
    return message;
  }

  void* stack_pointer_ = nullptr;
  void* frame_ = nullptr;
#ifdef HEDDLE_ADDRESS_SANITIZER
  const void* asan_bottom_ = nullptr;
  size_t asan_size_ = 0;
  void* asan_message_ = nullptr;
#endif
#ifdef HEDDLE_THREAD_SANITIZER
  void* tsan_fiber_ = nullptr;
#endif
};

}  // namespace heddle::context
