// Assignment, with an operator or several targets. A target is first parsed as an expression.
#include <algorithm>

#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {
namespace {

bool is_part_of_match(Name name) {
  return (is_digit(name[1]) && name != "$0") || name == "$&" || name == "$`" || name == "$'" ||
         name == "$+";
}

}  // namespace

bool Parser::at_operator_assignment() const {
  return at(Type::Punctuation) && token_.text.ends_with('=') &&
         !at_any("=", "==", "===", "!=", "<=", ">=");
}

const Node* Parser::parse_assignment(const Node* left, bool starts_statement, bool allows_command) {
  const Node* target = to_target(left);
  const Token sign = advance();
  if (sign.text == "=") {
    return make<Assign>(left->position, target,
                        parse_assigned_value(starts_statement, allows_command));
  }
  const Name operation = sign.text.substr(0, sign.text.size() - 1);
  return make<OperatorAssign>(left->position, target, operation,
                              parse_assigned_value(false, allows_command));
}

const Node* Parser::parse_assigned_value(bool allows_list, bool allows_command) {
  skip_newlines();
  if (allows_command) command_start_ = token_.position.offset;
  const Node* value = allows_list ? parse_splat_or_operand() : parse_operand();
  if (allows_list && (at(",") || value->is<Splat>())) {
    Nodes elements = {value};
    while (accept(",")) {
      skip_newlines();
      elements.push_back(parse_splat_or_operand());
    }
    value = make<Array>(value->position, arena_.copy(elements));
  }
  if (!accept("rescue")) return value;
  skip_newlines();
  return make_rescue_modifier(value, allows_command ? parse_operand_or_command() : parse_operand());
}

// In `(a, b), c = d` the targets in parentheses begin like a statement. They are returned alone,
// and come back here as the first target of the enclosing statement.
const Node* Parser::parse_multiple_assignment(const Node* first_target) {
  const bool is_complete = first_target->is<Destructure>() && !at(",");
  const Node* targets = is_complete ? first_target : parse_targets(first_target);
  if (at(")")) return targets;
  expect("=");
  return make<Assign>(targets->position, targets, parse_assigned_value(true, true));
}

const Destructure* Parser::parse_targets(const Node* first) {
  Nodes targets = {first};
  while (accept(",")) {
    skip_newlines();
    if (at_any("=", ")", "in")) break;
    targets.push_back(parse_target());
  }
  const auto is_splat = [](const Node* target) { return target->is<Splat>(); };
  if (std::count_if(targets.begin(), targets.end(), is_splat) > 1) {
    fail(first->position, "more than one splat among the targets");
  }
  return make<Destructure>(first->position, arena_.copy(targets));
}

const Node* Parser::parse_target() {
  const auto nested = nest();
  const Token first = token_;
  if (accept("*")) {
    if (at_any("*", "(")) fail_expecting("a variable");
    return make<Splat>(first.position, at_any(",", "=", ")", "in") ? nullptr : parse_target());
  }
  if (accept("(")) {
    const Node* targets = parse_targets(parse_target());
    expect_closer(")", first);
    return targets;
  }
  if (at(Type::Identifier) && std::string_view(".[(:&").find(lexer_.peek()) == Name::npos) {
    return make_assigned_variable(first.position, advance().text);
  }
  return to_target(parse_postfix(parse_primary(), false));
}

const Node* Parser::to_target(const Node* node) {
  if (node != assignable_) fail(node->position, "this cannot be assigned to");
  if (const auto* call = node->try_as<Call>(); call != nullptr && call->bare_identifier) {
    return make_assigned_variable(call->position, call->name);
  }
  if (const auto* variable = node->try_as<LocalVariable>();
      variable != nullptr && is_numbered_parameter(variable->local->name)) {
    fail(node->position, "a numbered parameter cannot be assigned to");
  }
  if (node->is<Constant>() && scope_->home().type() == Scope::Type::Method && !at("||=")) {
    fail(node->position, "a constant cannot be assigned inside a method");
  }
  if (node->is<GlobalVariable>() && is_part_of_match(node->as<GlobalVariable>().name)) {
    fail(node->position, "a variable that holds part of a match cannot be assigned to");
  }
  return node;
}

}  // namespace heddle::ruby::ast
