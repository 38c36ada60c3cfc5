// The parser's entry point, and what all of its parts share: tokens, errors and making nodes.
#include "ruby/syntax/parser.h"

#include <algorithm>

#include "ruby/syntax/jumps.h"

namespace heddle::ruby {

std::unique_ptr<Program> parse(Source source) {
  auto program = std::make_unique<Program>(Program{std::move(source)});
  ast::Parser(*program).parse_file();
  check_jumps(program->source, *program->scope);
  return program;
}

namespace ast {

Parser::Parser(Program& program)
    : program_(program),
      arena_(program.arena),
      magic_(check_encoding(program.source)),
      lexer_(program.source) {}

void Parser::parse_file() {
  OpenScope file(arena_, Scope::Type::File, {}, nullptr);
  const Override inside(scope_, &file);
  advance();
  const Node* body = parse_statements();
  if (!at(Type::End)) fail_expecting("a statement");
  program_.scope = close_scope(body);
  program_.frozen_string_literal = magic_.frozen_string_literal;
  program_.data = lexer_.data();
}

Token Parser::advance() { return std::exchange(token_, lexer_.next()); }

bool Parser::at_label() const {
  return token_.is_word() && lexer_.peek() == ':' && lexer_.peek(1) != ':';
}

// Whether an expression can start with this token.
bool Parser::at_value() const {
  switch (token_.type) {
    case Type::End:
    case Type::Newline: return false;
    case Type::Keyword:
      return !at_any("and", "do", "else", "elsif", "end", "ensure", "in", "or", "rescue", "then",
                     "when");
    case Type::Punctuation:
      return at_any("(", "[", "{", "\"", "'", "`", "->", "-", "+", "!", "~", "::", "..", "...", "/",
                    "/=", "%", "%=") ||
             (at(":") && !is_space(lexer_.peek())) || at_character() || at_heredoc();
    default: return true;
  }
}

bool Parser::at_modifier() const { return at_any("if", "unless", "while", "until", "rescue"); }

bool Parser::accept(std::string_view text) {
  if (!at(text)) return false;
  advance();
  return true;
}

void Parser::expect(std::string_view text) {
  if (!accept(text)) fail_expecting("'" + std::string(text) + "'");
}

void Parser::expect_closer(std::string_view text, const Token& opener) {
  if (accept(text)) return;
  fail_expecting("'" + std::string(text) + "' to close the '" + std::string(opener.text) +
                 "' on line " + std::to_string(opener.position.line));
}

Name Parser::take_label() {
  lexer_.take();
  return advance().text;
}

void Parser::skip_newlines() {
  while (at("\n")) advance();
}

void Parser::skip_terminators() {
  while (at(Type::Newline)) advance();
}

// Every cycle of the grammar passes through a call of this, which bounds the parser's stack.
Override<int> Parser::nest() {
  if (nesting_ > kMaxNesting) {
    throw CompileError(
        program_.source, token_.position,
        "nested deeper than the limit of " + std::to_string(kMaxNesting) + " levels");
  }
  return {nesting_, nesting_ + 1};
}

void Parser::fail(Position position, std::string_view cause) const {
  throw CompileError(program_.source, position, "syntax error: " + std::string(cause));
}

void Parser::fail_expecting(std::string_view expected) const {
  constexpr size_t kLongestShown = 60;
  std::string found = "'" + std::string(token_.text) + "'";
  if (at(Type::End)) found = "end of file";
  if (at("\n")) found = "end of line";
  if (at_any("\"", "'")) found = "string";
  if (found.size() > kLongestShown) found = "token";
  fail(token_.position, "unexpected " + found + ", expected " + std::string(expected));
}

void Parser::refuse(Position position, std::string_view construct) const {
  throw CompileError(program_.source, position, std::string(construct) + " is not supported");
}

void Parser::measure(Node& node) const {
  const Visitor stand_on = [&](const Node& child) {
    node.height = std::max(node.height, child.height + 1);
  };
  for_each_child(node, stand_on);
  if (const Scope* scope = inner_scope(node)) for_each_child(*scope, stand_on);
  if (node.height > kMaxTreeHeight) {
    throw CompileError(program_.source, node.position,
                       "an expression longer than the limit of " + std::to_string(kMaxTreeHeight) +
                           " chained operations");
  }
}

const Node* Parser::make_sequence(Position position, const Nodes& statements) {
  if (statements.empty()) return make<Nil>(position);
  if (statements.size() == 1) return statements.front();
  return make<Sequence>(position, arena_.copy(statements));
}

const Node* Parser::make_call(Position position, const Node* receiver, Name name,
                              const Nodes& arguments) {
  return make<Call>(position, receiver, name, Arguments{arena_.copy(arguments)});
}

const LocalVariable* Parser::make_variable(Position position, const Local* local) {
  return make<LocalVariable>(position, local);
}

// The variable that assigning to `name` writes, which this declares if it is new.
const LocalVariable* Parser::make_assigned_variable(Position position, Name name) {
  if (!is_local_name(name)) {
    fail(position, "'" + std::string(name) + "' cannot name a local variable");
  }
  const Local* local = scope_->find(name);
  return make_variable(position, local != nullptr ? local : scope_->variable_owner().declare(name));
}

const Scope* Parser::close_scope(const Node* body) {
  Nodes statements = std::move(scope_->prologue);
  statements.push_back(body);
  return scope_->close(make_sequence(body->position, statements));
}

}  // namespace ast
}  // namespace heddle::ruby
