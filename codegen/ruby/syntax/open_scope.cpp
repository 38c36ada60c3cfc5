// Declares and resolves local variables.
#include "ruby/syntax/open_scope.h"

#include <string>

namespace heddle::ruby {

using ast::Local;
using ast::Scope;

OpenScope::OpenScope(Arena& arena, Scope::Type type, Position position, OpenScope* parent)
    : arena_(arena),
      parent_(parent),
      scope_(arena.make<Scope>(type, position, parent != nullptr ? parent->scope_ : nullptr)) {}

OpenScope& OpenScope::home() { return type() == Scope::Type::Block ? parent_->home() : *this; }

OpenScope& OpenScope::variable_owner() { return is_for_body ? parent_->variable_owner() : *this; }

const Local* OpenScope::declare(ast::Name name) {
  const Local* local = arena_.make<Local>(name, scope_, static_cast<uint32_t>(locals_.size()));
  locals_.push_back(local);
  by_name_.emplace(name, local);
  return local;
}

const Local* OpenScope::declare_hidden() {
  return declare(arena_.copy("%" + std::to_string(locals_.size())));
}

const Local* OpenScope::find(ast::Name name) const {
  if (const auto found = by_name_.find(name); found != by_name_.end()) return found->second;
  return type() == Scope::Type::Block ? parent_->find(name) : nullptr;
}

const Scope* OpenScope::close(const ast::Node* body) {
  if (!implicit_parameters.empty()) parameters().required = arena_.copy(implicit_parameters);
  scope_->locals = arena_.copy(locals_);
  scope_->body = body;
  return scope_;
}

}  // namespace heddle::ruby
