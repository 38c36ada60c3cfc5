// `rescue`, `else` and `ensure`.
//
// Unwinding arrives at a landing pad as a payload: an exception, or a jump or kill that only
// `ensure` sees. The code of an `ensure` is emitted once for the end of its region and for
// unwinding, and once more for each jump out of the region.
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {

Operand FunctionEmitter::guard(Use use, const Emit& body,
                               const std::function<Operand(ir::Value)>& handle) {
  const Handler handler{code_.new_block(), code_.new_block(), code_.new_slot(ir::Type::Word)};
  const Context outside = context_;
  Context inside = context_;
  inside.handler = &handler;
  Join result(code_, use);
  const size_t outer_slots = slots_.size();
  switch_context(inside);
  const Operand value = body();
  switch_context(outside);
  result.add(value);

  const ir::Value exception = code_.begin_landing_pad(handler.pad);
  code_.store(code_.call(ROUTINE(rb_catch), {exception}), handler.payload_slot);
  code_.jump(handler.code);
  code_.move_to(handler.code);
  code_.restate_landing_pad();
  clear_slots(outer_slots);
  clear_after_unwinding();
  result.add(handle(code_.load(handler.payload_slot)));
  const Operand joined = result.finish();
  code_.restate_landing_pad();
  return joined;
}

Operand FunctionEmitter::with_cleanup(const Emit& body, const std::function<void()>& cleanup) {
  const Cleanup record{context_, code_.location(), cleanup};
  context_.cleanup = &record;
  const Operand value = body();
  context_.cleanup = record.outside.cleanup;
  cleanup();
  return value;
}

// Within one function there is no need to throw again.
Operand FunctionEmitter::propagate(ir::Value payload) {
  if (context_.handler == nullptr) {
    code_.fail(ROUTINE(rb_unwind), {payload});
  } else {
    code_.store(payload, context_.handler->payload_slot);
    code_.jump(context_.handler->code);
  }
  return code_.nil();
}

void FunctionEmitter::propagate_unless_exception(ir::Value payload) {
  const ir::Value is_exception = code_.call(ROUTINE(rb_is_exception), {payload});
  code_.when(code_.equal(is_exception, code_.word(0)), Odds::Unlikely, [&] { propagate(payload); });
}

Operand FunctionEmitter::emit_begin(const ast::Begin& begin, Use use) {
  if (begin.ensure_body == nullptr) return emit_rescue(begin, use);
  const ir::Value earlier_error = code_.call(ROUTINE(rb_enter_ensure), {});
  const auto run_clause = [&] {
    code_.call(ROUTINE(rb_leave_ensure), {});
    // A jump out of the clause drops the exception that was passing.
    const Cleanup drop{context_, code_.location(),
                       [&] { code_.call(ROUTINE(rb_restore_error), {earlier_error}); }};
    context_.cleanup = &drop;
    emit(*begin.ensure_body, Use::Effect);
    context_ = drop.outside;
  };
  return with_finalizer(use, [&] { return emit_rescue(begin, use); }, run_clause);
}

Operand FunctionEmitter::with_finalizer(Use use, const Emit& body,
                                        const std::function<void()>& finalizer) {
  const Cleanup record{context_, code_.location(), finalizer};
  const ir::Value pending = code_.new_slot(ir::Type::Word);
  code_.store(code_.bits(rb::kUndef), pending);
  const auto protected_body = [&] {
    context_.cleanup = &record;
    return body();
  };
  const Operand value = guard(use, protected_body, [&](ir::Value payload) {
    code_.store(payload, pending);
    return code_.nil();
  });
  finalizer();
  const ir::Value payload = code_.load(pending);
  code_.when(code_.bit_not(code_.is_undef(payload)), Odds::Unlikely, [&] { propagate(payload); });
  return value;
}

Operand FunctionEmitter::emit_rescue(const ast::Begin& begin, Use use) {
  if (begin.rescues.empty()) {
    if (begin.else_body == nullptr) return emit(*begin.body, use);
    emit(*begin.body, Use::Effect);
    return emit(*begin.else_body, use);
  }
  const ir::Value earlier_error = code_.call(ROUTINE(rb_current_error), {});
  const ir::Block start = code_.new_block();
  code_.jump(start);
  code_.move_to(start);

  Join result(code_, use);
  Exit retry = new_exit(Use::Effect);
  const Use body_use = begin.else_body != nullptr ? Use::Effect : use;
  const auto on_unwinding = [&](ir::Value payload) {
    propagate_unless_exception(payload);
    const Context outside = context_;
    context_.retry_to = &retry;
    context_.is_hot = false;
    result.add(with_cleanup([&] { return emit_rescue_clauses(begin, payload, use); },
                            [&] { code_.call(ROUTINE(rb_restore_error), {earlier_error}); }));
    context_ = outside;
    return code_.nil();
  };
  const Operand value = guard(body_use, [&] { return emit(*begin.body, body_use); }, on_unwinding);
  result.add(begin.else_body != nullptr ? emit(*begin.else_body, use) : value);
  arrive(retry);
  code_.jump(start);
  const Operand joined = result.finish();
  code_.restate_landing_pad();
  return joined;
}

Operand FunctionEmitter::emit_rescue_clauses(const ast::Begin& begin, ir::Value payload, Use use) {
  Join result(code_, use);
  for (const ast::Rescue& clause : begin.rescues) {
    const ir::Block body = code_.new_block();
    ir::Block next = nullptr;
    const auto test = [&](const ir::Routine& rescues, ir::Value matcher) {
      next = code_.new_block();
      code_.branch(code_.is_set(code_.call(rescues, {payload, matcher})), body, next);
      code_.move_to(next);
    };
    if (clause.classes.empty()) test(ROUTINE(rb_rescues), code_.bits(rb::kUndef));
    for (const ast::Node* matcher : clause.classes) {
      test(matcher->is<ast::Splat>() ? ROUTINE(rb_rescues_any) : ROUTINE(rb_rescues),
           emit_tagged(*matcher));
    }
    code_.move_to(body);
    if (clause.target != nullptr) assign(prepare_target(*clause.target), {Operand::heap(payload)});
    result.add(emit(*clause.body, use));
    code_.move_to(next);
  }
  propagate(payload);
  return result.finish();
}

}  // namespace heddle::ruby
