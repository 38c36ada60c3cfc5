// Statements, their modifiers, and the control structures.
#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {

const Node* Parser::parse_statements() {
  const auto unclaimed = lift_claims();
  skip_terminators();
  const Position position = token_.position;
  Nodes statements;
  while (at_value() || at("*")) {
    statements.push_back(parse_statement());
    if (at_value()) fail_expecting("the end of the statement");
    if (!at(Type::Newline)) break;
    skip_terminators();
  }
  return make_sequence(position, statements);
}

const Node* Parser::parse_statement() {
  const bool starts_with_begin = at("begin");
  const Node* statement = parse_unmodified_statement();
  const Node* begin_block = starts_with_begin && statement->is<Begin>() ? statement : nullptr;
  while (at_modifier()) {
    const Token modifier = advance();
    const Position position = modifier.position;
    skip_newlines();
    if (modifier.text == "rescue") {
      statement = make_rescue_modifier(statement, parse_unmodified_statement());
    } else if (modifier.text == "if") {
      statement = make<If>(position, parse_condition(), statement, make<Nil>(position));
    } else if (modifier.text == "unless") {
      statement = make<If>(position, parse_condition(), make<Nil>(position), statement);
    } else {
      statement = make<While>(position, parse_condition(), statement, modifier.text == "until",
                              statement == begin_block);
    }
  }
  return statement;
}

const Node* Parser::parse_unmodified_statement() {
  if (at("*")) return parse_multiple_assignment(parse_target());
  statement_start_ = token_.position.offset;
  const Node* node = parse_expression();
  if (node->is<Destructure>()) return parse_multiple_assignment(node);
  if (at(",") && node == assignable_) return parse_multiple_assignment(to_target(node));
  return node;
}

const Node* Parser::parse_expression() {
  const Node* left = parse_negation();
  while (at_any("and", "or")) {
    const Token keyword = advance();
    skip_newlines();
    const Node* right = parse_negation();
    if (keyword.text == "and") {
      left = make<And>(keyword.position, left, right);
    } else {
      left = make<Or>(keyword.position, left, right);
    }
  }
  return left;
}

const Node* Parser::parse_negation() {
  if (at("not") && lexer_.peek() != '(') {
    const auto nested = nest();
    const Position position = advance().position;
    skip_newlines();
    const Node* operand = parse_negation();
    check_condition(operand);
    return make_call(position, operand, "!");
  }
  const Node* node = parse_operand_or_command();
  return at("=>") || (at("in") && !claims_.in) ? parse_pattern_test(node) : node;
}

const Node* Parser::parse_condition() {
  skip_newlines();
  const Node* condition = parse_expression();
  check_condition(condition);
  return condition;
}

// Refuses the two literals that mean something else in a condition.
void Parser::check_condition(const Node* condition) const {
  if (condition->is<Range>()) {
    const auto& range = condition->as<Range>();
    if (!range.first->is<Nil>() && !range.last->is<Nil>()) refuse(range.position, "a flip-flop");
  } else if (condition->is<Regexp>()) {
    refuse(condition->position, "a regexp literal as a condition (a match against $_)");
  } else if (condition->is<And>() || condition->is<Or>()) {
    for_each_child(*condition, [this](const Node& child) { check_condition(&child); });
  }
}

// Statements with optional rescue, else and ensure clauses, and the `end` that closes `opener`.
const Node* Parser::parse_body(const Token& opener) {
  const auto unclaimed = lift_claims();
  const Node* body = parse_statements();
  std::vector<Rescue> rescues;
  while (at("rescue")) rescues.push_back(parse_rescue_clause());
  const Node* else_body = !rescues.empty() && accept("else") ? parse_statements() : nullptr;
  const Node* ensure_body = accept("ensure") ? parse_statements() : nullptr;
  expect_closer("end", opener);
  if (rescues.empty() && ensure_body == nullptr && opener.text != "begin") return body;
  return make<Begin>(opener.position, body, arena_.copy(rescues), else_body, ensure_body);
}

Rescue Parser::parse_rescue_clause() {
  advance();
  Nodes classes;
  if (at_value() || at("*")) {
    do {
      skip_newlines();
      classes.push_back(parse_splat_or_operand());
    } while (accept(","));
  }
  const Node* target = nullptr;
  if (accept("=>")) {
    skip_newlines();
    if (at_any("*", "(")) fail_expecting("a variable");
    target = parse_target();
  }
  expect_then("then");
  return {arena_.copy(classes), target, parse_statements()};
}

const Node* Parser::make_rescue_modifier(const Node* body, const Node* fallback) {
  const std::vector<Rescue> rescues = {{.body = fallback}};
  return make<Begin>(body->position, body, arena_.copy(rescues), nullptr, nullptr);
}

// What separates a clause's head from its body: the end of the line, or `then` or `do`.
void Parser::expect_then(std::string_view keyword) {
  if (accept(keyword)) return;
  if (!at(Type::Newline)) fail_expecting("'" + std::string(keyword) + "' or the end of the line");
  skip_terminators();
  if (keyword == "then") accept(keyword);
}

