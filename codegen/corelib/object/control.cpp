// Unwinding and jumps.
#include "corelib/object/control.h"

#include <csetjmp>

#include "corelib/object/control_frame.h"
#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/object/model.h"
#include "corelib/unwind/throw.h"

namespace rb {

// The innermost guard of a fiber is the head of a list on its stack.
struct RecursionSet {
  Value operation;
  Value object;
  Value other;
  RecursionSet* outer;
};

namespace {

struct TargetFrame : ControlFrame {
  TargetFrame(JumpKind kind, Value token) : ControlFrame(Role::kTarget), kind(kind), token(token) {}

  const JumpKind kind;
  const Value token;
  const uint64_t unwind_barriers = state->unwind_barriers;
  const Value error = state->error;
  volatile uint64_t result_bits = 0;  // Volatile: it is written between setjmp and longjmp.
  jmp_buf landing;
};

// The payload of a jump that has to unwind. With `ensure_frame` set, it instead carries `value`, a
// payload that left that frame's clean-up, out past the handlers that the jump had already passed.
struct Jump : HeapObject {
  Value token;
  Value value;
  const ControlFrame* ensure_frame;
  JumpKind kind;
};

Class* jump_class;

// How a Jump is thrown, so that targets need not catch exceptions only to throw them again.
struct JumpUnwind : Unwind {};

[[noreturn]] void throw_jump(const Jump& fields) {
  auto* payload = allocate_record<Jump>();
  // Field by field: the padding of a Jump on the stack would be traced as a pointer.
  payload->token = fields.token;
  payload->value = fields.value;
  payload->ensure_frame = fields.ensure_frame;
  payload->kind = fields.kind;
  payload->header = reinterpret_cast<uintptr_t>(jump_class);
  throw_payload<JumpUnwind>(payload);
}

TargetFrame* find_target(const FiberState* state, JumpKind kind, Value token) {
  for (ControlFrame* frame = state->frames; frame != nullptr; frame = frame->outer) {
    if (frame->role != ControlFrame::Role::kTarget) continue;
    auto* target = static_cast<TargetFrame*>(frame);
    if (target->token == token && target->kind == kind) return target;
  }
  return nullptr;
}

void pass_frame(ControlFrame* frame) {
  frame->unlink();
  if (frame->role == ControlFrame::Role::kTarget) return;
  const FunctionRef<void()> cleanup = static_cast<CleanupFrame*>(frame)->cleanup;
  if (frame->role == ControlFrame::Role::kRelease) return cleanup();
  const Outcome outcome = protect([&] {
    cleanup();
    return kNil;
  });
  if (outcome.unwound) throw_jump({.value = outcome.value, .ensure_frame = frame});
}

Outcome catch_thrown_jump(FunctionRef<Value()> body) {
  try {
    return {body(), false};
  } catch (const JumpUnwind& unwinding) {
    return {unwinding.payload, true};
  }
}

void restore_error(FiberState* state, Value error) {
  if (state->error != error) store(state, state->error, error);
}

}  // namespace

void init_control() {
  add_root(jump_class);
  jump_class = new_class(cBasicObject);
  set_instance_type<Jump>(jump_class, nullptr);
  // Singleton classes are left out of Class#subclasses.
  jump_class->is_singleton = true;
}

bool is_exception(Value payload) { return is_a(payload, eException); }

bool is_early_exit(Value payload) {
  const Jump* pending = try_as<Jump>(payload);
  return pending != nullptr && pending->ensure_frame == nullptr &&
         pending->kind != JumpKind::kThrow;
}

void unwind(Value payload) {
  if (const Jump* pending = try_as<Jump>(payload)) {
    if (pending->ensure_frame != nullptr) throw_payload<JumpUnwind>(payload);
    jump(pending->kind, pending->token, pending->value);
  }
  if (is_exception(payload)) set_current_error(payload);
  throw_payload(payload);
}

bool pass_frame_within(const void* low, const void* high, Value payload) {
  ControlFrame* frame = fiber_state()->frames;
  if (frame < low || frame >= high || frame->role == ControlFrame::Role::kEnsure) return false;
  if (frame->role == ControlFrame::Role::kTarget && is<Jump>(payload)) return false;
  pass_frame(frame);
  return true;
}

Outcome protect(FunctionRef<Value()> body) {
  FiberState* state = fiber_state();
  const Value error = state->error;
  const uint64_t barriers = state->unwind_barriers++;
  const Outcome outcome = catch_unwind(body);
  state->unwind_barriers = barriers;
  restore_error(state, error);
  return outcome;
}

Value rescue(Class* klass, FunctionRef<Value()> body, FunctionRef<Value(Value)> handler) {
  FiberState* state = fiber_state();
  const Value error = state->error;
  const Outcome outcome = catch_unwind(body);
  if (!outcome.unwound) return outcome.value;
  if (!is_a(outcome.value, klass)) unwind(outcome.value);
  const Value result = handler(outcome.value);
  restore_error(state, error);
  return result;
}

Value ensure(FunctionRef<Value()> body, FunctionRef<void()> cleanup) {
  Outcome outcome;
  const void* place = nullptr;
  bool was_linked = false;
  {  // The frame ends before the throw goes on, which would otherwise have to stop for it.
    CleanupFrame frame(ControlFrame::Role::kEnsure, cleanup);
    place = &frame;
    outcome = catch_unwind(body);
    was_linked = frame.unlink();
  }
  // A jump has passed the frame and run the clean-up, which failed; or a later one did.
  if (!was_linked) [[unlikely]] {
    const Jump* carrier = try_as<Jump>(outcome.value);
    unwind(carrier != nullptr && carrier->ensure_frame == place ? carrier->value : outcome.value);
  }
  cleanup();
  if (outcome.unwound) unwind(outcome.value);
  return outcome.value;
}

HEDDLE_OWN_FRAME Outcome catch_jump(JumpKind kind, Value token, FunctionRef<Value()> body) {
  TargetFrame target(kind, token);
  if (_setjmp(target.landing) == 0) {
    const Outcome outcome = catch_thrown_jump(body);
    if (!outcome.unwound) return outcome;
    target.state->unwind_barriers = target.unwind_barriers;
    const Jump* pending = as<Jump>(outcome.value);
    if (pending->ensure_frame != nullptr || pending->token != token || pending->kind != kind) {
      unwind(outcome.value);
    }
    target.result_bits = pending->value.bits;
  }
  restore_error(target.state, target.error);
  return {Value::from_bits(target.result_bits), true};
}

void try_jump(JumpKind kind, Value token, Value value) {
  FiberState* state = fiber_state();
  TargetFrame* target = find_target(state, kind, token);
  if (target == nullptr) return;
  if (state->unwind_barriers != target->unwind_barriers) {
    throw_jump({.token = token, .value = value, .kind = kind});
  }
  while (state->frames != target) pass_frame(state->frames);
  target->result_bits = value.bits;
  _longjmp(target->landing, 1);
}

void jump(JumpKind kind, Value token, Value value) {
  try_jump(kind, token, value);
  if (kind == JumpKind::kThrow) {
    const Value error = format_error(eUncaughtThrowError, "uncaught throw %s", inspect_cstr(token));
    ivar_set(error, "tag"_sym, token);
    ivar_set(error, "value"_sym, value);
    raise(error);
  }
  const bool is_return = kind == JumpKind::kReturn;
  const Value error =
      format_error(eLocalJumpError, is_return ? "unexpected return" : "break from proc-closure");
  ivar_set(error, "reason"_sym, is_return ? "return"_sym : "break"_sym);
  ivar_set(error, "exit_value"_sym, value.is_undef() ? kNil : value);
  raise(error);
}

HEDDLE_OWN_FRAME Value guard_recursion(Value operation, Value object, Value other,
                                       FunctionRef<Value()> body) {
  poll();
  FiberState* state = fiber_state();
  for (const RecursionSet* open = state->recursion; open != nullptr; open = open->outer) {
    if (open->object == object && open->other == other && open->operation == operation) {
      return kUndef;
    }
  }
  RecursionSet guard = {operation, object, other, state->recursion};
  state->recursion = &guard;
  const auto leave = [&] { state->recursion = guard.outer; };
  const ReleaseFrame frame(leave);
  return body();
}

}  // namespace rb
