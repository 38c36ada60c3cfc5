// Unary, binary and ternary operators, by precedence climbing.
#include <algorithm>

#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {
namespace {

Precedence precedence_of(const Token& token) {
  using enum Precedence;
  // clang-format off
  static constexpr std::pair<std::string_view, Precedence> kOperators[] = {
      {"?", Ternary}, {"..", Range}, {"...", Range}, {"||", Or}, {"&&", And},
      {"==", Equality}, {"!=", Equality}, {"===", Equality}, {"=~", Equality}, {"!~", Equality},
      {"<=>", Equality}, {"<", Comparison}, {"<=", Comparison}, {">", Comparison},
      {">=", Comparison}, {"|", BitOr}, {"^", BitOr}, {"&", BitAnd}, {"<<", Shift}, {">>", Shift},
      {"+", Sum}, {"-", Sum}, {"*", Product}, {"/", Product}, {"%", Product}, {"**", Power}};
  // clang-format on
  if (token.type != Token::Type::Punctuation) return None;
  for (const auto& [text, precedence] : kOperators) {
    if (token.text == text) return precedence;
  }
  return None;
}

Precedence tighter_than(Precedence precedence) {
  return static_cast<Precedence>(static_cast<int>(precedence) + 1);
}

// The names of the groups in a regexp that could also name local variables.
std::vector<Name> capture_names(std::string_view pattern, bool extended) {
  std::vector<Name> names;
  int class_depth = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const std::string_view rest = pattern.substr(i);
    if (rest.starts_with('\\')) {
      ++i;
    } else if (rest.starts_with('[')) {
      ++class_depth;
    } else if (class_depth > 0) {
      if (rest.starts_with(']')) --class_depth;
    } else if (extended && rest.starts_with('#')) {
      i = std::min(pattern.find('\n', i), pattern.size());
    } else if (rest.starts_with("(?<") || rest.starts_with("(?'")) {
      const Name name(rest.begin() + 3,
                      std::find_if_not(rest.begin() + 3, rest.end(), continues_name));
      if (is_local_name(name) && !is_keyword(name)) names.push_back(name);
    }
  }
  return names;
}

}  // namespace

// An expression made of operators no looser than `loosest`; Ruby's grammar calls it an `arg`.
const Node* Parser::parse_operand(Precedence loosest) {
  const Node* left = parse_unary();
  for (Precedence next; (next = precedence_of(token_)) >= loosest;) {
    if (left->is<Destructure>()) fail_expecting("'='");
    left = parse_binary(left, next);
    const bool chains = next != Precedence::Equality && next != Precedence::Range;
    if (!chains && precedence_of(token_) == next) {
      fail(token_.position, "'" + std::string(token_.text) + "' cannot be chained");
    }
  }
  return left;
}

const Node* Parser::parse_operand_or_command() {
  command_start_ = token_.position.offset;
  return parse_operand();
}

const Node* Parser::parse_binary(const Node* left, Precedence precedence) {
  if (precedence == Precedence::Ternary) return parse_ternary(left);
  if (precedence == Precedence::Range) return parse_range(left);
  const Token sign = advance();
  skip_newlines();
  if (precedence == Precedence::Power) {
    const auto nested = nest();
    return make_call(sign.position, left, sign.text, {parse_operand(Precedence::Power)});
  }

  const Node* right = parse_operand(tighter_than(precedence));
  if (precedence == Precedence::And) return make<And>(sign.position, left, right);
  if (precedence == Precedence::Or) return make<Or>(sign.position, left, right);
  const Node* call = make_call(sign.position, left, sign.text, {right});
  const auto* regexp = left->try_as<Regexp>();
  return sign.text == "=~" && regexp != nullptr ? bind_named_captures(call, *regexp) : call;
}

const Node* Parser::parse_ternary(const Node* condition) {
  const auto nested = nest();
  check_condition(condition);
  const Position position = advance().position;
  skip_newlines();
  const Node* then_value = parse_operand();
  skip_newlines();
  expect(":");
  skip_newlines();
  return make<If>(position, condition, then_value, parse_operand());
}

const Node* Parser::parse_range(const Node* first) {
  const Token dots = advance();
  skip_newlines();
  const Node* last = at_value() ? parse_operand(Precedence::Or) : make<Nil>(dots.position);
  return make<Range>(dots.position, first, last, dots.text == "...");
}

const Node* Parser::parse_unary() {
  const auto nested = nest();
  const Position position = token_.position;
  const bool starts_statement = position.offset == statement_start_;
  const bool allows_command = position.offset == command_start_;
  if (at_any("-", "+")) return parse_signed();
  if (at_any("..", "...")) return parse_range(make<Nil>(position));
  if (at("defined?") && lexer_.peek() != '(') return parse_defined();
  if (at_any("!", "~")) {
    const Name name = advance().text;
    skip_newlines();
    if (allows_command && name == "!") command_start_ = token_.position.offset;
    const Node* operand = parse_unary();
    if (name == "!") check_condition(operand);
    return make_call(position, operand, name);
  }

  const Node* node = parse_primary(allows_command);
  if (node->is<Destructure>()) {
    if (!starts_statement || !at_any(",", "=", ")"))
      fail(node->position, "expected '=' after these targets");
    return node;
  }
  node = parse_postfix(node, allows_command);
  if (!at("=") && !at_operator_assignment()) return node;
  return parse_assignment(node, starts_statement, allows_command);
}

// A sign directly before a number is part of it, except that -2 ** 2 is -(2 ** 2).
const Node* Parser::parse_signed() {
  const bool before_number = is_digit(lexer_.peek());
  const bool allows_command = token_.position.offset == command_start_;
  const Token sign = advance();
  const bool negative = sign.text == "-";
  if (before_number) {
    const Token number = advance();
    if (!negative || !at("**")) return parse_postfix(make_number(number, negative), allows_command);
    const Node* power = parse_binary(make_number(number, false), Precedence::Power);
    return make_call(sign.position, power, "-@");
  }
  skip_newlines();
  if (negative) return make_call(sign.position, parse_operand(Precedence::Power), "-@");
  return make_call(sign.position, parse_unary(), "+@");
}

const Node* Parser::parse_defined() {
  const Position position = advance().position;
  if (token_.space_before || !at("(")) {
    skip_newlines();
    return make<Defined>(position, parse_operand());
  }
  return make<Defined>(position, parse_parenthesized_value());
}

const Node* Parser::bind_named_captures(const Node* match, const Regexp& regexp) {
  const auto* pattern = regexp.source->try_as<String>();
  if (pattern == nullptr) return match;
  const auto names = capture_names(pattern->bytes, (regexp.flags & Regexp::kExtended) != 0);
  if (names.empty()) return match;

  const Position position = match->position;
  const Local* result = scope_->declare_hidden();
  Nodes statements = {make<Assign>(position, make_variable(position, result), match)};
  for (const Name name : names) {
    const Arguments key{arena_.copy(Nodes{make<Symbol>(position, name)})};
    const Node* capture =
        make<Call>(position, make<GlobalVariable>(position, "$~"), "[]", key, true);
    statements.push_back(make<Assign>(position, make_assigned_variable(position, name), capture));
  }
  statements.push_back(make_variable(position, result));
  return make_sequence(position, statements);
}

}  // namespace heddle::ruby::ast
