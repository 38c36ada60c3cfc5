// A scope that is still being parsed: the local variables that it has declared so far.
#pragma once

#include <unordered_map>
#include <vector>

#include "ruby/syntax/arena.h"
#include "ruby/syntax/ast.h"

namespace heddle::ruby {

class OpenScope {
 public:
  OpenScope(Arena& arena, ast::Scope::Type type, Position position, OpenScope* parent);

  ast::Scope::Type type() const { return scope_->type; }
  ast::Parameters& parameters() { return scope_->parameters; }
  // The nearest scope, this one included, that is not a block.
  OpenScope& home();
  // The nearest scope, this one included, that is not the body of a `for`.
  OpenScope& variable_owner();

  bool declares(ast::Name name) const { return by_name_.contains(name); }
  // If the name is taken, as by the first `_` of |_, _|, it goes on meaning the earlier local.
  const ast::Local* declare(ast::Name name);
  const ast::Local* declare_hidden();
  // The visible local of that name, or null.
  const ast::Local* find(ast::Name name) const;

  const ast::Scope* close(const ast::Node* body);

  bool is_for_body = false;
  bool has_parameter_list = false;
  bool forwards_arguments = false;                     // (...)
  std::vector<const ast::Local*> implicit_parameters;  // `it`, or _1 and up
  bool uses_it = false;
  std::vector<const ast::Node*> prologue;  // statements that unpack hidden parameters

 private:
  Arena& arena_;
  OpenScope* parent_;
  ast::Scope* scope_;
  std::vector<const ast::Local*> locals_;
  std::unordered_map<ast::Name, const ast::Local*> by_name_;
};

}  // namespace heddle::ruby
