// Walks the tree, carrying the set of jumps that are allowed at each point.
#include "ruby/syntax/jumps.h"

#include <string>

namespace heddle::ruby {
namespace {

using namespace ast;

struct Allowed {
  bool loop_exit = false;
  bool retry = false;
  bool method_exit = true;
  bool yield = false;
};

class JumpChecker {
 public:
  explicit JumpChecker(const Source& source) : source_(source) {}

  void check_scope(const Scope& scope, Allowed outside) {
    Allowed inside;
    switch (scope.type) {
      case Scope::Type::File: break;
      case Scope::Type::Class: inside.method_exit = false; break;
      case Scope::Type::Method: inside.yield = true; break;
      case Scope::Type::Block: inside = {.loop_exit = true, .yield = outside.yield}; break;
    }
    for_each_child(scope, [&](const Node& child) { check(child, inside); });
  }

 private:
  void check(const Node& node, Allowed allowed) {
    switch (node.kind) {
      case Kind::Break: require(allowed.loop_exit, node, "break outside a loop or block"); break;
      case Kind::Next: require(allowed.loop_exit, node, "next outside a loop or block"); break;
      case Kind::Retry: require(allowed.retry, node, "retry outside a rescue clause"); break;
      case Kind::Return: require(allowed.method_exit, node, "return in a class body"); break;
      case Kind::Yield: require(allowed.yield, node, "yield outside a method"); break;
      case Kind::While: allowed.loop_exit = true; break;
      case Kind::Defined: allowed = {true, true, true, true}; break;
      case Kind::Begin: return check_begin(node.as<Begin>(), allowed);
      default: break;
    }
    for_each_child(node, [&](const Node& child) { check(child, allowed); });
    if (const Scope* scope = inner_scope(node)) check_scope(*scope, allowed);
  }

  void check_begin(const Begin& begin, Allowed allowed) {
    for_each_child(begin, [&](const Node& child) {
      Allowed inside = allowed;
      inside.retry |=
          &child != begin.body && &child != begin.else_body && &child != begin.ensure_body;
      check(child, inside);
    });
  }

  void require(bool allowed, const Node& node, const char* cause) const {
    if (!allowed) throw CompileError(source_, node.position, std::string("syntax error: ") + cause);
  }

  const Source& source_;
};

}  // namespace

void check_jumps(const Source& source, const Scope& file) {
  JumpChecker(source).check_scope(file, {});
}

}  // namespace heddle::ruby
