// Estimates how many classes lead to each method and attribute, which is how many guards it gets.
#include <set>

#include "ruby/analysis/passes.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

// For a method whose callers' classes the hierarchy does not tell.
constexpr size_t kMostGuessedClasses = 3;

// The classes that `new` is called on by name, and those that have no subclass.
std::unordered_set<const ClassFacts*> find_concrete_classes(const Facts& facts) {
  std::unordered_set<const ClassFacts*> concrete;
  for (const ClassFacts& klass : facts.classes) {
    if (!klass.is_module) concrete.insert(&klass);
  }
  for (const ClassFacts& klass : facts.classes) concrete.erase(klass.superclass);
  for (const ScopeFacts& scope : facts.scopes) {
    for_each_node(*scope.scope, [&](const ast::Node& node) {
      const auto* call = node.try_as<ast::Call>();
      if (call == nullptr || call->name != "new") return;
      if (const ClassFacts* made = facts.class_made_by(call->receiver, scope))
        concrete.insert(made);
    });
  }
  return concrete;
}

// For each name, the classes in whose bodies it is called on self; null is the top level.
std::unordered_map<Name, std::set<const ClassFacts*>> find_self_callers(const Facts& facts) {
  std::unordered_map<Name, std::set<const ClassFacts*>> callers;
  for (const ScopeFacts& scope : facts.scopes) {
    for_each_node(*scope.scope, [&](const ast::Node& node) {
      const auto* call = node.try_as<ast::Call>();
      if (call != nullptr && is_self_call(*call)) callers[call->name].insert(scope.lexical_class);
    });
  }
  return callers;
}

}  // namespace

void count_receivers(Facts& facts) {
  std::unordered_map<const ScopeFacts*, size_t> inheritors;
  std::unordered_map<const ClassFacts*, size_t> descendants;
  for (const ClassFacts* klass : find_concrete_classes(facts)) {
    for (const ClassFacts* owner = klass; owner != nullptr; owner = owner->superclass) {
      ++descendants[owner];
      for (const auto& [name, method] : owner->methods) {
        inheritors[method] += klass->find_method(name) == method;
      }
    }
  }
  for (ClassFacts& klass : facts.classes) {
    klass.instance_classes = std::max<size_t>(1, descendants[&klass]);
  }
  auto callers = find_self_callers(facts);
  for (ScopeFacts& method : facts.scopes) {
    if (!method.is_method() || method.is_singleton_method) continue;
    if (method.self_class != nullptr && !method.self_class->is_module) {
      method.receiver_classes = inheritors[&method];
    } else {
      const size_t guess = callers[method.method_name()].size() + (method.self_class != nullptr);
      method.receiver_classes = std::clamp<size_t>(guess, 1, kMostGuessedClasses);
    }
  }
}

}  // namespace heddle::ruby
