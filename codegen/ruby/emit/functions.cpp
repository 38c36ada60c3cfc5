// The start and end of functions: entries, parameters, captures, and the making of blocks.
#include "ruby/analysis/core_names.h"
#include "ruby/analysis/tree.h"
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {
namespace {

// The parameters of an rb::MethodEntry, an rb::BlockEntry and an rb::entry::ReturnableBody.
enum EntryParameter { kSelf, kValues, kCount, kBlock, kCallee, kReturnToken };

int64_t capture_offset(size_t index) { return sizeof(rb::Proc) + index * sizeof(rb::Value); }

bool has_self_in_heap(const ScopeFacts& scope) {
  if (scope.self_class != nullptr) return scope.self_class->has_fixed_layout;
  if (scope.is_block()) return scope.use == BlockUse::Borrowed && has_self_in_heap(*scope.parent);
  return !scope.is_method();
}

}  // namespace

void emit_scope(Image& image, const ScopeFacts& scope) {
  const auto emitter = [&](ir::Function function) {
    return FunctionEmitter(image, scope, function, scope.is_optimized());
  };
  const ir::Function entry = image.entry_function(scope);
  if (const std::vector<FilePart> parts = cut_into_parts(scope, image.facts()); parts.size() > 1) {
    std::vector<ir::Function> functions;
    for (const FilePart& part : parts) {
      functions.push_back(image.add_part_function(scope, part.is_optimized));
      FunctionEmitter(image, scope, functions.back(), part.is_optimized).emit_part(part);
    }
    emitter(entry).emit_entry_to_parts(functions);
  } else if (has_direct_entry(scope)) {
    emitter(image.body_function(scope)).emit_direct_body();
    if (has_unrolled_copy(scope, image.facts())) {
      emitter(image.unrolled_function(scope)).emit_direct_body();
    }
    emitter(entry).emit_entry_to_direct_body();
  } else if (scope.hidden.return_tag != nullptr) {
    emitter(image.body_function(scope)).emit_whole();
    emitter(entry).emit_entry_to_returnable_body();
  } else {
    emitter(entry).emit_whole();
  }
}

ir::FrameLabel FunctionEmitter::frame_label(const ScopeFacts& scope) {
  return {scope.label, scope.file->program->source.path(), scope.scope->position.line};
}

FunctionEmitter::FunctionEmitter(Image& image, const ScopeFacts& scope, ir::Function function,
                                 bool is_optimized)
    : image_(image),
      facts_(image.facts()),
      function_scope_(scope),
      is_optimized_(is_optimized),
      code_(image, function, frame_label(scope)),
      context_{.scope = &scope, .is_hot = scope.is_hot},
      self_(has_self_in_heap(scope) ? Operand::heap(code_.parameter(kSelf))
                                    : Operand::tagged(code_.parameter(kSelf))) {
  if (clears_dead_values()) code_.clear_dead_values();
}

void FunctionEmitter::emit_whole() {
  if (function_scope_.is_block()) {
    proc_ = code_.parameter(kCallee);
    bind_captures();
  }
  if (const ast::Local* tag = function_scope_.hidden.return_tag) {
    declare(*tag, Operand::tagged(code_.parameter(kReturnToken)));
  }
  emit_body(unpack_arguments(), code_.parameter(kBlock), code_.parameter(kCallee));
}

void FunctionEmitter::emit_direct_body() {
  size_t next = kSelf + 1;
  std::vector<Operand> arguments(argument_locals(function_scope_.scope->parameters).size());
  for (Operand& argument : arguments) argument = Operand::tagged(code_.parameter(next++));
  const ir::Value block = uses_block(function_scope_) ? code_.parameter(next++) : nullptr;
  emit_body(arguments, block, function_scope_.hidden.method ? code_.parameter(next) : nullptr);
}

void FunctionEmitter::emit_entry_to_direct_body() {
  std::vector<ir::Value> arguments = code_.tagged(unpack_arguments());
  arguments.insert(arguments.begin(), self_.word);
  if (uses_block(function_scope_)) arguments.push_back(code_.parameter(kBlock));
  if (function_scope_.hidden.method != nullptr) arguments.push_back(code_.parameter(kCallee));
  code_.set_line(0);
  const ir::Value result =
      code_.call(ir::Module::address(image_.body_function(function_scope_)), arguments);
  Code::forbid_inlining(result);
  code_.return_value(result);
}

void FunctionEmitter::emit_entry_to_returnable_body() {
  code_.set_line(0);
  code_.return_value(code_.call(
      ROUTINE(rb_call_returnable),
      {self_.word, code_.parameter(kValues), code_.parameter(kCount), code_.parameter(kBlock),
       code_.parameter(kCallee), ir::Module::address(image_.body_function(function_scope_))}));
}

// The slots of the scope's Shape, from the arguments of an entry.
std::vector<Operand> FunctionEmitter::unpack_arguments() {
  const ScopeFacts& scope = function_scope_;
  const ast::Parameters& parameters = scope.scope->parameters;
  const size_t slots = argument_locals(parameters).size();
  const bool ignores_arguments =
      scope.is_block() ? slots == 0 && scope.use == BlockUse::Borrowed : !scope.is_method();
  if (ignores_arguments) return {};

  ir::Value values = code_.parameter(kValues);
  const ir::Value count = code_.parameter(kCount);
  const ir::Value expected = code_.word(slots);
  const auto bind_generally = [&] {
    const ir::Value bound = code_.scratch(slots);
    code_.call(ROUTINE(rb_bind),
               {image_.shape(scope), values, count, proc_ ? proc_ : code_.word(0), bound});
    return code_.address_to_word(bound);
  };
  const auto bind_block = [&] {
    Join bound(code_, Use::Value);
    if (context_.is_hot && slots > 1 && scope.use != BlockUse::Lambda) {
      Shortcut spread(code_, bound);
      spread.require(code_.equal(count, code_.word(1)));
      spread.require(
          code_.equal(code_.load_byte(proc_, offsetof(rb::Proc, is_lambda)), code_.word(0)));
      spread.finish(require_elements(code_, spread, Operand::tagged(code_.load(values)), slots));
    }
    bound.add(Operand::tagged(bind_generally()));
    return bound.finish().word;
  };
  if (!are_plain(parameters) || parameters.trailing_comma) {
    values = bind_generally();
  } else if (scope.is_block()) {
    values = code_.unless_rare(code_.equal(count, expected), values, bind_block);
    return code_.load_all(values, slots, Access::Shared);
  } else {
    code_.when(code_.differ(code_.bit_and(count, code_.word(UINT32_MAX)), expected), Odds::Unlikely,
               [&] { code_.fail(ROUTINE(rb_raise_arity), {count, expected}); });
  }
  return code_.load_all(values, slots);
}

void FunctionEmitter::emit_body(std::span<const Operand> arguments, ir::Value block,
                                ir::Value callee) {
  keep_alive(self_.word);
  if (proc_ != nullptr) keep_alive(proc_);
  const HiddenLocals& hidden = function_scope_.hidden;
  if (hidden.block != nullptr) declare(*hidden.block, Operand::tagged(block));
  if (hidden.method != nullptr) {
    const ir::Value method = proc_ ? code_.load(proc_, offsetof(rb::Proc, method)) : callee;
    declare(*hidden.method, Operand::tagged(method));
  }
  enter_scope(function_scope_, arguments, block);
  leave_function(emit(*function_scope_.scope->body));
}

// Declares the scope's variables, and evaluates the defaults of the arguments that are missing.
void FunctionEmitter::enter_scope(const ScopeFacts& scope, std::span<const Operand> arguments,
                                  ir::Value block) {
  const ast::Parameters& parameters = scope.scope->parameters;
  std::vector<Operand> given(scope.scope->locals.size(), code_.nil());
  const std::vector<const ast::Local*> receivers = argument_locals(parameters);
  for (size_t index = 0; index < receivers.size(); ++index) {
    given[receivers[index]->index] = arguments[index];
  }
  if (parameters.block != nullptr) given[parameters.block->index] = Operand::tagged(block);

  std::vector<Operand> initial = given;
  std::vector<ast::OptionalParameter> defaults;
  for (const auto& list : {parameters.optional, parameters.keywords}) {
    for (const ast::OptionalParameter& parameter : list) {
      if (parameter.default_value == nullptr) continue;
      defaults.push_back(parameter);
      initial[parameter.local->index] = code_.nil();
    }
  }
  for (const ast::Local* local : scope.scope->locals) declare(*local, initial[local->index]);
  if (scope.hidden.last_match != nullptr) declare(*scope.hidden.last_match, code_.nil());
  const ast::Call* call = scope.is_block() ? scope.call() : nullptr;
  if (call != nullptr && sets_last_match(call->name) && !call->arguments.values.empty() &&
      scope.last_match() != nullptr) {
    take_match(code_.literal(rb::kUndef));
  }
  for (const ast::OptionalParameter& parameter : defaults) {
    const Operand& argument = given[parameter.local->index];
    Join value(code_, Use::Value);
    Shortcut passed(code_, value, Odds::Unknown);
    passed.choose_if(code_.bit_not(code_.is_undef(argument.word)));
    passed.finish(argument);
    value.add(emit(*parameter.default_value));
    write_local(*parameter.local, value.finish());
  }
}

void FunctionEmitter::bind_captures() {
  const std::vector<Capture>& captures = function_scope_.captures;
  if (captures.empty()) return;
  const ir::Value environment = code_.load(proc_, offsetof(rb::Proc, environment));
  for (size_t index = 0; index < captures.size(); ++index) {
    ir::Value word = code_.load(environment, capture_offset(index));
    if (captures[index].in_cell && captures[index].local == function_scope_.last_match() &&
        function_scope_.use != BlockUse::Borrowed) {
      word = code_.call(ROUTINE(rb_own_match_cell), {word});
    }
    variables_[captures[index].local] =
        captures[index].in_cell ? Variable{.kind = Variable::Kind::Cell, .address = word}
                                : Variable{Variable::Kind::Fixed, Operand::tagged(word)};
  }
}

FunctionEmitter::NewBlock FunctionEmitter::make_block(const ScopeFacts& block) {
  NewBlock made;
  std::vector<ir::Value> captured;
  for (const auto [local, in_cell] : block.captures) {
    if (local == block.hidden.returning) {
      made.returning = new_cell(code_.nil());
      captured.push_back(made.returning);
    } else if (!in_cell) {
      captured.push_back(code_.tagged(read_local(*local)));
    } else if (variables_.at(local).kind == Variable::Kind::Cell) {
      captured.push_back(variables_.at(local).address);
    } else {
      captured.push_back(new_cell(read_local(*local)));
      made.loans.emplace_back(local, captured.back());
    }
  }
  made.proc = allocate_block(block);
  for (size_t index = 0; index < captured.size(); ++index) {
    code_.store(captured[index], made.proc, capture_offset(index));
  }
  if (block.defines_methods && proc_ != nullptr) {
    code_.call(ROUTINE(rb_inherit_definee), {made.proc, proc_});
  }
  return made;
}

ir::Value FunctionEmitter::allocate_block(const ScopeFacts& block) {
  const size_t captures = block.captures.size();
  if (!context_.is_hot) {
    return code_.call(ROUTINE(rb_new_block), {image_.entry(block), image_.signature(block),
                                              self_.word, code_.word(captures)});
  }
  const ir::Value proc =
      code_.new_object(code_.core(offsetof(rb::entry::Core, proc_class)), capture_offset(captures));
  code_.store(image_.entry(block), proc, offsetof(rb::Proc, entry));
  code_.store(self_.word, proc, offsetof(rb::Proc, self));
  code_.store(proc, proc, offsetof(rb::Proc, environment));
  code_.store(image_.signature(block), proc, offsetof(rb::Proc, signature));
  return code_.address_to_word(proc);
}

Operand FunctionEmitter::emit_lambda(const ast::Lambda& lambda) {
  const ir::Value proc = make_block(facts_.of(*lambda.scope)).proc;
  code_.store_byte(code_.word(1), proc, offsetof(rb::Proc, is_lambda));
  return Operand::heap(proc);
}

}  // namespace heddle::ruby
