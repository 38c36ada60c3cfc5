// Decides which blocks are borrowed, and in which blocks self is that of the scope round them.
//
// A call's receiver is unknown, so a block is borrowed only if every method of that name, built in
// or the program's, is done with it on return. That is a greatest fixed point: all names start out
// as borrowers, and a name is struck off when one of its methods is seen to keep its block.
#include "ruby/analysis/core_names.h"
#include "ruby/analysis/passes.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

constexpr Name kAnyName = "method_missing";

class BlockClassifier {
 public:
  explicit BlockClassifier(Facts& facts) : facts_(facts) {}

  void run() {
    keepers_ = facts_.aliased_names;
    for (const ScopeFacts& scope : facts_.scopes) {
      for_each_node(*scope.scope, [&](const ast::Node& node) {
        if (defines_unnamed_block_taker(node)) keepers_.insert(kAnyName);
      });
    }
    for (size_t known = SIZE_MAX; known != keepers_.size();) {
      known = keepers_.size();
      for (ScopeFacts& scope : facts_.scopes) {
        if (scope.is_block()) scope.use = classify(scope);
        find_keepers(scope);
      }
    }
    for (ScopeFacts& scope : facts_.scopes) {
      if (scope.is_block() && keeps_self(scope)) scope.self_class = scope.parent->self_class;
    }
  }

 private:
  static bool defines_unnamed_block_taker(const ast::Node& node) {
    const auto* call = node.try_as<ast::Call>();
    if (call == nullptr || call->arguments.values.empty()) return false;
    const auto first = literal_name(*call->arguments.values.front());
    const Name called = first && is_one_of(call->name, {"send", "__send__"}) ? *first : call->name;
    if (!called.starts_with("define_") || !rebinds_self(called)) return false;
    const ast::Scope* body = call->arguments.block;
    return (!first || called != call->name) &&
           (body == nullptr || body->parameters.block != nullptr);
  }

  bool borrows(const ast::Call& call) const {
    if (facts_.changes_core_freely || keepers_.contains(call.name)) return false;
    if (call.name == "new") {
      return call.receiver != nullptr && facts_.names_builtin(*call.receiver, "Array") &&
             facts_.core_has_own("new") && facts_.core_has_own("initialize");
    }
    // Enumerable hands the block to `each`, and method_missing stands in for any name.
    const bool is_surely_core =
        call.receiver != nullptr ? is_core_literal(unwrap(*call.receiver)) : call.name == "loop";
    const bool uses_each =
        !is_one_of(call.name, {"times", "upto", "downto", "step", "synchronize"});
    if (!is_surely_core &&
        (keepers_.contains(kAnyName) || (uses_each && keepers_.contains("each")))) {
      return false;
    }
    return borrows_block(call.name) ||
           (borrows_block_unless_lazy(call.name) && !facts_.mentioned_names.contains("lazy"));
  }

  static bool is_core_literal(const ast::Node& node) {
    return node.is<ast::Integer>() || node.is<ast::Range>() || node.is<ast::Array>();
  }

  BlockUse classify(const ScopeFacts& block) const {
    if (block.opener->is<ast::Lambda>()) return BlockUse::Lambda;
    const ast::Call* call = block.call();
    if (call == nullptr) return BlockUse::Escaping;
    if (is_one_of(call->name, {"lambda", "define_method", "define_singleton_method"}) &&
        !facts_.defined_names.contains(call->name)) {
      return BlockUse::Lambda;
    }
    return borrows(*call) ? BlockUse::Borrowed : BlockUse::Escaping;
  }

  // Strikes off the method round `scope` if `scope` lets that method's block outlive the call.
  void find_keepers(const ScopeFacts& scope) {
    if (!scope.home->is_method()) return;
    const ast::Local* parameter = scope.home->scope->parameters.block;
    const auto is_block = [&](const ast::Node* node) {
      const auto* variable = node != nullptr ? node->try_as<ast::LocalVariable>() : nullptr;
      return variable != nullptr && variable->local == parameter;
    };
    int uses = 0;
    int harmless_uses = 0;
    bool yields = false;
    for_each_node(*scope.scope, [&](const ast::Node& node) {
      uses += is_block(&node);
      yields |= node.is<ast::Yield>();
      if (const auto* call = node.try_as<ast::Call>()) {
        harmless_uses += is_block(call->receiver) && is_one_of(call->name, {"call", "nil?", "!"});
        harmless_uses += is_block(call->arguments.block_pass) && borrows(*call);
      } else if (const auto* branch = node.try_as<ast::If>()) {
        harmless_uses += is_block(branch->condition);
      } else if (const auto* super = node.try_as<ast::Super>()) {
        harmless_uses += is_block(super->arguments.block_pass);
      }
    });
    if (uses > harmless_uses || ((yields || uses > 0) && may_outlive_home(scope))) {
      keepers_.insert(scope.home->method_name());
    }
  }

  static bool may_outlive_home(const ScopeFacts& scope) {
    return scope.is_block() && (scope.use != BlockUse::Borrowed || may_outlive_home(*scope.parent));
  }

  bool keeps_self(const ScopeFacts& block) const {
    if (block.use == BlockUse::Borrowed) return true;
    if (facts_.rebinds_any_block) return false;
    const ast::Call* call = block.call();
    if (call == nullptr) return block.opener->is<ast::Lambda>();
    if (call->name != "new") return !rebinds_self(call->name);
    const auto* constant = call->receiver ? call->receiver->try_as<ast::Constant>() : nullptr;
    return constant != nullptr && is_one_of(constant->name, {"Thread", "Fiber", "Hash", "Proc"});
  }

  Facts& facts_;
  std::unordered_set<Name> keepers_;
};

}  // namespace

void classify_blocks(Facts& facts) { BlockClassifier(facts).run(); }

}  // namespace heddle::ruby
