#include "corelib/unwind/throw.h"

#include <cxxabi.h>

#include <atomic>
#include <bit>

#include "corelib/object/control_frame.h"
#include "corelib/object/convert.h"
#include "corelib/unwind/frame_step.h"

// A sanitizer keeps its own record of frames, which only a C++ throw brings up to date.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define HEDDLE_SANITIZES_FRAMES
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define HEDDLE_SANITIZES_FRAMES
#endif
#endif

namespace rb {
namespace {

// In place of a C++ exception, whose address is even, a pad may get the payload plus this.
constexpr uintptr_t kBarePayload = 1;

}  // namespace

HEDDLE_OWN_FRAME Outcome catch_unwind(FunctionRef<Value()> body) {
  try {
    return {body(), false};
  } catch (const Unwind& unwinding) {
    return {unwinding.payload, true};
  }
}

Value catch_payload(void* exception) {
  const auto bits = reinterpret_cast<uintptr_t>(exception);
  if ((bits & kBarePayload) != 0) return Value::from_bits(bits - kBarePayload);
  const Value payload = static_cast<const Unwind*>(abi::__cxa_begin_catch(exception))->payload;
  abi::__cxa_end_catch();
  return payload;
}

#if defined(__x86_64__) && !defined(HEDDLE_SANITIZES_FRAMES)

namespace {

// Code is never unloaded, so an entry is claimed once and its step never changes. Each word makes
// sense alone, so no order is needed: a reader that finds no step yet reads it again.
struct CachedStep {
  std::atomic<uintptr_t> return_address;
  std::atomic<uint64_t> step;
};

constexpr size_t kCachedSteps = 8192;
constexpr size_t kStepProbes = 8;
constinit CachedStep cached_steps[kCachedSteps] = {};

FrameStep step_at(uintptr_t return_address) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  const uint64_t home = hash_word(return_address);
  for (size_t probe = 0; probe < kStepProbes; ++probe) {
    CachedStep& entry = cached_steps[(home + probe) % kCachedSteps];
    uintptr_t owner = entry.return_address.load(kRelaxed);
    if (owner == 0) entry.return_address.compare_exchange_strong(owner, return_address, kRelaxed);
    if (owner != 0 && owner != return_address) continue;
    auto step = std::bit_cast<FrameStep>(entry.step.load(kRelaxed));
    if (step.kind != FrameStep::Kind::kUnknown) return step;
    step = read_frame_step(return_address);
    entry.step.store(std::bit_cast<uint64_t>(step), kRelaxed);
    return step;
  }
  return read_frame_step(return_address);
}

}  // namespace

// The registers of a frame that is making a call. rb_leave_frames knows the layout.
struct CallerState {
  uintptr_t return_address() const { return stack_pointer[-1]; }
  // Past the frame pointer lie the saved one and the return address.
  uintptr_t* frame_end() const { return reinterpret_cast<uintptr_t*>(preserved[0]) + 2; }

  void leave_frame(FrameStep step) {
    stack_pointer = frame_end();
    for (unsigned index = 0; index < kPreservedRegisters.size(); ++index) {
      if (step.slot(index) != 0) preserved[index] = *(stack_pointer - step.slot(index));
    }
  }

  uintptr_t preserved[kPreservedRegisters.size()];
  uintptr_t* stack_pointer;
};

// Where to go on. `value` arrives as a function's argument, as a pad's exception, and as the value
// of a returned Outcome that says `unwound`.
struct Destination {
  uintptr_t code;
  uintptr_t value;
};

Destination pass_frames(Value, void (*)(Value), CallerState*) asm("rb_pass_frames");
[[gnu::used]] Destination pass_frames(Value payload, void (*thrower)(Value), CallerState* state) {
  using Kind = FrameStep::Kind;
  for (;;) {
    const FrameStep step = step_at(state->return_address());
    if (step.kind == Kind::kLand) {
      return {state->return_address() + step.pad_offset, payload.bits + kBarePayload};
    }
    if (step.kind == Kind::kStop ||
        (step.kind == Kind::kNative &&
         !pass_frame_within(state->stack_pointer, state->frame_end(), payload))) {
      --state->stack_pointer;  // The return address is still there, as a call would leave it.
      return {reinterpret_cast<uintptr_t>(thrower), payload.bits};
    }
    state->leave_frame(step);
    if (step.kind == Kind::kCatch) return {state->return_address(), payload.bits};
  }
}

asm(R"(
        .pushsection .text
        .globl rb_leave_frames
        .type rb_leave_frames, @function
        .p2align 4
rb_leave_frames:
        .cfi_startproc
        leaq 8(%rsp), %rax
        subq $56, %rsp
        .cfi_def_cfa_offset 64
        movq %rbp, 0(%rsp)
        movq %rbx, 8(%rsp)
        movq %r12, 16(%rsp)
        movq %r13, 24(%rsp)
        movq %r14, 32(%rsp)
        movq %r15, 40(%rsp)
        movq %rax, 48(%rsp)
        movq %rsp, %rdx
        call rb_pass_frames@PLT
        .cfi_undefined %rip
        movq %rax, %rcx
        movq %rdx, %rax
        movq %rdx, %rdi
        movl $1, %edx
        movq 0(%rsp), %rbp
        movq 8(%rsp), %rbx
        movq 16(%rsp), %r12
        movq 24(%rsp), %r13
        movq 32(%rsp), %r14
        movq 40(%rsp), %r15
        movq 48(%rsp), %rsp
        jmp *%rcx
        .cfi_endproc
        .size rb_leave_frames, . - rb_leave_frames
        .popsection
)");

#else

void leave_frames(Value payload, void (*thrower)(Value)) {
  thrower(payload);
  __builtin_unreachable();
}

#endif

}  // namespace rb
