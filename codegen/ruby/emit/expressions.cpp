// The dispatch on a node's kind, literals, and `defined?`.
#include "ruby/analysis/core_names.h"
#include "ruby/analysis/tree.h"
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {
namespace {

// Long literals are built in pieces of this many words, so that frames stay small.
constexpr size_t kPieceWords = 16;
// LLVM needs some 20 microseconds and 2 KB for each operation.
constexpr size_t kMaxOperations = 2'000'000;
// Each jump out of an `ensure` copies its clause, and so the copies that the clause itself holds.
constexpr size_t kMaxCopiedOperations = 100'000;

bool has_no_effect(const ast::Node& node) {
  const ast::Node& inner = unwrap(node);
  return inner.is<ast::String>() || inner.is<ast::LocalVariable>() ||
         inner.is<ast::InstanceVariable>() || inner.is<ast::Constant>();
}

std::optional<rb::Value> immediate_number(const ast::Node* node) {
  if (const auto integer = small_integer(*node)) return rb::fixnum(*integer);
  const auto* real = node->try_as<ast::Float>();
  const rb::Value flonum = real != nullptr ? rb::try_flonum(real->value) : rb::kUndef;
  return flonum.is_undef() ? std::nullopt : std::optional(flonum);
}

// What `defined?` says of the node if it is defined.
std::string_view description(const ast::Node& node) {
  switch (node.kind) {
    case ast::Kind::Nil: return "nil";
    case ast::Kind::True: return "true";
    case ast::Kind::False: return "false";
    case ast::Kind::Self: return "self";
    case ast::Kind::LocalVariable: return "local-variable";
    case ast::Kind::InstanceVariable: return "instance-variable";
    case ast::Kind::ClassVariable: return "class variable";
    case ast::Kind::GlobalVariable: return "global-variable";
    case ast::Kind::Constant: return "constant";
    case ast::Kind::Assign:
      return node.as<ast::Assign>().target->is<ast::Call>() ? "method" : "assignment";
    case ast::Kind::OperatorAssign: return "assignment";
    case ast::Kind::Call: return node.as<ast::Call>().arguments.block ? "expression" : "method";
    case ast::Kind::Super: return "super";
    case ast::Kind::Yield: return "yield";
    default: return "expression";
  }
}

}  // namespace

Operand FunctionEmitter::emit(const ast::Node& node, Use use) {
  if (!code_.is_reachable()) return code_.nil();
  if (const auto found = evaluated_.find(&node); found != evaluated_.end()) return found->second;
  count_operation(node);
  const ir::Location outer = code_.location();
  code_.set_line(node.position.line);
  const Operand value = emit_node(node, use);
  clear_after(node);
  code_.set_location(outer);
  return value;
}

void FunctionEmitter::count_operation(const ast::Node& node) {
  if (image_.count_operation() > kMaxOperations) {
    refuse(node,
           "a program larger than the limit of " + std::to_string(kMaxOperations) + " operations");
  }
  if (open_jumps_ > 0 && ++copied_operations_ > kMaxCopiedOperations) {
    refuse(node, "jumps out of ensure clauses that repeat more than the limit of " +
                     std::to_string(kMaxCopiedOperations) + " operations");
  }
}

Operand FunctionEmitter::emit_node(const ast::Node& node, Use use) {
  using Kind = ast::Kind;
  switch (node.kind) {
    case Kind::Nil: return code_.nil();
    case Kind::True: return code_.literal(rb::kTrue);
    case Kind::False: return code_.literal(rb::kFalse);
    case Kind::Self: return self_;
    case Kind::Integer: return emit_integer(node.as<ast::Integer>());
    case Kind::Float: return emit_float(node.as<ast::Float>().value);
    case Kind::String: return emit_string(node.as<ast::String>().bytes);
    case Kind::Symbol:
      return Operand::tagged(code_.symbol(node.as<ast::Symbol>().name), Operand::Known::Immediate);
    case Kind::Interpolation: return emit_interpolation(node.as<ast::Interpolation>());
    case Kind::Regexp: return emit_regexp(node.as<ast::Regexp>());
    case Kind::Array: return emit_array(node.as<ast::Array>().elements);
    case Kind::Splat: return emit_array(std::array{&node});
    case Kind::Hash: return emit_hash(node.as<ast::Hash>());
    case Kind::Range: return emit_range(node.as<ast::Range>());
    case Kind::LocalVariable: return read_local(*node.as<ast::LocalVariable>().local);
    case Kind::InstanceVariable:
      return read_instance_variable(node.as<ast::InstanceVariable>().name);
    case Kind::ClassVariable:
      switch_point();
      return Operand::tagged(
          code_.call(ROUTINE(rb_get_class_variable),
                     {lexical_scope(), code_.symbol(node.as<ast::ClassVariable>().name)}));
    case Kind::GlobalVariable: return read_global(node.as<ast::GlobalVariable>().name);
    case Kind::Constant: return read_constant(node.as<ast::Constant>());
    case Kind::Assign: return emit_assign(node.as<ast::Assign>(), use);
    case Kind::OperatorAssign: return emit_operator_assign(node.as<ast::OperatorAssign>(), use);
    case Kind::Defined: return emit_defined(unwrap(*node.as<ast::Defined>().operand));
    case Kind::Sequence: return emit_sequence(node.as<ast::Sequence>(), use);
    case Kind::And:
      return emit_logical(*node.as<ast::And>().left, *node.as<ast::And>().right, true, use);
    case Kind::Or:
      return emit_logical(*node.as<ast::Or>().left, *node.as<ast::Or>().right, false, use);
    case Kind::If: return emit_if(node.as<ast::If>(), use);
    case Kind::While: return emit_while(node.as<ast::While>(), use);
    case Kind::Case: return emit_case(node.as<ast::Case>(), use);
    case Kind::CaseIn: return emit_case_in(node.as<ast::CaseIn>(), use);
    case Kind::Begin: return emit_begin(node.as<ast::Begin>(), use);
    case Kind::Break: emit_break(emit(*node.as<ast::Break>().value)); return code_.nil();
    case Kind::Next: emit_next(*node.as<ast::Next>().value); return code_.nil();
    case Kind::Return: emit_return(emit(*node.as<ast::Return>().value)); return code_.nil();
    case Kind::Retry: emit_retry(node); return code_.nil();
    case Kind::Call: return emit_call(node.as<ast::Call>(), use);
    case Kind::Super: return emit_super(node.as<ast::Super>(), use);
    case Kind::Yield: return emit_yield(node.as<ast::Yield>());
    case Kind::Lambda: return emit_lambda(node.as<ast::Lambda>());
    case Kind::Def: return emit_def(node.as<ast::Def>());
    case Kind::Class: return emit_class(node.as<ast::Class>());
    case Kind::Module: return emit_module(node.as<ast::Module>());
    case Kind::SingletonClass: return emit_singleton_class(node.as<ast::SingletonClass>());
    case Kind::Alias: return emit_alias(node.as<ast::Alias>());
    case Kind::Undef: return emit_undef(node.as<ast::Undef>());
    case Kind::Destructure:
    case Kind::BindPattern:
    case Kind::AlternativePattern:
    case Kind::ArrayPattern:
    case Kind::FindPattern:
    case Kind::HashPattern: break;
  }
  refuse(node, "this has no value");
}

void FunctionEmitter::refuse(const ast::Node& node, std::string_view cause) const {
  throw CompileError(function_scope_.file->program->source, node.position, cause);
}

Operand FunctionEmitter::emit_read_only(const ast::Node& node) {
  const auto* string = node.try_as<ast::String>();
  return string != nullptr ? frozen_string(string->bytes) : emit(node);
}

Operand FunctionEmitter::emit_integer(const ast::Integer& integer) {
  if (const auto small = small_integer(integer)) return code_.literal(rb::fixnum(*small));
  const bool is_long = !integer.digits.empty();
  const std::string digits = is_long ? std::string(integer.digits) : std::to_string(integer.value);
  return Operand::tagged(code_.call(
      ROUTINE(rb_big_integer),
      {image_.frozen_string(digits), code_.word(is_long ? integer.radix : 10), image_.new_cell()}));
}

Operand FunctionEmitter::emit_float(double number) {
  if (context_.is_hot) return Operand::of_real(code_.real(number));
  const rb::Value flonum = rb::try_flonum(number);
  if (!flonum.is_undef()) return code_.literal(flonum);
  return Operand::tagged(code_.call(ROUTINE(rb_box_float), {code_.real(number)}));
}

Operand FunctionEmitter::frozen_string(std::string_view bytes) {
  return Operand::heap(code_.address_to_word(image_.frozen_string(bytes)));
}

Operand FunctionEmitter::emit_string(std::string_view bytes) {
  if (function_scope_.file->program->frozen_string_literal) return frozen_string(bytes);
  const ir::Value buffer = image_.string_buffer(bytes, rb::Encoding::kUtf8);
  if (context_.is_hot) return code_.new_string(buffer);
  return Operand::heap(code_.call(ROUTINE(rb_new_string), {buffer}));
}

Operand FunctionEmitter::emit_interpolation(const ast::Interpolation& interpolation) {
  const ast::NodeList parts = interpolation.parts;
  // A part is converted at once if a later one could change it.
  size_t harmless_from = parts.size();
  while (harmless_from > 0 && has_no_effect(*parts[harmless_from - 1])) --harmless_from;
  std::vector<ir::Value> values;
  for (size_t index = 0; index < parts.size(); ++index) {
    ir::Value value = code_.tagged(emit_read_only(*parts[index]));
    if (index + 1 < harmless_from && !parts[index]->is<ast::String>()) {
      value = code_.call(ROUTINE(rb_to_s), {value});
    }
    values.push_back(value);
  }
  return Operand::heap(
      code_.call(ROUTINE(rb_interpolate), {code_.spill(values), code_.word(values.size())}));
}

Operand FunctionEmitter::emit_regexp(const ast::Regexp& regexp) {
  const ir::Value options = code_.word(regexp.flags & ~ast::Regexp::kOnce);
  const auto compile = [&](ir::Value cache) {
    return code_.call(ROUTINE(rb_new_regexp),
                      {code_.tagged(emit_read_only(*regexp.source)), options, cache});
  };
  if (regexp.source->is<ast::String>()) return Operand::heap(compile(image_.cell(&regexp, "")));
  if ((regexp.flags & ast::Regexp::kOnce) == 0) return Operand::heap(compile(code_.word(0)));
  const ir::Value cache = image_.cell(&regexp, "");
  return Operand::heap(read_cache(cache, [&] { return compile(cache); }));
}

Operand FunctionEmitter::emit_range(const ast::Range& range) {
  const ir::Value first = emit_tagged(*range.first);
  const ir::Value last = emit_tagged(*range.last);
  const ir::Value exclusive = code_.word(range.exclusive);
  if (Code::constant(first) && Code::constant(last)) {
    return Operand::heap(
        code_.call(ROUTINE(rb_constant_range), {first, last, exclusive, image_.cell(&range, "")}));
  }
  return Operand::heap(code_.call(ROUTINE(rb_new_range), {first, last, exclusive}));
}

Operand FunctionEmitter::new_array(std::span<const ir::Value> elements) {
  if (context_.is_hot && elements.size() <= kPieceWords) return code_.new_array(elements);
  return Operand::heap(
      code_.call(ROUTINE(rb_new_array), {code_.spill(elements), code_.word(elements.size())}));
}

Operand FunctionEmitter::emit_array(ast::NodeList elements) {
  if (elements.size() > kPieceWords &&
      std::all_of(elements.begin(), elements.end(), immediate_number)) {
    std::vector<ir::Value> table;
    for (const ast::Node* element : elements)
      table.push_back(code_.bits(*immediate_number(element)));
    return Operand::heap(code_.call(ROUTINE(rb_new_array),
                                    {image_.module().add_words(table), code_.word(table.size())}));
  }
  ir::Value array = nullptr;
  std::vector<ir::Value> piece;
  const auto flush = [&] {
    if (array == nullptr) {
      array = new_array(piece).word;
    } else if (!piece.empty()) {
      code_.call(ROUTINE(rb_append_values), {array, code_.spill(piece), code_.word(piece.size())});
    }
    piece.clear();
  };
  const ast::Hash* keywords = trailing_keywords(elements);
  for (const ast::Node* element : elements) {
    if (const auto* splat = element->try_as<ast::Splat>()) {
      flush();
      code_.call(ROUTINE(rb_append_splat), {array, emit_tagged(*splat->operand)});
    } else if (element == keywords) {
      flush();
      code_.call(ROUTINE(rb_close_arguments), {array, emit_tagged(*keywords)});
    } else {
      if (piece.size() == kPieceWords) flush();
      piece.push_back(emit_tagged(*element));
    }
  }
  flush();
  return Operand::heap(array);
}

Operand FunctionEmitter::emit_hash(const ast::Hash& literal) {
  ir::Value hash = nullptr;
  std::vector<ir::Value> piece;
  const auto flush = [&] {
    if (hash == nullptr) {
      hash = code_.call(ROUTINE(rb_new_hash), {code_.spill(piece), code_.word(piece.size())});
    } else if (!piece.empty()) {
      code_.call(ROUTINE(rb_add_pairs), {hash, code_.spill(piece), code_.word(piece.size())});
    }
    piece.clear();
  };
  for (const ast::Pair& pair : literal.pairs) {
    if (pair.key == nullptr) {
      flush();
      code_.call(ROUTINE(rb_add_double_splat), {hash, emit_tagged(*pair.value)});
    } else {
      if (piece.size() == kPieceWords) flush();
      piece.push_back(code_.tagged(emit_read_only(*pair.key)));
      piece.push_back(emit_tagged(*pair.value));
    }
  }
  flush();
  return Operand::heap(hash);
}

Operand FunctionEmitter::emit_defined(const ast::Node& operand) {
  const auto* begin = operand.try_as<ast::Begin>();
  if (begin != nullptr && begin->rescues.empty() && begin->ensure_body == nullptr) {
    return emit_defined(unwrap(*begin->body));
  }
  const ir::Value earlier_error = code_.call(ROUTINE(rb_current_error), {});
  const auto test = [&] {
    Join result(code_, Use::Value);
    Shortcut defined(code_, result);
    require_defined(operand, defined.next());
    defined.finish(frozen_string(description(operand)));
    result.add(code_.nil());
    return result.finish();
  };
  return guard(Use::Value, test, [&](ir::Value payload) {
    propagate_unless_exception(payload);
    code_.call(ROUTINE(rb_restore_error), {earlier_error});
    return code_.nil();
  });
}

// Returns the receiver.
Operand FunctionEmitter::require_callable(const ast::Call& call, Name name, ir::Block otherwise) {
  for (const ast::Node* value : call.arguments.values) require_defined(*value, otherwise);
  if (call.receiver != nullptr) {
    const Operand receiver = emit_defined_receiver(*call.receiver, otherwise);
    evaluated_.emplace(call.receiver, receiver);
  }
  CallSite site = emit_receiver(call);
  evaluated_.erase(call.receiver);
  site.name = name;
  const ir::Value can_send =
      code_.call(ROUTINE(rb_can_send),
                 {image_.selector(site.selector()), self_.word, code_.tagged(site.receiver.value)});
  code_.continue_if(code_.is_set(can_send), otherwise);
  return site.receiver.value;
}

// Each call of a chain is made once, on the receiver that it was checked for.
Operand FunctionEmitter::emit_defined_receiver(const ast::Node& receiver, ir::Block otherwise) {
  const auto* call = unwrap(receiver).try_as<ast::Call>();
  if (call == nullptr || call->receiver == nullptr || call->arguments.block != nullptr) {
    require_defined(receiver, otherwise);
    return emit(receiver);
  }
  const Operand checked = require_callable(*call, call->name, otherwise);
  evaluated_.emplace(call->receiver, checked);
  const Operand value = emit(receiver);
  evaluated_.erase(call->receiver);
  return value;
}

void FunctionEmitter::require_defined(const ast::Node& wrapped, ir::Block otherwise) {
  const ast::Node& node = unwrap(wrapped);
  const auto require = [&](const ir::Routine& test, std::initializer_list<ir::Value> arguments) {
    code_.continue_if(code_.is_set(code_.call(test, arguments)), otherwise);
  };
  if (const auto* variable = node.try_as<ast::InstanceVariable>()) {
    require(ROUTINE(rb_has_variable), {self_.word, code_.symbol(variable->name)});
  } else if (const auto* shared = node.try_as<ast::ClassVariable>()) {
    require(ROUTINE(rb_has_class_variable), {lexical_scope(), code_.symbol(shared->name)});
  } else if (const auto* global = node.try_as<ast::GlobalVariable>()) {
    if (!is_match_variable(global->name)) {
      require(ROUTINE(rb_has_global), {code_.load(image_.global(global->name))});
    } else if (global->name != "$~") {
      code_.continue_if(code_.is_truthy(emit(node)), otherwise);
    }
  } else if (const auto* constant = node.try_as<ast::Constant>()) {
    if (constant->owner != nullptr) require_defined(*constant->owner, otherwise);
    code_.continue_if(has_constant(*constant, written_owner(*constant)), otherwise);
  } else if (const auto* call = node.try_as<ast::Call>(); call && !call->arguments.block) {
    require_callable(*call, call->name, otherwise);
  } else if (node.is<ast::Array>() || node.is<ast::Hash>() || node.is<ast::Splat>()) {
    ast::for_each_child(node, [&](const ast::Node& part) { require_defined(part, otherwise); });
  } else if (const auto* assign = node.try_as<ast::Assign>();
             assign && assign->target->is<ast::Call>()) {
    const auto& reader = assign->target->as<ast::Call>();
    require_callable(reader, std::string(reader.name) + "=", otherwise);
  } else if (node.is<ast::Super>()) {
    require(ROUTINE(rb_can_send),
            {image_.selector({"", CallKind::kSuper}), caller_for(CallKind::kSuper), self_.word});
  } else if (node.is<ast::Yield>()) {
    code_.continue_if(code_.is_set(method_block()), otherwise);
  }
}

}  // namespace heddle::ruby
