// Calls: their operands and blocks, `super` and `yield`, and the calls that the compiler answers.
#include <filesystem>

#include "ruby/analysis/core_names.h"
#include "ruby/analysis/tree.h"
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {
namespace {

constexpr int64_t kHasKeywords = int64_t{1} << 32;
constexpr size_t kMostListedArguments = 32;

// Whether the keys are distinct symbol literals.
bool has_fixed_keys(const ast::Hash& keywords) {
  std::unordered_set<Name> seen;
  return std::all_of(keywords.pairs.begin(), keywords.pairs.end(), [&](const ast::Pair& pair) {
    return pair.key != nullptr && pair.key->is<ast::Symbol>() &&
           seen.insert(pair.key->as<ast::Symbol>().name).second;
  });
}

bool is_extreme_of_few(const ast::Call& call, const ast::Array& list, const Facts& facts) {
  constexpr size_t kFew = 4;
  return is_one_of(call.name, {"min", "max"}) && facts.core_has_own(call.name) &&
         facts.core_has_own("<=>") && call.arguments.values.empty() && !has_block(call.arguments) &&
         are_plain(list.elements) && !list.elements.empty() && list.elements.size() <= kFew;
}

bool asks_literal_set(const ast::Call& call, const Facts& facts) {
  return call.receiver != nullptr && call.arguments.values.size() == 1 &&
         are_plain(call.arguments.values) && !has_block(call.arguments) &&
         is_literal_set(*call.receiver, call.name, facts);
}

// A string literal that the call will only look at, and so need not be a new String.
bool is_only_read(const ast::Call& call, const Facts& facts) {
  return is_one_of(call.name, {"==", "!=", "start_with?", "end_with?", "key?", "split", "join"}) &&
         call.arguments.values.size() == 1 && call.arguments.values[0]->is<ast::String>() &&
         facts.is_never_defined(call.name) && facts.is_never_defined("method_missing");
}

// Such a call leaves pointers to what the thread captured below the caller's frame. In a later
// frame they would hide the thread from the search for unreachable ones.
bool starts_thread(const ast::Call& call) {
  const auto* constant =
      call.receiver != nullptr ? call.receiver->try_as<ast::Constant>() : nullptr;
  return constant != nullptr && constant->name == "Thread" && has_block(call.arguments) &&
         is_one_of(call.name, {"new", "start", "fork"});
}

// Thread#raise and Fiber#raise may return, and self may be one of those.
bool raise_never_returns(const ScopeFacts& scope, const Facts& facts) {
  if (!facts.all_inherit("raise")) return false;
  return (scope.self_class != nullptr && scope.self_class->has_fixed_layout) ||
         (!facts.may_start_threads && !facts.mentioned_names.contains("Fiber"));
}

// Any other call may read or change an element, an attribute or a lock.
bool is_arithmetic(const CallSite& site) {
  return site.receiver.value.known == Operand::Known::Fixnum || site.receiver.value.is_unboxed() ||
         is_one_of(site.name, {"+", "-", "*", "/", "%", "**", "-@", "&", "|", "^", ">>", "<",
                               "<=", ">", ">=", "==", "!=", "!"});
}

}  // namespace

SelectorKey CallSite::selector() const {
  const auto* constant =
      receiver.node != nullptr ? receiver.node->try_as<ast::Constant>() : nullptr;
  if (constant != nullptr) return {name, kind, constant->name};
  const Type type = receiver.type;
  return {name, kind,
          type.is_only(Type::kString)  ? "string"
          : type.is_only(Type::kArray) ? "array"
          : type.is_only(Type::kHash)  ? "hash"
                                       : ""};
}

ArgumentList::Packed ArgumentList::pack(Code& code) const {
  if (spread) return *spread;
  std::vector<ir::Value> values;
  values.reserve(positional.size() + 1);
  for (const Argument& argument : positional) values.push_back(code.tagged(argument.value));
  if (!keywords.empty()) {
    std::vector<ir::Value> pairs;
    for (const auto& [name, value] : keywords) {
      pairs.insert(pairs.end(), {code.symbol(name), code.tagged(value)});
    }
    values.push_back(code.call(ROUTINE(rb_new_hash), {code.spill(pairs), code.word(pairs.size())}));
  }
  return {code.spill(values), code.word(values.size() | (keywords.empty() ? 0 : kHasKeywords))};
}

ArgumentList FunctionEmitter::spread(ir::Value list, ir::Value keywords) {
  const ir::Value count = code_.call(ROUTINE(rb_close_arguments), {list, keywords});
  return {.spread = {{code_.call(ROUTINE(rb_argument_values), {list}), count}}};
}

ArgumentList FunctionEmitter::emit_arguments(ast::NodeList values) {
  const ast::Hash* keywords = trailing_keywords(values);
  if (keywords != nullptr) values = values.first(values.size() - 1);
  if (has_splat(values) || values.size() > kMostListedArguments ||
      (keywords != nullptr && !has_fixed_keys(*keywords))) {
    const ir::Value list = emit_array(values).word;
    return spread(list, keywords != nullptr ? emit_tagged(*keywords) : code_.word(0));
  }
  ArgumentList arguments;
  for (const ast::Node* value : values) arguments.positional.push_back(emit_argument(*value));
  for (const ast::Pair& pair : keywords != nullptr ? keywords->pairs : ast::List<ast::Pair>{}) {
    arguments.keywords.emplace_back(pair.key->as<ast::Symbol>().name, emit(*pair.value));
  }
  return arguments;
}

CallSite FunctionEmitter::emit_receiver(const ast::Call& call) {
  return {
      .name = call.name,
      .kind = call.bare_identifier ? CallKind::kIdentifier
              : is_self_call(call) ? CallKind::kSelf
                                   : CallKind::kPublic,
      .receiver = call.receiver ? emit_argument(*call.receiver) : Argument{self_, Type::kObject}};
}

Operand FunctionEmitter::emit_call(const ast::Call& call, Use use) {
  if (const auto answered = emit_special_call(call)) return *answered;
  if (call.arguments.block != nullptr && is_optimized_) {
    const ScopeFacts& block = facts_.of(*call.arguments.block);
    if (block.inlined) return emit_inlined_loop(call, *block.inlined, &block, use);
  }
  if (call.arguments.block_pass != nullptr && context_.is_hot &&
      !evaluated_.contains(call.receiver)) {
    if (const auto plan = plan_loop(call, facts_))
      return emit_inlined_loop(call, *plan, nullptr, use);
  }
  if (context_.is_hot && asks_literal_set(call, facts_)) return emit_literal_set_call(call, use);
  const auto* list = call.receiver != nullptr ? call.receiver->try_as<ast::Array>() : nullptr;
  if (list != nullptr && context_.is_hot && is_extreme_of_few(call, *list, facts_)) {
    return emit_extreme(call, *list, use);
  }
  return emit_ordinary_call(call, use);
}

Operand FunctionEmitter::emit_ordinary_call(const ast::Call& call, Use use) {
  CallSite site = emit_receiver(call);
  const auto finish = [&] {
    if (is_only_read(call, facts_)) {
      const ast::Node* text = call.arguments.values.front();
      site.arguments = {{{emit_read_only(*text), Type::kString, text}}};
    } else {
      site.arguments = emit_arguments(call.arguments.values);
    }
    const Operand result = send_with_block(site, call.arguments, use);
    constexpr ir::Routine kClearStack = {"hd_deadlock_clear_stack", ir::Type::Void, 0, false};
    if (starts_thread(call) && code_.is_reachable()) code_.call(kClearStack, {});
    return result;
  };
  return call.safe_navigation ? unless_nil(site.receiver.value, use, finish) : finish();
}

// `[a, b].max` and `[a, b].min` need no array.
Operand FunctionEmitter::emit_extreme(const ast::Call& call, const ast::Array& list, Use use) {
  return with_evaluated(list.elements, [&] {
    const Relation beats = call.name == "max" ? Relation::Greater : Relation::Less;
    const Type type = facts_.type_of(list).element();
    Join result(code_, use);
    for (const bool as_floats : {false, true}) {
      if (as_floats ? !type.has(Type::kFloat) : !type.may_be(Type::kInteger)) continue;
      Shortcut path(code_, result,
                    as_floats || !type.has(Type::kFloat) ? Odds::Likely : Odds::Unknown);
      ir::Value best = nullptr;
      for (const ast::Node* element : list.elements) {
        const Operand value = evaluated_.at(element);
        path.choose_if(as_floats ? code_.is_flonum(value) : code_.is_fixnum(value));
        const ir::Value next = as_floats ? code_.real_of(value) : code_.tag_of(value);
        if (as_floats) path.require(code_.equal(next, next));
        best = best ? code_.select(code_.compare(beats, next, best), next, best) : next;
      }
      path.finish(as_floats ? Operand::of_real(best) : Operand::fixnum(best));
    }
    context_.is_hot = false;
    result.add(emit_ordinary_call(call, use));
    context_.is_hot = true;
    return result.finish();
  });
}

Operand FunctionEmitter::with_evaluated(ast::NodeList nodes, const Emit& body) {
  for (const ast::Node* node : nodes) {
    const Operand value = emit(*node);
    evaluated_.emplace(node, value);
  }
  const Operand result = body();
  for (const ast::Node* node : nodes) evaluated_.erase(node);
  return result;
}

// Making the literal has no effect, so it can wait until the shortcut has failed.
Operand FunctionEmitter::emit_literal_set_call(const ast::Call& call, Use use) {
  return with_evaluated(call.arguments.values, [&] {
    Join result(code_, use);
    emit_literal_set_test(code_, *call.receiver, evaluated_.at(call.arguments.values[0]), result);
    result.add(emit_ordinary_call(call, use));
    return result.finish();
  });
}

// Unwinding is paid for by the frame, so it starts here, and is not needed at all to reach a
// handler of this function.
Operand FunctionEmitter::emit_raise(const ast::Call& call) {
  context_.is_hot = false;
  Operand result = code_.nil();
  if (raise_never_returns(*context_.scope, facts_) && !has_block(call.arguments)) {
    const auto [values, count] = emit_arguments(call.arguments.values).pack(code_);
    const ir::Value exception = code_.call(ROUTINE(rb_prepare_raise), {values, count});
    if (context_.handler != nullptr) {
      propagate(exception);
    } else {
      code_.fail(ROUTINE(rb_throw), {exception});
    }
  } else {
    result = emit_ordinary_call(call, Use::Value);
  }
  context_.is_hot = true;
  return result;
}

std::optional<Operand> FunctionEmitter::emit_special_call(const ast::Call& call) {
  if (facts_.required_files.contains(&call)) return emit_require(call);
  if (is_plain_negation(call)) {
    return Operand::truth(code_.bit_not(code_.is_truthy(emit(*call.receiver, Use::Condition))));
  }
  if (call.receiver != nullptr) return emit_special_receiver_call(call);
  if (facts_.defined_names.contains(call.name)) return std::nullopt;
  if (call.name == "raise" && context_.is_hot) return emit_raise(call);
  if (!call.arguments.values.empty() || has_block(call.arguments)) return std::nullopt;
  if (call.name == "block_given?") return Operand::truth(code_.is_set(method_block()));
  if (call.name == "__method__") {
    const ScopeFacts& body = context_.scope->method_body();
    if (body.is_method()) return Operand::tagged(code_.symbol(body.method_name()));
    if (!body.is_block()) return code_.nil();
    return Operand::tagged(code_.call(ROUTINE(rb_method_name), {caller_for(CallKind::kSuper)}));
  }
  if (call.name == "__dir__") {
    return emit_string(
        std::filesystem::path(function_scope_.file->real_path).parent_path().native());
  }
  return std::nullopt;
}

std::optional<Operand> FunctionEmitter::emit_special_receiver_call(const ast::Call& call) {
  if (const auto* literal = call.receiver->try_as<ast::String>()) {
    const bool freezes = is_one_of(call.name, {"freeze", "-@"}) && call.arguments.values.empty();
    if (freezes && facts_.core_has_own(call.name)) return frozen_string(literal->bytes);
  }
  if (call.name == "nesting" && facts_.names_builtin(*call.receiver, "Module")) {
    return Operand::heap(code_.call(ROUTINE(rb_module_nesting), {lexical_scope()}));
  }
  if (call.name == "last_match" && facts_.names_builtin(*call.receiver, "Regexp")) {
    CallSite site = emit_receiver(call);
    site.arguments = emit_arguments(call.arguments.values);
    code_.call(ROUTINE(rb_publish_match), {code_.tagged(read_match_variable("$~"))});
    return send(site, Use::Value);
  }
  return std::nullopt;
}

Operand FunctionEmitter::emit_require(const ast::Call& call) {
  const SourceFile* file = facts_.required_files.at(&call);
  if (file == nullptr) {
    const std::filesystem::path path =
        std::filesystem::path(function_scope_.file->real_path).parent_path() /
        call.arguments.values.front()->as<ast::String>().bytes;
    code_.fail(ROUTINE(rb_raise_missing_file),
               {image_.frozen_string(path.lexically_normal().native())});
    return code_.nil();
  }
  return Operand::tagged(
      code_.call(ROUTINE(rb_require_file),
                 {image_.entry(facts_.of(*file->program->scope)), image_.cell(file, "")}));
}

ir::Value FunctionEmitter::method_block() {
  const ast::Local* block = context_.scope->home->hidden.block;
  return block != nullptr ? code_.tagged(read_local(*block)) : code_.word(0);
}

// The `caller` of rb_send.
ir::Value FunctionEmitter::caller_for(CallKind kind) {
  if (kind != CallKind::kSuper) return self_.word;
  const ast::Local* method = context_.scope->method_body().hidden.method;
  return method != nullptr ? code_.tagged(read_local(*method)) : code_.word(0);
}

Operand FunctionEmitter::emit_super(const ast::Super& super, Use use) {
  if (super.implicit && context_.scope->method_body().is_block()) {
    code_.fail(ROUTINE(rb_raise_implicit_super), {});
    return code_.nil();
  }
  CallSite site{.kind = CallKind::kSuper,
                .receiver = {self_},
                .arguments = emit_arguments(super.arguments.values)};
  if (!has_block(super.arguments)) site.block = method_block();
  return send_with_block(site, super.arguments, use);
}

Operand FunctionEmitter::emit_yield(const ast::Yield& yield) {
  const ArgumentList arguments = emit_arguments(yield.values);
  const ir::Value block = method_block();
  code_.when(code_.equal(block, code_.word(0)), Odds::Unlikely,
             [&] { code_.fail(ROUTINE(rb_raise_no_block), {}); });
  return emit_proc_call(code_, block, arguments);
}

bool emit_cached_call(Code& code, const CallSite& site, Join& result) {
  const Type type = site.receiver.type;
  if (site.kind == CallKind::kSuper || !site.arguments.is_plain() || type.has(Type::kInteger) ||
      type.has(Type::kFloat) || type.has(Type::kSymbol)) {
    return false;
  }
  Shortcut path(code, result);
  const ir::Value receiver = path.require_heap(site.receiver.value);
  const ir::Value cached = code.load(code.image().selector(site.selector()),
                                     offsetof(rb::entry::Selector, cached), Access::Dispatch);
  path.require(code.equal(code.class_of_object(receiver),
                          code.load(cached, offsetof(rb::Resolution, klass), Access::Dispatch)));
  const auto [values, count] = site.arguments.pack(code);
  const std::array arguments = {receiver, values, count, site.block ? site.block : code.word(0),
                                code.load(cached, offsetof(rb::Resolution, method))};
  path.finish(
      Operand::tagged(code.call(code.load(cached, offsetof(rb::Resolution, entry)), arguments)));
  return !type.is_unknown();
}

Operand emit_proc_call(Code& code, ir::Value proc, const ArgumentList& arguments) {
  const auto [values, count] = arguments.pack(code);
  const ir::Value self = code.load(proc, offsetof(rb::Proc, self));
  return Operand::tagged(code.call(code.load(proc, offsetof(rb::Proc, entry)),
                                   std::array{self, values, count, code.word(0), proc}));
}

Operand FunctionEmitter::send_with_block(CallSite& site, const ast::Arguments& arguments, Use use) {
  if (arguments.block_pass != nullptr) {
    site.block =
        code_.call(facts_.core_has_own("to_proc") ? ROUTINE(rb_to_proc) : ROUTINE(rb_send_to_proc),
                   {emit_tagged(*arguments.block_pass)});
    if (site.name == "lambda" && site.kind == CallKind::kSelf &&
        facts_.is_never_defined("lambda")) {
      code_.call(ROUTINE(rb_require_lambda), {site.block});
    }
  }
  if (arguments.block == nullptr) return send(site, use);
  const ScopeFacts& scope = facts_.of(*arguments.block);
  const NewBlock block = make_block(scope);
  site.block = block.proc;
  site.block_breaks = scope.breaks;
  if (block.returning == nullptr) return send_lending(site, block, use);
  const Operand result = send_lending(site, block, Use::Value);
  code_.when(code_.is_set(code_.load(block.returning)), Odds::Unknown,
             [&] { emit_return(result); });
  return result;
}

// Sends, and then takes back the values of the variables whose cells were only lent.
Operand FunctionEmitter::send_lending(const CallSite& site, const NewBlock& block, Use use) {
  const auto take_back = [&] {
    for (const auto& [local, cell] : block.loans) {
      write_local(*local, Operand::tagged(code_.load(cell)));
    }
  };
  const auto call = [&] {
    for (const auto& [local, cell] : block.loans) {
      // The block may let go of the value.
      if (clears_dead_values()) write_local(*local, code_.nil());
    }
    const Operand result = dispatch(site, use);
    take_back();
    return result;
  };
  return tracking_match(site, [&] {
    if (block.loans.empty() || context_.handler == nullptr) return call();
    return guard(use, call, [&](ir::Value payload) {
      take_back();
      return propagate(payload);
    });
  });
}

// Runs `call`, which makes the call of `site`, and copies to this frame's $~ the match that it
// makes.
Operand FunctionEmitter::tracking_match(const CallSite& site, const Emit& call) {
  if (context_.scope->last_match() == nullptr || !may_set_match(site)) return call();
  code_.call(ROUTINE(rb_clear_match), {});
  const Operand result = call();
  const bool matches_elements =
      is_one_of(site.name, {"grep", "grep_v", "any?", "all?", "none?", "one?"});
  take_match(matches_elements ? code_.literal(rb::kUndef) : site.receiver.value);
  return result;
}

void FunctionEmitter::take_match(const Operand& receiver) {
  const ast::Local& match = *context_.scope->last_match();
  const ir::Value current = code_.tagged(read_local(match));
  write_local(match, Operand::tagged(code_.call(ROUTINE(rb_take_match),
                                                {current, code_.word_unless_float(receiver)})));
}

Operand FunctionEmitter::send(const CallSite& site, Use use) {
  return tracking_match(site, [&] { return dispatch(site, use); });
}

// An index or a `when` that is a number or a string sets no match.
bool FunctionEmitter::may_set_match(const CallSite& site) {
  if (!sets_last_match(site.name)) return false;
  if (site.name == "===") {
    return site.receiver.node == nullptr ||
           !(site.receiver.node->is<ast::String>() || site.receiver.node->is<ast::Integer>());
  }
  if (!site.arguments.is_plain()) return true;
  return site.arity() > 0 && site.argument(0).value.known != Operand::Known::Fixnum;
}

Operand FunctionEmitter::dispatch(const CallSite& site, Use use) {
  if (!is_arithmetic(site)) switch_point();
  if (!context_.is_hot || site.arguments.spread || site.block_breaks) {
    return Operand::tagged(send_generically(site));
  }
  Join result(code_, use);
  bool is_covered = false;
  if (site.arguments.is_plain() && site.block == nullptr && site.kind != CallKind::kSuper) {
    is_covered |= emit_number_shortcuts(code_, site, result);
    is_covered |= code_.is_reachable() && emit_object_shortcuts(code_, site, result);
  }
  is_covered |= code_.is_reachable() && emit_direct_calls(code_, site, *context_.scope, result);
  if (!is_covered && code_.is_reachable()) is_covered = emit_cached_call(code_, site, result);
  const ir::Value sent = send_generically(site);
  if (is_covered) Code::mark_cold(sent);
  result.add(Operand::tagged(sent));
  return result.finish();
}

ir::Value FunctionEmitter::send_generically(const CallSite& site) {
  const ir::Value selector = image_.selector(site.selector());
  const ir::Value caller = caller_for(site.kind);
  const bool is_simple = site.block == nullptr && site.arguments.is_plain();
  if (is_simple && site.arity() == 1 &&
      (site.receiver.value.is_unboxed() || site.argument(0).value.is_unboxed())) {
    const Operand left = code_.as_split(site.receiver.value);
    const Operand right = code_.as_split(site.argument(0).value);
    return code_.call(ROUTINE(rb_send_unboxed),
                      {selector, caller, left.word, left.real, right.word, right.real});
  }
  const ir::Value receiver = code_.tagged(site.receiver.value);
  const auto argument = [&](size_t index) { return code_.tagged(site.argument(index).value); };
  switch (is_simple ? site.arity() : SIZE_MAX) {
    case 0: return code_.call(ROUTINE(rb_send0), {selector, caller, receiver});
    case 1: return code_.call(ROUTINE(rb_send1), {selector, caller, receiver, argument(0)});
    case 2:
      return code_.call(ROUTINE(rb_send2), {selector, caller, receiver, argument(0), argument(1)});
    case 3:
      return code_.call(ROUTINE(rb_send3),
                        {selector, caller, receiver, argument(0), argument(1), argument(2)});
    default: break;
  }
  const auto [values, count] = site.arguments.pack(code_);
  return code_.call(
      site.block_breaks ? ROUTINE(rb_send_breakable) : ROUTINE(rb_send),
      {selector, caller, receiver, values, count, site.block ? site.block : code_.word(0)});
}

Operand FunctionEmitter::send_operator(Name name, const Argument& left, const Argument& right,
                                       Use use) {
  return dispatch({.name = name, .receiver = left, .arguments = {{right}}}, use);
}

}  // namespace heddle::ruby