const Node* Parser::parse_if() {
  struct Branch {
    Position position;
    const Node* condition;
    const Node* body;
  };
  const auto unclaimed = lift_claims();
  const Token opener = token_;
  const bool is_unless = at("unless");
  std::vector<Branch> branches;
  do {
    const Position position = advance().position;
    const Node* condition = parse_condition();
    expect_then("then");
    branches.push_back({position, condition, parse_statements()});
  } while (!is_unless && at("elsif"));
  const Node* rest = accept("else") ? parse_statements() : make<Nil>(opener.position);
  expect_closer("end", opener);

  for (; !branches.empty(); branches.pop_back()) {
    const auto& [position, condition, body] = branches.back();
    rest = make<If>(position, condition, is_unless ? rest : body, is_unless ? body : rest);
  }
  return rest;
}

const Node* Parser::parse_while() {
  const Override head(claims_, {.do_block = true});
  const Token opener = advance();
  const Node* condition = parse_condition();
  expect_then("do");
  const Node* body = parse_statements();
  expect_closer("end", opener);
  return make<While>(opener.position, condition, body, opener.text == "until", false);
}

const Node* Parser::parse_for() {
  const Override head(claims_, {.do_block = true});
  const Token opener = advance();
  const Position position = opener.position;
  OpenScope* outer = scope_;
  OpenScope block(arena_, Scope::Type::Block, position, outer);
  block.is_for_body = true;
  const Override inside(scope_, &block);

  // The block gets a hidden parameter for each target, so it spreads values as `|a, *b|` would.
  const Node* first = parse_target();
  const bool is_list = at(",") || first->is<Splat>();
  const Destructure* list = is_list ? parse_targets(first) : nullptr;
  const NodeList targets = is_list ? list->targets : NodeList(&first, 1);
  std::vector<const Local*> required;
  std::vector<const Local*> post;
  for (const Node* target : targets) {
    const Local* parameter = block.declare_hidden();
    if (const auto* splat = target->try_as<Splat>()) {
      block.parameters().rest = parameter;
      target = splat->operand;
    } else {
      (block.parameters().rest != nullptr ? post : required).push_back(parameter);
    }
    if (target == nullptr) continue;
    const auto given = [&] { return make_variable(position, parameter); };
    if (targets.size() > 1 || !first->is<Splat>()) {
      block.prologue.push_back(make<Assign>(position, target, given()));
      continue;
    }
    // Unlike `|*a|`, `for *a` spreads a lone value.
    const Node* is_lone = make_call(position, make_call(position, given(), "size"),
                                    "==", {make<Integer>(position, int64_t{1})});
    const Node* values =
        make<If>(position, is_lone, make_call(position, given(), "first"), given());
    block.prologue.push_back(make<Assign>(position, list, values));
  }
  block.parameters().required = arena_.copy(required);
  block.parameters().post = arena_.copy(post);
  block.parameters().trailing_comma = is_list && targets.size() == 1 && !first->is<Splat>();

  expect("in");
  skip_newlines();
  scope_ = outer;
  const Node* collection = parse_expression();
  scope_ = &block;
  expect_then("do");
  const Scope* body = close_scope(parse_statements());
  expect_closer("end", opener);
  return make<Call>(position, collection, "each", Arguments{.block = body});
}

const Node* Parser::parse_case() {
  const auto unclaimed = lift_claims();
  const Token opener = advance();
  skip_newlines();
  const Node* subject = nullptr;
  if (at_value()) {
    const Override head(claims_, {.in = true});
    subject = parse_expression();
  }
  skip_terminators();
  if (subject != nullptr && at("in")) return parse_case_in(opener, subject);
  if (!at("when")) fail_expecting("'when' or 'in'");

  std::vector<When> clauses;
  while (accept("when")) {
    Nodes tests;
    do {
      skip_newlines();
      tests.push_back(parse_splat_or_operand());
    } while (accept(","));
    expect_then("then");
    clauses.push_back({arena_.copy(tests), parse_statements()});
  }
  const Node* else_body = accept("else") ? parse_statements() : make<Nil>(opener.position);
  expect_closer("end", opener);
  return make<Case>(opener.position, subject, arena_.copy(clauses), else_body);
}

const Node* Parser::parse_jump() {
  const Token keyword = advance();
  const Position position = keyword.position;
  const Node* value = make<Nil>(position);
  if (at_label() || (at_value() && !at_modifier()) || at_any("*", "**")) {
    command_start_ = token_.position.offset;
    const Arguments arguments = parse_argument_list();
    if (arguments.block_pass != nullptr) fail(position, "a jump takes no block");
    value = arguments.values.front();
    if (arguments.values.size() > 1 || value->is<Splat>()) {
      value = make<Array>(position, arguments.values);
    } else if (const auto* hash = value->try_as<Hash>()) {
      value = make<Hash>(hash->position, hash->pairs);
    }
  }
  if (keyword.text == "break") return make<Break>(position, value);
  if (keyword.text == "next") return make<Next>(position, value);
  return make<Return>(position, value);
}

}  // namespace heddle::ruby::ast
