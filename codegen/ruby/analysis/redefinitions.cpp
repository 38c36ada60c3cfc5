// The ways in which a method can be defined, hidden or removed.
#include "ruby/analysis/redefinitions.h"

#include "ruby/analysis/core_names.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

bool defines_by_name(Name method) {
  return is_one_of(method, {"define_method", "define_singleton_method", "alias_method"});
}

// The methods of Forwardable and SingleForwardable.
bool delegates(Name method) {
  return (method.starts_with("def_") && method.find("delegator") != Name::npos) ||
         is_one_of(method, {"delegate", "instance_delegate", "single_delegate"});
}

}  // namespace

void Redefinitions::note(const ast::Node& node, bool in_core_class) {
  switch (node.kind) {
    case ast::Kind::Call: return note_call(node.as<ast::Call>(), in_core_class);
    case ast::Kind::Symbol:
      reflects_on_unknown_class_ |= is_reflective(node.as<ast::Symbol>().name);
      computes_method_names_ |= defines_by_name(node.as<ast::Symbol>().name);
      [[fallthrough]];
    case ast::Kind::String: literals_.insert(*literal_name(node)); return;
    case ast::Kind::Array: return note_passed(node.as<ast::Array>().elements);
    case ast::Kind::Assign: return note_assignment(node.as<ast::Assign>());
    case ast::Kind::Alias: return note_alias(node.as<ast::Alias>().new_name, in_core_class);
    case ast::Kind::Undef: return note_alias(node.as<ast::Undef>().name, in_core_class);
    default: return;
  }
}

void Redefinitions::note_definition(Name method, bool in_core_class) {
  facts_.defined_names.insert(method);
  if (in_core_class) facts_.core_overrides.insert(method);
}

bool Redefinitions::is_core_class(const ast::Node* node) const {
  const auto* constant = node != nullptr ? node->try_as<ast::Constant>() : nullptr;
  return constant != nullptr &&
         (has_inlined_methods(constant->name) || is_core_alias(constant->name));
}

void Redefinitions::finish() {
  if (reflects_on_unknown_class_ && passes_core_class_) facts_.changes_core_freely = true;
  if (computes_method_names_) facts_.possible_names.merge(literals_);
}

void Redefinitions::note_assignment(const ast::Assign& assign) {
  if (!is_core_class(assign.value)) return;
  passes_core_class_ = true;
  if (const auto* name = assign.target->try_as<ast::Constant>()) core_aliases_.insert(name->name);
}

void Redefinitions::note_passed(ast::NodeList values) {
  for (const ast::Node* value : values) passes_core_class_ |= is_core_class(value);
}

void Redefinitions::note_alias(Name method, bool in_core_class) {
  note_definition(method, in_core_class);
  facts_.aliased_names.insert(method);
}

void Redefinitions::note_call(const ast::Call& call, bool in_core_class) {
  const ast::NodeList values = call.arguments.values;
  if (!is_one_of(call.name, {"is_a?", "kind_of?", "instance_of?", "include"})) note_passed(values);
  if (call.name == "const_get" && !values.empty()) {
    passes_core_class_ |= has_inlined_methods(literal_name(*values.front()).value_or(""));
  }
  if (is_reflective(call.name)) note_reflection(call, in_core_class);
  if (delegates(call.name)) note_delegation(values);
  if (is_one_of(call.name, {"send", "__send__", "public_send", "extend", "include"}) &&
      is_core_class(call.receiver)) {
    facts_.changes_core_freely = true;
  }
  if (in_core_class && call.name == "include") facts_.changes_core_freely = true;
  if (is_one_of(call.name, {"private", "protected", "remove_method", "undef_method"})) {
    note_withdrawal(values, in_core_class);
  }
}

void Redefinitions::note_reflection(const ast::Call& call, bool in_core_class) {
  const ast::NodeList values = call.arguments.values;
  const auto name = values.empty() ? std::nullopt : literal_name(*values.front());
  if (name) note_alias(*name, in_core_class);
  computes_method_names_ |= !name && defines_by_name(call.name);
  if (is_self_call(call)) {
    if (in_core_class && !name) facts_.changes_core_freely = true;
  } else if (is_core_class(call.receiver)) {
    facts_.changes_core_freely = true;
  } else if (!call.receiver->is<ast::Constant>()) {
    reflects_on_unknown_class_ = true;
  }
}

// A class hides or removes these methods, which it may have inherited.
void Redefinitions::note_withdrawal(ast::NodeList names, bool in_core_class) {
  for (const ast::Node* value : names) {
    if (const auto name = literal_name(*value)) {
      facts_.possible_names.insert(*name);
      if (in_core_class) note_definition(*name, true);
    } else if (in_core_class && !value->is<ast::Def>()) {
      facts_.changes_core_freely = true;
    }
  }
}

void Redefinitions::note_delegation(ast::NodeList values) {
  for (const ast::Node* value : values) {
    if (const auto name = literal_name(*value)) {
      facts_.possible_names.insert(*name);
    } else {
      computes_method_names_ = true;
    }
  }
}

}  // namespace heddle::ruby
