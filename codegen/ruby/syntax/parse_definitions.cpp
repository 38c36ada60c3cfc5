// Methods, classes and modules.
#include "ruby/syntax/parser.h"

namespace heddle::ruby::ast {

const Node* Parser::parse_def() {
  const Token opener = advance();
  const Position position = opener.position;
  skip_newlines();
  const Node* singleton = parse_singleton();
  const Name name = parse_method_name();

  OpenScope method(arena_, Scope::Type::Method, position, scope_);
  const Override inside(scope_, &method);
  if (at("(")) {
    parse_bracketed_parameters(")");
  } else if (!at(Type::Newline) && !at("=")) {
    parse_parameters({});
    if (!at(Type::Newline)) fail_expecting("the end of the line");
  }
  if (at("=") && name.ends_with('=') && (starts_name(name.front()) || name == "[]=")) {
    fail(token_.position, "a setter cannot be an endless method");
  }
  const Node* body = accept("=") ? parse_assigned_value(false, true) : parse_body(opener);
  return make<Def>(position, singleton, name, close_scope(body));
}

// The `object.` of `def object.name`, or null.
const Node* Parser::parse_singleton() {
  const Node* object = nullptr;
  if (at("(")) {
    object = parse_parenthesized_value();
  } else if (at(Type::Punctuation) || !(lexer_.peek() == '.' || lexer_.rest().starts_with("::"))) {
    return nullptr;
  } else if (at(Type::Identifier) || at(Type::Constant)) {
    object = resolve_name(advance());
  } else {
    object = parse_primary();
  }
  if (!accept("::")) expect(".");
  return object;
}

Name Parser::parse_method_name() {
  if (at(Type::Newline) || at(Type::End)) fail_expecting("a method's name");
  lexer_.seek(token_.position.offset);
  const Name name = lexer_.take_method_name();
  if (name.empty()) fail_expecting("a method's name");
  advance();
  return name;
}

const Node* Parser::parse_class_or_module() {
  const auto unclaimed = lift_claims();
  const Token opener = advance();
  const Position position = opener.position;
  const bool is_class = opener.text == "class";
  if (is_class && accept("<<")) {
    const Node* object = parse_expression();
    return make<SingletonClass>(position, object, parse_class_body(opener));
  }
  if (scope_->home().type() == Scope::Type::Method) {
    fail(position, "a " + std::string(opener.text) + " cannot be defined inside a method");
  }

  const Constant* path = parse_constant_path();
  if (!is_class) return make<Module>(position, path, parse_class_body(opener));
  const Node* superclass = nullptr;
  if (accept("<")) {
    skip_newlines();
    superclass = parse_expression();
    if (!at(Type::Newline)) fail_expecting("the end of the line");
  }
  return make<Class>(position, path, superclass, parse_class_body(opener));
}

const Constant* Parser::parse_constant_path() {
  const Position position = token_.position;
  const Node* path = at(Type::Constant) ? resolve_name(advance()) : parse_primary();
  while (accept("::")) {
    if (!at(Type::Constant)) fail_expecting("a constant");
    path = make<Constant>(position, path, advance().text);
  }
  if (!path->is<Constant>()) fail(position, "expected the name of a constant");
  return &path->as<Constant>();
}

const Scope* Parser::parse_class_body(const Token& opener) {
  OpenScope body(arena_, Scope::Type::Class, opener.position, scope_);
  const Override inside(scope_, &body);
  return close_scope(parse_body(opener));
}

Name Parser::parse_aliased_name() {
  skip_newlines();
  if (at(Type::GlobalVariable)) refuse(token_.position, "an alias of a global variable");
  if (!at(":")) return parse_method_name();
  const Node* symbol = parse_symbol();
  if (!symbol->is<Symbol>()) refuse(symbol->position, "an interpolated name in alias or undef");
  return symbol->as<Symbol>().name;
}

const Node* Parser::parse_alias() {
  const Position position = advance().position;
  const Name new_name = parse_aliased_name();
  return make<Alias>(position, new_name, parse_aliased_name());
}

const Node* Parser::parse_undef() {
  const Position position = advance().position;
  Nodes statements;
  do {
    statements.push_back(make<Undef>(position, parse_aliased_name()));
  } while (accept(","));
  return make_sequence(position, statements);
}

}  // namespace heddle::ruby::ast
