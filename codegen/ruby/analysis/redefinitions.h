// Finds out which methods the program may define or change, in built-in classes above all. The
// walk in declarations.cpp shows it each node, and says whether a `def` there would change a class
// that has inlined methods.
#pragma once

#include "ruby/analysis/facts.h"

namespace heddle::ruby {

class Redefinitions {
 public:
  explicit Redefinitions(Facts& facts) : facts_(facts) {}

  void note(const ast::Node& node, bool in_core_class);
  void note_definition(Name method, bool in_core_class);
  // Whether the node is a constant for a class that has inlined methods.
  bool is_core_class(const ast::Node* node) const;
  // Whether the program has given such a class this name too.
  bool is_core_alias(Name constant) const { return core_aliases_.contains(constant); }
  // Draws the conclusions that need the whole program.
  void finish();

 private:
  void note_assignment(const ast::Assign& assign);
  void note_passed(ast::NodeList values);
  void note_alias(Name method, bool in_core_class);
  void note_call(const ast::Call& call, bool in_core_class);
  void note_reflection(const ast::Call& call, bool in_core_class);
  void note_withdrawal(ast::NodeList names, bool in_core_class);
  void note_delegation(ast::NodeList values);

  Facts& facts_;
  std::unordered_set<Name> core_aliases_;
  // Together, these two mean that a core class may be changed through a variable.
  bool reflects_on_unknown_class_ = false;
  bool passes_core_class_ = false;
  // And these two, that a method may have the name of any literal.
  bool computes_method_names_ = false;
  std::unordered_set<Name> literals_;
};

}  // namespace heddle::ruby
