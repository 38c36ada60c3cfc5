// Conditions, `while`, `case`, and the jumps `break`, `next`, `retry` and `return`.
#include "ruby/analysis/tree.h"
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {

void FunctionEmitter::emit_branch(const ast::Node& wrapped, ir::Block if_true, ir::Block if_false) {
  const ast::Node& condition = unwrap(wrapped);
  const auto* call = condition.try_as<ast::Call>();
  if (const auto* both = condition.try_as<ast::And>()) {
    const ir::Block second = code_.new_block();
    emit_branch(*both->left, second, if_false);
    code_.move_to(second);
    emit_branch(*both->right, if_true, if_false);
  } else if (const auto* either = condition.try_as<ast::Or>()) {
    const ir::Block second = code_.new_block();
    emit_branch(*either->left, if_true, second);
    code_.move_to(second);
    emit_branch(*either->right, if_true, if_false);
  } else if (call != nullptr && is_plain_negation(*call)) {
    emit_branch(*call->receiver, if_false, if_true);
  } else {
    code_.branch(code_.is_truthy(emit(condition, Use::Condition)), if_true, if_false);
  }
}

bool FunctionEmitter::is_plain_negation(const ast::Call& call) const {
  return call.name == "!" && call.receiver != nullptr && !call.safe_navigation &&
         call.arguments.values.empty() && facts_.is_never_defined("!");
}

Operand FunctionEmitter::emit_sequence(const ast::Sequence& sequence, Use use) {
  const ast::NodeList statements = sequence.statements;
  for (const ast::Node* statement : statements.first(statements.size() - 1)) {
    emit(*statement, Use::Effect);
  }
  return emit(*statements.back(), use);
}

Operand FunctionEmitter::emit_logical(const ast::Node& left, const ast::Node& right, bool is_and,
                                      Use use) {
  Join result(code_, use);
  const Operand first = emit(left, use == Use::Value ? Use::Value : Use::Condition);
  const ir::Value is_truthy = code_.is_truthy(first);
  Shortcut decided(code_, result, Odds::Unknown);
  decided.choose_if(is_and ? code_.bit_not(is_truthy) : is_truthy);
  decided.finish(first);
  result.add(emit(right, use));
  return result.finish();
}

Operand FunctionEmitter::emit_if(const ast::If& branch, Use use) {
  const ir::Block then_block = code_.new_block();
  const ir::Block else_block = code_.new_block();
  emit_branch(*branch.condition, then_block, else_block);
  Join result(code_, use);
  code_.move_to(then_block);
  result.add(emit(*branch.then_body, use));
  code_.move_to(else_block);
  result.add(emit(*branch.else_body, use));
  return result.finish();
}

Operand FunctionEmitter::emit_while(const ast::While& loop, Use use) {
  const Context outside = context_;
  Exit after = new_exit(use);
  Exit next = new_exit(Use::Effect);
  context_.break_to = &after;
  context_.next_to = &next;
  context_.is_hot |= is_optimized_ && facts_.hot_loops.contains(&loop);
  const auto test = [&] {
    const ir::Block again = code_.new_block();
    const ir::Block done = code_.new_block();
    emit_branch(*loop.condition, loop.until ? done : again, loop.until ? again : done);
    code_.move_to(done);
    after.join.add(code_.nil());
    code_.move_to(again);
  };
  const ir::Block top = code_.new_block();
  code_.jump(top);
  code_.move_to(top);
  if (!loop.body_first) test();
  next.join.add(emit(*loop.body, Use::Effect));
  arrive(next);
  if (loop.body_first) {
    test();
    next.join.add(code_.nil());
    arrive(next);
  }
  code_.jump(top);
  context_ = outside;
  return arrive(after);
}

// ---- case

Operand FunctionEmitter::emit_case(const ast::Case& selection, Use use) {
  std::optional<Argument> subject;
  if (selection.subject != nullptr) subject = emit_argument(*selection.subject);
  Join result(code_, use);
  for (const ast::When& clause : selection.clauses) {
    const ir::Block body = code_.new_block();
    ir::Block next = nullptr;
    for (const ast::Node* test : clause.tests) {
      next = code_.new_block();
      code_.branch(emit_case_test(*test, subject), body, next);
      code_.move_to(next);
    }
    code_.move_to(body);
    result.add(emit(*clause.body, use));
    code_.move_to(next);
  }
  result.add(emit(*selection.else_body, use));
  return result.finish();
}

ir::Value FunctionEmitter::emit_case_test(const ast::Node& test,
                                          const std::optional<Argument>& subject) {
  code_.set_line(test.position.line);
  if (test.is<ast::Splat>()) {
    const ir::Value patterns = emit_tagged(test);
    const ir::Value value = subject ? code_.tagged(subject->value) : code_.bits(rb::kUndef);
    const CallSite any{.name = "any?", .arguments = {{{Operand::heap(patterns)}}}};
    return code_.is_truthy(tracking_match(any, [&] {
      return Operand::truth(code_.is_set(code_.call(ROUTINE(rb_any_matches), {patterns, value})));
    }));
  }
  if (!subject) return code_.is_truthy(emit(test, Use::Condition));
  return case_equal(test, [&] { return emit_read_only(test); }, *subject);
}

ir::Value FunctionEmitter::case_equal(const ast::Node& node, const Emit& emit_pattern,
                                      const Argument& subject) {
  const bool is_unique = node.is<ast::Symbol>() || node.is<ast::Nil>() || node.is<ast::True>() ||
                         node.is<ast::False>();
  if (is_unique && facts_.core_has_own("===") && facts_.core_has_own("==")) {
    return code_.equal(code_.word_unless_float(subject.value), emit_pattern().word);
  }
  Join result(code_, Use::Condition);
  if (context_.is_hot && is_literal_set(node, "===", facts_)) {
    emit_literal_set_test(code_, node, subject.value, result);
  }
  // `case` may call a private `===`.
  const CallSite site{.name = "===",
                      .kind = CallKind::kSelf,
                      .receiver = {emit_pattern(), facts_.type_of(node), &node},
                      .arguments = {{subject}}};
  result.add(send(site, Use::Condition));
  return code_.is_truthy(result.finish());
}

// ---- Jumps

void FunctionEmitter::switch_context(const Context& context) {
  const bool changes_handler = context.handler != context_.handler;
  context_ = context;
  if (changes_handler) code_.set_landing_pad(context.handler ? context.handler->pad : nullptr);
}

void FunctionEmitter::unwind_to(const Cleanup* kept, const std::function<void()>& leave) {
  const Context inside = context_;
  const ir::Location location = code_.location();
  ++open_jumps_;
  while (context_.cleanup != kept) {
    const Cleanup& cleanup = *context_.cleanup;
    switch_context(cleanup.outside);
    code_.set_location(cleanup.location);
    cleanup.run();
  }
  --open_jumps_;
  code_.set_location(location);
  leave();
  switch_context(inside);
}

void FunctionEmitter::leave_to(Exit& exit, const Operand& value) {
  unwind_to(exit.cleanup, [&] { exit.join.add(value); });
}

Operand FunctionEmitter::arrive(Exit& exit) {
  const Operand value = exit.join.finish();
  code_.restate_landing_pad();
  return value;
}

void FunctionEmitter::leave_function(const Operand& value) {
  unwind_to(nullptr, [&] { code_.return_value(code_.tagged(value)); });
}

// A block that has been made into a lambda or a method is left like one.
void FunctionEmitter::return_if_lambda(const Operand& value) {
  if (function_scope_.use == BlockUse::Borrowed) return;
  const ir::Value is_lambda =
      function_scope_.use == BlockUse::Lambda
          ? code_.truth(true)
          : code_.is_set(code_.load_byte(proc_, offsetof(rb::Proc, is_lambda)));
  code_.when(is_lambda, Odds::Unknown, [&] { leave_function(value); });
}

void FunctionEmitter::emit_break(const Operand& value) {
  if (context_.break_to != nullptr) return leave_to(*context_.break_to, value);
  return_if_lambda(value);
  code_.fail(ROUTINE(rb_break), {proc_, code_.tagged(value)});
}

void FunctionEmitter::emit_next(const ast::Node& value) {
  Exit* exit = context_.next_to;
  if (exit == nullptr) return leave_function(emit(value));
  leave_to(*exit, emit(value, exit->join.use()));
}

void FunctionEmitter::emit_retry(const ast::Node& node) {
  if (context_.retry_to == nullptr) refuse(node, "retry from within a block is not supported");
  leave_to(*context_.retry_to, code_.nil());
}

void FunctionEmitter::emit_return(const Operand& value) {
  const ScopeFacts& scope = function_scope_;
  if (!scope.is_block() || scope.use == BlockUse::Lambda) return leave_function(value);
  if (scope.use == BlockUse::Borrowed) {
    return unwind_to(nullptr, [&] {
      write_local(*scope.hidden.returning, code_.literal(rb::kTrue));
      code_.fail(ROUTINE(rb_break), {proc_, code_.tagged(value)});
    });
  }
  return_if_lambda(value);
  const ast::Local* tag = scope.return_target().hidden.return_tag;
  code_.fail(ROUTINE(rb_return), {tag != nullptr ? code_.tagged(read_local(*tag)) : code_.word(0),
                                  code_.tagged(value)});
}

}  // namespace heddle::ruby
