// The generic walk over the syntax tree.
#include "ruby/syntax/ast.h"

namespace heddle::ruby::ast {
namespace {

// Hands every node that it finds in a field to the visitor.
class Walker {
 public:
  explicit Walker(const Visitor& visit) : visit_(visit) {}

  template <typename T, typename... Fields>
  void fields(const Node& node, Fields T::*... members) const {
    (walk(node.as<T>().*members), ...);
  }

  void walk(const Node* node) const {
    if (node != nullptr) visit_(*node);
  }
  template <typename T>
  void walk(List<T> items) const {
    for (const T& item : items) walk(item);
  }

 private:
  template <typename... Parts>
  void walk_all(const Parts&... parts) const {
    (walk(parts), ...);
  }
  void walk(const Pair& pair) const { walk_all(pair.key, pair.value); }
  void walk(const When& clause) const { walk_all(clause.tests, clause.body); }
  void walk(const In& clause) const { walk_all(clause.pattern, clause.guard, clause.body); }
  void walk(const Rescue& clause) const { walk_all(clause.classes, clause.target, clause.body); }
  void walk(const Arguments& arguments) const { walk_all(arguments.values, arguments.block_pass); }
  void walk(const KeyPattern& key) const { walk(key.pattern); }
  void walk(const OptionalParameter& parameter) const { walk(parameter.default_value); }

  const Visitor& visit_;
};

}  // namespace

const Scope* inner_scope(const Node& node) {
  switch (node.kind) {
    case Kind::Call: return node.as<Call>().arguments.block;
    case Kind::Super: return node.as<Super>().arguments.block;
    case Kind::Lambda: return node.as<Lambda>().scope;
    case Kind::Def: return node.as<Def>().scope;
    case Kind::Class: return node.as<Class>().scope;
    case Kind::Module: return node.as<Module>().scope;
    case Kind::SingletonClass: return node.as<SingletonClass>().scope;
    default: return nullptr;
  }
}

void for_each_child(const Node& node, const Visitor& visit) {
  const Walker walker(visit);
  const auto walk = [&](auto... members) { walker.fields(node, members...); };
  switch (node.kind) {
    case Kind::Nil:
    case Kind::True:
    case Kind::False:
    case Kind::Self:
    case Kind::Integer:
    case Kind::Float:
    case Kind::String:
    case Kind::Symbol:
    case Kind::LocalVariable:
    case Kind::InstanceVariable:
    case Kind::ClassVariable:
    case Kind::GlobalVariable:
    case Kind::Retry:
    case Kind::Lambda:
    case Kind::Alias:
    case Kind::Undef: return;
    case Kind::Interpolation: return walk(&Interpolation::parts);
    case Kind::Regexp: return walk(&Regexp::source);
    case Kind::Array: return walk(&Array::elements);
    case Kind::Hash: return walk(&Hash::pairs);
    case Kind::Range: return walk(&Range::first, &Range::last);
    case Kind::Constant: return walk(&Constant::owner);
    case Kind::Assign: return walk(&Assign::target, &Assign::value);
    case Kind::OperatorAssign: return walk(&OperatorAssign::target, &OperatorAssign::value);
    case Kind::Destructure: return walk(&Destructure::targets);
    case Kind::Splat: return walk(&Splat::operand);
    case Kind::Defined: return walk(&Defined::operand);
    case Kind::Sequence: return walk(&Sequence::statements);
    case Kind::And: return walk(&And::left, &And::right);
    case Kind::Or: return walk(&Or::left, &Or::right);
    case Kind::If: return walk(&If::condition, &If::then_body, &If::else_body);
    case Kind::While: return walk(&While::condition, &While::body);
    case Kind::Case: return walk(&Case::subject, &Case::clauses, &Case::else_body);
    case Kind::CaseIn: return walk(&CaseIn::subject, &CaseIn::clauses, &CaseIn::else_body);
    case Kind::Begin:
      return walk(&Begin::body, &Begin::rescues, &Begin::else_body, &Begin::ensure_body);
    case Kind::Break: return walk(&Break::value);
    case Kind::Next: return walk(&Next::value);
    case Kind::Return: return walk(&Return::value);
    case Kind::Call: return walk(&Call::receiver, &Call::arguments);
    case Kind::Super: return walk(&Super::arguments);
    case Kind::Yield: return walk(&Yield::values);
    case Kind::Def: return walk(&Def::singleton);
    case Kind::Class: return walk(&Class::path, &Class::superclass);
    case Kind::Module: return walk(&Module::path);
    case Kind::SingletonClass: return walk(&SingletonClass::object);
    case Kind::BindPattern: return walk(&BindPattern::pattern, &BindPattern::target);
    case Kind::AlternativePattern:
      return walk(&AlternativePattern::left, &AlternativePattern::right);
    case Kind::ArrayPattern:
      return walk(&ArrayPattern::constant, &ArrayPattern::before, &ArrayPattern::rest,
                  &ArrayPattern::after);
    case Kind::FindPattern:
      return walk(&FindPattern::constant, &FindPattern::before, &FindPattern::middle,
                  &FindPattern::after);
    case Kind::HashPattern:
      return walk(&HashPattern::constant, &HashPattern::keys, &HashPattern::rest);
  }
}

void for_each_child(const Scope& scope, const Visitor& visit) {
  const Walker walker(visit);
  walker.walk(scope.parameters.optional);
  walker.walk(scope.parameters.keywords);
  walker.walk(scope.body);
}

}  // namespace heddle::ruby::ast
