// Gives each class's instance variables their places.
//
// A layout is fixed if the class and all of its superclasses are certainly made by the program's
// own `class` statements. The class gets its slots as it is made, and subclasses only append.
#include "ruby/analysis/passes.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

// Further variables are kept as those of a class without a fixed layout are.
constexpr size_t kMostFields = 256;
// Following a long chain of calls would exhaust the stack.
constexpr int kDeepestFollowed = 1000;

class Layouts {
 public:
  explicit Layouts(Facts& facts) : facts_(facts) {}

  void run() {
    for (const ScopeFacts& scope : facts_.scopes) {
      if (scope.self_class != nullptr) users_[scope.self_class].push_back(&scope);
      if (scope.scope->type == ast::Scope::Type::Class)
        bodies_[scope.lexical_class].push_back(&scope);
    }
    // A superclass is declared before its subclasses, or else the program fails when it runs.
    for (ClassFacts& klass : facts_.classes) {
      if (!klass.is_module) find_superclass(klass);
      add_fields(klass);
      finished_.emplace(&klass, &klass);
    }
    for (auto& [name, attributes] : facts_.attributes) {
      for (Attribute& attribute : attributes) {
        if (attribute.owner)
          attribute.field = attribute.owner->field_index("@" + std::string(name));
      }
    }
  }

 private:
  void find_superclass(ClassFacts& klass) {
    const Name own_name = Name(klass.name).substr(klass.name.rfind(':') + 1);
    const bool is_made_by_statement = !klass.has_rival_superclasses &&
                                      facts_.constants.at(own_name).values.empty() &&
                                      !facts_.mentioned_names.contains("const_set") &&
                                      !facts_.mentioned_names.contains("remove_const");
    const ast::Node* written = klass.superclass_expression;
    if (written == nullptr || facts_.names_builtin(*written, "Object")) {
      klass.has_fixed_layout = is_made_by_statement;
      return;
    }
    const auto found = finished_.find(facts_.class_named_by(*written));
    if (found == finished_.end()) return;
    klass.superclass = found->second;
    klass.fields = klass.superclass->fields;
    klass.has_fixed_layout = is_made_by_statement && klass.superclass->has_fixed_layout;
  }

  static void add_field(ClassFacts& klass, Name name) {
    if (klass.fields.size() == kMostFields && std::ranges::count(klass.fields, name) == 0) return;
    for (std::vector<std::string>* list : {&klass.fields, &klass.fields_as_assigned}) {
      if (std::find(list->begin(), list->end(), name) == list->end()) list->emplace_back(name);
    }
  }

  // Adds the fields that `node` assigns, in the order in which it does so.
  void add_assigned_fields(ClassFacts& klass, const ScopeFacts& scope, const ast::Node& node) {
    ++depth_;
    const auto* assign = node.try_as<ast::Assign>();
    if (assign != nullptr) add_assigned_fields(klass, scope, *assign->value);
    ast::for_each_child(node, [&](const ast::Node& child) {
      if (assign == nullptr || &child != assign->value) add_assigned_fields(klass, scope, child);
    });
    if (assign != nullptr) add_target(klass, *assign->target);
    if (const auto* update = node.try_as<ast::OperatorAssign>()) add_target(klass, *update->target);
    const auto* call = node.try_as<ast::Call>();
    if (call != nullptr && is_self_call(*call)) follow(klass, klass.find_method(call->name));
    if (node.is<ast::Super>()) follow(klass, scope.super_method());
    const ast::Scope* inner = ast::inner_scope(node);
    if (inner != nullptr && inner->type == ast::Scope::Type::Block)
      follow(klass, &facts_.of(*inner));
    --depth_;
  }

  static void add_target(ClassFacts& klass, const ast::Node& target) {
    if (const auto* variable = target.try_as<ast::InstanceVariable>()) {
      add_field(klass, variable->name);
    } else if (const auto* parts = target.try_as<ast::Destructure>()) {
      for (const ast::Node* part : parts->targets) add_target(klass, *part);
    } else if (const auto* writer = target.try_as<ast::Call>()) {
      if (is_self_call(*writer) && !klass.find_method(std::string(writer->name) + "=") &&
          writer->name != "[]") {
        add_field(klass, "@" + std::string(writer->name));
      }
    }
  }

  void follow(ClassFacts& klass, const ScopeFacts* scope) {
    if (scope == nullptr || scope->self_class == nullptr || depth_ > kDeepestFollowed) return;
    if (!followed_.insert(scope).second) return;
    add_assigned_fields(klass, *scope, *scope->scope->body);
  }

  void add_fields(ClassFacts& klass) {
    followed_.clear();
    follow(klass, klass.find_method("initialize"));
    if (klass.superclass != nullptr) {
      for (const std::string& field : klass.superclass->fields_as_assigned) add_field(klass, field);
    }
    for (const ScopeFacts* scope : users_[&klass]) follow(klass, scope);
    for (const ScopeFacts* scope : users_[&klass]) {
      for_each_node(*scope->scope, [&](const ast::Node& node) {
        if (node.is<ast::InstanceVariable>()) add_target(klass, node);
      });
    }
    for (const ScopeFacts* body : bodies_[&klass]) {
      for_each_node(*body->scope, [&](const ast::Node& node) {
        if (const auto* call = node.try_as<ast::Call>()) add_declared_fields(klass, *call);
      });
    }
  }

  // Those of attributes, and of the modules that the class mixes in.
  void add_declared_fields(ClassFacts& klass, const ast::Call& call) {
    for (const ast::Node* value : call.arguments.values) {
      const auto name = literal_name(*value);
      if (name && call.name.starts_with("attr")) add_field(klass, "@" + std::string(*name));
      const ClassFacts* mixin = facts_.class_named_by(*value);
      if (mixin != nullptr && mixin != &klass && is_one_of(call.name, {"include", "prepend"})) {
        for (const std::string& field : mixin->fields_as_assigned) add_field(klass, field);
      }
    }
  }

  Facts& facts_;
  std::unordered_map<const ClassFacts*, std::vector<const ScopeFacts*>> users_;
  std::unordered_map<const ClassFacts*, std::vector<const ScopeFacts*>> bodies_;
  std::unordered_map<const ClassFacts*, ClassFacts*> finished_;
  std::unordered_set<const ScopeFacts*> followed_;
  int depth_ = 0;  // of add_assigned_fields
};

}  // namespace

void lay_out_classes(Facts& facts) { Layouts(facts).run(); }

}  // namespace heddle::ruby
