// Assignment in all its forms. A target's own operands are evaluated first, then the value.
#include "ruby/analysis/tree.h"
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {
namespace {

bool is_safe_navigation(const ast::Node& target) {
  return target.is<ast::Call>() && target.as<ast::Call>().safe_navigation;
}

}  // namespace

Operand FunctionEmitter::unless_nil(const Operand& receiver, Use use, const Emit& body) {
  Join result(code_, use);
  Shortcut absent(code_, result, Odds::Unknown);
  absent.choose_if(code_.is_exactly(receiver, rb::kNil));
  absent.finish(code_.nil());
  result.add(body());
  return result.finish();
}

FunctionEmitter::Target FunctionEmitter::prepare_target(const ast::Node& node) {
  Target target{&node};
  if (const auto* call = node.try_as<ast::Call>()) {
    target.site = emit_receiver(*call);
    const ast::NodeList values = call->arguments.values;
    if (are_plain(values)) {
      target.site.arguments = emit_arguments(values);
    } else {
      target.splatted = emit_array(values).word;
    }
  } else if (const auto* constant = node.try_as<ast::Constant>()) {
    target.site.receiver.value = Operand::tagged(constant_owner(*constant));
  } else if (const auto* list = node.try_as<ast::Destructure>()) {
    for (const ast::Node* part : list->targets) target.parts.push_back(prepare_target(*part));
  } else if (const auto* splat = node.try_as<ast::Splat>(); splat && splat->operand) {
    target.parts.push_back(prepare_target(*splat->operand));
  }
  return target;
}

Operand FunctionEmitter::emit_assign(const ast::Assign& node, Use use) {
  const Target target = prepare_target(*node.target);
  // `a, b = b, a` needs no array.
  const auto* list = node.value->try_as<ast::Array>();
  const auto* targets = node.target->try_as<ast::Destructure>();
  if (list != nullptr && targets != nullptr && are_plain(list->elements) &&
      !has_splat(targets->targets) && list->elements.size() == targets->targets.size()) {
    std::vector<Operand> values;
    for (const ast::Node* element : list->elements) values.push_back(emit(*element));
    for (size_t index = 0; index < values.size(); ++index) {
      assign(target.parts[index], {values[index], facts_.type_of(*list->elements[index])});
    }
    return use == Use::Effect ? code_.nil() : new_array(code_.tagged(values));
  }
  const auto store = [&] {
    const Argument value = emit_argument(*node.value);
    assign(target, value);
    return value.value;
  };
  return is_safe_navigation(*node.target) ? unless_nil(target.site.receiver.value, use, store)
                                          : store();
}

Operand FunctionEmitter::emit_operator_assign(const ast::OperatorAssign& node, Use use) {
  const Target target = prepare_target(*node.target);
  if (!is_safe_navigation(*node.target)) return update(target, node, use);
  return unless_nil(target.site.receiver.value, use, [&] { return update(target, node, use); });
}

Operand FunctionEmitter::update(const Target& target, const ast::OperatorAssign& node, Use use) {
  const bool is_or = node.operation == "||";
  const Argument old{read_target(target, is_or), facts_.type_of(*node.target)};
  if (!is_or && node.operation != "&&") {
    const Operand value =
        send_operator(node.operation, old, emit_argument(*node.value), Use::Value);
    assign(target, {value, facts_.type_of(node)});
    return value;
  }
  Join result(code_, use);
  Shortcut kept(code_, result, Odds::Unknown);
  const ir::Value is_truthy = code_.is_truthy(old.value);
  kept.choose_if(is_or ? is_truthy : code_.bit_not(is_truthy));
  kept.finish(old.value);
  const Argument value = emit_argument(*node.value);
  assign(target, value);
  result.add(value.value);
  return result.finish();
}

Operand FunctionEmitter::read_target(const Target& target, bool may_be_undefined) {
  const ast::Node& node = *target.node;
  if (node.is<ast::Call>()) {
    CallSite site = target.site;
    if (target.splatted != nullptr) site.arguments = spread(target.splatted, code_.word(0));
    return send(site, Use::Value);
  }
  const auto* constant = node.try_as<ast::Constant>();
  if (constant == nullptr && !node.is<ast::ClassVariable>()) return emit(node);
  const bool is_scoped = constant != nullptr && (constant->owner || constant->top_level);
  const ir::Value owner = is_scoped ? target.site.receiver.value.word : nullptr;
  Join result(code_, Use::Value);
  Shortcut defined(code_, result, Odds::Unknown);
  if (may_be_undefined && constant != nullptr) defined.choose_if(has_constant(*constant, owner));
  if (may_be_undefined && constant == nullptr) require_defined(node, defined.next());
  defined.finish(is_scoped ? Operand::tagged(look_up_constant(*constant, owner, nullptr))
                           : emit(node));
  result.add(code_.nil());
  return result.finish();
}

void FunctionEmitter::assign(const Target& target, const Argument& value) {
  const ast::Node& node = *target.node;
  switch (node.kind) {
    case ast::Kind::LocalVariable:
      return write_local(*node.as<ast::LocalVariable>().local, value.value);
    case ast::Kind::InstanceVariable:
      return write_instance_variable(node.as<ast::InstanceVariable>().name, value.value);
    case ast::Kind::GlobalVariable:
      return write_global(node.as<ast::GlobalVariable>().name, value.value);
    case ast::Kind::ClassVariable:
      switch_point();
      code_.call(ROUTINE(rb_set_class_variable),
                 {lexical_scope(), code_.symbol(node.as<ast::ClassVariable>().name),
                  code_.tagged(value.value)});
      return;
    case ast::Kind::Constant:
      code_.call(ROUTINE(rb_set_constant),
                 {target.site.receiver.value.word, code_.symbol(node.as<ast::Constant>().name),
                  code_.tagged(value.value)});
      return;
    case ast::Kind::Call: return assign_through_writer(target, value);
    case ast::Kind::Destructure: return destructure(target, value);
    case ast::Kind::Splat:
      if (!target.parts.empty()) assign(target.parts.front(), value);
      return;
    default: refuse(node, "this cannot be assigned");
  }
}

void FunctionEmitter::assign_through_writer(const Target& target, const Argument& value) {
  CallSite site = target.site;
  const std::string writer = std::string(site.name) + "=";
  site.name = writer;
  if (target.splatted != nullptr) {
    code_.call(
        ROUTINE(rb_append_values),
        {target.splatted, code_.spill(std::array{code_.tagged(value.value)}), code_.word(1)});
    site.arguments = spread(target.splatted, code_.word(0));
  } else {
    site.arguments.positional.push_back(value);
  }
  send(site, Use::Effect);
}

// The first `count` values that `a, b, ... = value` assigns.
std::vector<Operand> FunctionEmitter::take_apart(const Operand& value, size_t count) {
  Join source(code_, Use::Value);
  if (context_.is_hot) {
    Shortcut whole(code_, source);
    whole.finish(require_elements(code_, whole, value, count));
  }
  const ir::Value slots = code_.scratch(count);
  const ir::Value none = code_.word(0);
  code_.call(ROUTINE(rb_destructure), {code_.tagged(value), code_.word(count), none, none, slots});
  source.add(Operand::tagged(code_.address_to_word(slots)));
  return code_.load_all(source.finish().word, count, Access::Shared);
}

void FunctionEmitter::destructure(const Target& target, const Argument& value) {
  const size_t count = target.parts.size();
  size_t before = 0;
  while (before < count && !target.parts[before].node->is<ast::Splat>()) ++before;
  std::vector<Operand> values;
  if (before == count) {
    values = take_apart(value.value, count);
  } else {
    code_.call(ROUTINE(rb_destructure),
               {code_.tagged(value.value), code_.word(before), code_.word(1),
                code_.word(count - before - 1), code_.scratch(count)});
    values = code_.load_all(code_.scratch(count), count);
  }
  for (size_t index = 0; index < count; ++index) {
    assign(target.parts[index],
           {values[index], index == before ? value.type : value.type.element()});
  }
}

}  // namespace heddle::ruby
