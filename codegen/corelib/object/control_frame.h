// A fiber's control frames form a chain on its stack. Each is unlinked by its destructor, or by the
// jump or throw that passes it, whichever comes first. A throw then skips the landing pads of the
// function that holds it, unless the frame is a kEnsure. So that function is HEDDLE_OWN_FRAME, has
// no other destructor or catch clause, and calls whatever may have one through a pointer.
#pragma once

#include "corelib/object/control.h"

// Keeps a function's machine frame to itself. It is not inlined, and not cloned for a caller's
// constant arguments, which would let the callables among them be inlined into it.
#if __has_cpp_attribute(gnu::noipa)
#define HEDDLE_OWN_FRAME [[gnu::noipa]]
#else
#define HEDDLE_OWN_FRAME [[gnu::noinline]]  // Clang clones only local functions, for direct calls.
#endif

namespace rb {

struct ControlFrame {
  enum class Role : uint8_t {
    kTarget,
    kRelease,  // Has a clean-up that runs no Ruby code and cannot fail.
    kEnsure,   // Has a clean-up that may do anything.
  };

  explicit ControlFrame(Role role) : role(role) { state->frames = this; }
  ~ControlFrame() { unlink(); }
  ControlFrame(const ControlFrame&) = delete;
  ControlFrame& operator=(const ControlFrame&) = delete;

  // Returns whether it was still linked.
  bool unlink() {
    if (state->frames != this) return false;
    state->frames = outer;
    return true;
  }

  FiberState* const state = fiber_state();
  ControlFrame* const outer = state->frames;
  const Role role;
};

struct CleanupFrame : ControlFrame {
  CleanupFrame(Role role, FunctionRef<void()> cleanup) : ControlFrame(role), cleanup(cleanup) {}

  const FunctionRef<void()> cleanup;
};

struct ReleaseFrame : CleanupFrame {
  explicit ReleaseFrame(FunctionRef<void()> release) : CleanupFrame(Role::kRelease, release) {}
  ~ReleaseFrame() {
    if (unlink()) cleanup();
  }
};

// For a throw that is leaving the machine frame from `low` to `high`. If that holds the innermost
// control frame, and no catch clause there wants the payload, does what the landing pad would.
bool pass_frame_within(const void* low, const void* high, Value payload);

}  // namespace rb
