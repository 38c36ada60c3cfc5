// Blocks, non-local jumps and exceptions, for generated code.
#include "corelib/object/control.h"

#include "corelib/array/array.h"
#include "corelib/entry/entry.h"
#include "corelib/object/backtrace.h"
#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/object/lookalike.h"
#include "corelib/thread/mutex.h"
#include "corelib/unwind/throw.h"

namespace rb::entry {

// The copies that `lambda` and instance_eval make keep `environment`, so it leads to the captured
// words and also names the block for `break`.
Proc* rb_new_block(BlockEntry entry, const Signature* signature, Value self, uint64_t captures) {
  Proc* block = allocate<Proc>(cProc, captures * sizeof(Value));
  block->entry = entry;
  block->self = self;
  block->environment = block;
  block->signature = signature;
  return block;
}

void rb_inherit_definee(Proc* block, const Proc* outer) {
  store(block, block->definee, definee_of(outer));
}

Proc* rb_to_proc(Value value) { return to_proc(value); }

Proc* rb_send_to_proc(Value value) {
  return to_proc(value.is_symbol() ? convert(value, cProc, "to_proc"_sym) : value);
}

void rb_require_lambda(const Proc* block) {
  if (block != nullptr && !block->is_lambda) {
    raise(eArgumentError, "the lambda method requires a literal block");
  }
}

Value* rb_new_cell(Value value) {
  auto* cell = allocate_lookalike<Value>();
  *cell = value;
  return cell;
}

void rb_raise_no_block() { raise_no_block(); }

void rb_break(Proc* block, Value value) {
  jump(JumpKind::kBreak, static_cast<Proc*>(block->environment), value);
}

void rb_return(Value token, Value value) { jump(JumpKind::kReturn, token, value); }

// The token is an address in the heap, so that no later call can have it while a block still does.
Value rb_call_returnable(Value self, const Value* values, uint64_t count, Proc* block, void* callee,
                         ReturnableBody body) {
  const Value token = Value::from_bits(reinterpret_cast<uintptr_t>(rb_new_cell(kNil)));
  const auto call = [&] { return body(self, unpack(values, count), block, callee, token); };
  return catch_jump(JumpKind::kReturn, token, call).value;
}

Value rb_catch(void* exception) noexcept {
  const Value payload = catch_payload(exception);
  if (class_of(payload) == eNoMemoryError) clear_stack_after_shortage();
  return payload;
}

Value rb_prepare_raise(const Value* values, uint64_t count) {
  const Value exception = exception_from_args(unpack(values, count));
  prepare_raise(exception);
  return exception;
}

void rb_throw(Value exception) { throw_payload(exception); }

void rb_unwind(Value payload) { unwind(payload); }

Flag rb_rescues(Value payload, Value matcher) {
  if (matcher.is_undef()) return is_a(payload, eStandardError);
  if (!is_a(matcher, cModule)) raise(eTypeError, "class or module required for rescue clause");
  return case_equal(matcher, payload);
}

Flag rb_rescues_any(Value payload, Array* matchers) {
  for (const Value matcher : matchers->elements()) {
    if (rb_rescues(payload, matcher) != 0) return true;
  }
  return false;
}

Flag rb_is_exception(Value payload) noexcept { return is_exception(payload); }

Value rb_stop_loop(Value payload, Value earlier_error) {
  if (!is_exception(payload) || !is_a(payload, eStopIteration)) return kUndef;
  set_current_error(earlier_error);
  return send(payload, "result"_sym);
}

Value rb_current_error() noexcept { return fiber_state()->error; }

void rb_restore_error(Value error) noexcept { set_current_error(error); }

Value rb_enter_ensure() noexcept {
  FiberState* state = fiber_state();
  ++state->unwind_barriers;
  return state->error;
}

void rb_leave_ensure() noexcept { --fiber_state()->unwind_barriers; }

void rb_enter_synchronize(Mutex* mutex) {
  mutex_lock(mutex);
  ++fiber_state()->unwind_barriers;
}

void rb_leave_synchronize(Mutex* mutex) {
  --fiber_state()->unwind_barriers;
  mutex_unlock(mutex);
}

}  // namespace rb::entry
