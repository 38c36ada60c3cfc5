// The expressions that operators and method calls are applied to.
#include <charconv>
#include <cstdlib>

#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {
namespace {

// Removes the base prefix, if any, from an integer's digits and returns the radix.
int take_radix(std::string& digits) {
  if (digits.size() < 2 || digits[0] != '0') return 10;
  const char letter = digits[1];
  if (is_digit(letter)) return 8;
  digits.erase(0, 2);
  switch (letter) {
    case 'x':
    case 'X': return 16;
    case 'b':
    case 'B': return 2;
    case 'd':
    case 'D': return 10;
    default: return 8;
  }
}

}  // namespace

const Node* Parser::parse_primary(bool allows_command) {
  switch (token_.type) {
    case Type::Integer:
    case Type::Float: return make_number(advance(), false);
    case Type::Identifier:
    case Type::Constant: return parse_name(allows_command);
    case Type::InstanceVariable:
    case Type::ClassVariable:
    case Type::GlobalVariable: return assignable_ = make_nonlocal_variable(advance());
    case Type::Keyword: return parse_keyword(allows_command);
    case Type::Punctuation: return parse_punctuation();
    case Type::Newline:
    case Type::End: break;
  }
  fail_expecting("an expression");
}

const Node* Parser::parse_keyword(bool allows_command) {
  if (at_any("if", "unless")) return parse_if();
  if (at_any("while", "until")) return parse_while();
  if (at("for")) return parse_for();
  if (at("case")) return parse_case();
  if (at("begin")) return parse_body(advance());
  if (at_any("break", "next", "return")) return parse_jump();
  if (at("yield")) return parse_yield(allows_command);
  if (at("super")) return parse_super(allows_command);
  if (at("def")) return parse_def();
  if (at_any("class", "module")) return parse_class_or_module();
  if (at("alias")) return parse_alias();
  if (at("undef")) return parse_undef();
  if (at("defined?")) return parse_defined();

  const Position position = token_.position;
  if (at_any("redo", "BEGIN", "END")) refuse(position, token_.text);
  if (accept("nil")) return make<Nil>(position);
  if (accept("true")) return make<True>(position);
  if (accept("false")) return make<False>(position);
  if (accept("self")) return make<Self>(position);
  if (accept("retry")) return make<Retry>(position);
  if (accept("__LINE__")) return make<Integer>(position, int64_t{position.line});
  if (accept("__FILE__")) return make<String>(position, Name(program_.source.path()));
  if (accept("__ENCODING__")) {
    const Node* encoding = make<Constant>(position, nullptr, "Encoding", true);
    if (magic_.us_ascii) return make<Constant>(position, encoding, "US_ASCII");
    return make<Constant>(position, encoding, magic_.binary ? "BINARY" : "UTF_8");
  }
  if (accept("not")) {
    const bool is_call = at("(") && !token_.space_before;
    return make_call(position, is_call ? parse_parenthesized_value() : parse_operand(), "!");
  }
  fail_expecting("an expression");
}

const Node* Parser::parse_punctuation() {
  const Position position = token_.position;
  if (at("(")) return parse_parentheses();
  if (at("[")) return make<Array>(position, parse_array_elements());
  if (at("{")) return parse_hash();
  if (at("->")) return parse_lambda();
  if (at_any("\"", "'")) return parse_string();
  if (at("`")) return parse_quoted(position, 'x', '`');
  if (at(":")) return parse_symbol();
  if (at_any("%", "%=")) return parse_percent_literal();
  if (at_character()) return parse_character();
  if (at_heredoc()) return parse_heredoc();
  if (at_any("/", "/=")) {
    lexer_.seek(position.offset + 1);
    return parse_quoted(position, 'r', '/');
  }
  if (accept("::")) {
    if (!at(Type::Constant)) fail_expecting("a constant");
    return assignable_ = make<Constant>(position, nullptr, advance().text, true);
  }
  fail_expecting("an expression");
}

const Node* Parser::make_nonlocal_variable(const Token& token) {
  switch (token.type) {
    case Type::InstanceVariable: return make<InstanceVariable>(token.position, token.text);
    case Type::ClassVariable: return make<ClassVariable>(token.position, token.text);
    default: return make<GlobalVariable>(token.position, token.text);
  }
}

const Node* Parser::make_number(const Token& token, bool negative) {
  std::string digits(token.text);
  std::erase(digits, '_');
  const int radix = token.type == Type::Integer ? take_radix(digits) : 10;
  if (negative) digits.insert(0, 1, '-');
  if (token.type == Type::Float) {
    return make<Float>(token.position, std::strtod(digits.c_str(), nullptr));
  }
  int64_t value = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), value, radix);
  if (result.ec == std::errc()) return make<Integer>(token.position, value);
  return make<Integer>(token.position, value, arena_.copy(digits), radix);
}

// May also return the Destructure that starts `(a, b), c = d`.
const Node* Parser::parse_parentheses() {
  const Token opener = token_;
  expect("(");
  const Node* inside = parse_statements();
  if (const auto* sequence = inside->try_as<Sequence>()) {
    const Node* last = sequence->statements.back();
    if (last->is<Destructure>()) fail_expecting("'='");
  }
  expect_closer(")", opener);
  assignable_ = nullptr;
  return inside;
}

const Node* Parser::parse_parenthesized_value() {
  const Node* value = parse_parentheses();
  if (value->is<Destructure>()) fail(value->position, "expected '=' after these targets");
  return value;
}

NodeList Parser::parse_array_elements() {
  const Arguments elements = parse_bracketed_arguments("]", false);
  if (elements.block_pass != nullptr)
    fail(elements.block_pass->position, "an array takes no block");
  return elements.values;
}

const Node* Parser::parse_hash() {
  const auto unclaimed = lift_claims();
  const Token opener = advance();
  std::vector<Pair> pairs;
  do {
    skip_newlines();
    if (at("}") || at(Type::End)) break;
    if (parse_element(pairs) != nullptr) fail_expecting("'=>'");
    skip_newlines();
  } while (accept(","));
  expect_closer("}", opener);
  return make<Hash>(opener.position, arena_.copy(pairs));
}

}  // namespace heddle::ruby::ast
