// Decides what each block captures, and how.
//
// Closures are flat: a block holds a copy of each outer variable that it uses, or a pointer to the
// variable's cell. A variable needs a cell of its own only if it can be assigned after an escaping
// block has captured it. A borrowed block that assigns any other variable is lent a temporary cell
// for the length of the call, so the variable stays in a register everywhere else.
#include <utility>

#include "ruby/analysis/core_names.h"
#include "ruby/analysis/passes.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

class CaptureFinder {
 public:
  explicit CaptureFinder(Facts& facts) : facts_(facts) {}

  void run() {
    for (ScopeFacts& scope : facts_.scopes) find_match_reader(scope);
    for (ScopeFacts& scope : facts_.scopes) {
      if (!scope.is_block()) walk_scope(scope);
    }
    for (const auto& [local, history] : histories_) {
      const Time last_write = history.repeated_in != nullptr
                                  ? std::max(history.last_write, history.repeated_in->end)
                                  : history.last_write;
      facts_.locals[local].is_shared = last_write > history.first_escape;
    }
    for (ScopeFacts& scope : facts_.scopes) {
      for (Capture& capture : scope.captures)
        capture.in_cell |= facts_.of(*capture.local).is_shared;
    }
  }

 private:
  // Counts the steps of a walk in evaluation order.
  using Time = uint32_t;

  // Code that may run several times in one activation of `owner`: a loop, a retried body, a block.
  struct Region {
    const ScopeFacts* owner;
    Time end = 0;
  };

  struct History {
    Time last_write = 0;
    const Region* repeated_in = nullptr;  // the last region that holds a write
    Time first_escape = UINT32_MAX;
  };

  const ast::Local* hide(const ast::Local*& slot, Name name, const ScopeFacts& owner) {
    if (slot == nullptr) slot = &facts_.hidden_locals.emplace_back(ast::Local{name, owner.scope});
    return slot;
  }

  // ---- $~

  bool reads_match(const ast::Node& node) const {
    if (const auto* global = node.try_as<ast::GlobalVariable>()) {
      return is_match_variable(global->name);
    }
    const auto* call = node.try_as<ast::Call>();
    return call != nullptr && call->name == "last_match";
  }

  static bool may_set_match(const ast::Node& node) {
    const auto* call = node.try_as<ast::Call>();
    return call != nullptr ? sets_last_match(call->name)
                           : node.is<ast::Case>() || node.is<ast::CaseIn>();
  }

  void find_match_reader(ScopeFacts& scope) {
    ScopeFacts* owner = &scope;
    while (owner->is_block() && !owner->is_thread_body()) owner = owner->parent;
    for_each_node(*scope.scope, [&](const ast::Node& node) {
      if (reads_match(node)) hide(owner->hidden.last_match, "$~", *owner);
    });
  }

  // ---- The walk

  void walk_scope(ScopeFacts& scope) {
    ScopeFacts* const outer = std::exchange(scope_, &scope);
    const int outer_loops = std::exchange(loop_depth_, 0);
    if (scope.is_block() && may_set_match(*scope.opener)) write(scope.last_match());
    const ast::Parameters& parameters = scope.scope->parameters;
    for (const auto& defaults : {parameters.optional, parameters.keywords}) {
      for (const ast::OptionalParameter& parameter : defaults) {
        if (parameter.default_value == nullptr) continue;
        walk(*parameter.default_value);
        write(parameter.local);
      }
    }
    walk(*scope.scope->body);
    scope_ = outer;
    loop_depth_ = outer_loops;
  }

  void walk_children(const ast::Node& node) {
    ast::for_each_child(node, [&](const ast::Node& child) { walk(child); });
  }

  template <typename Body>
  void repeat(const Body& body) {
    Region& region = regions_.emplace_back(Region{scope_});
    open_regions_.push_back(&region);
    body();
    open_regions_.pop_back();
    region.end = ++now_;
  }

  void walk(const ast::Node& node) {
    if (reads_match(node)) read(scope_->last_match());
    if (may_set_match(node)) write(scope_->last_match());
    switch (node.kind) {
      case ast::Kind::LocalVariable: return read(node.as<ast::LocalVariable>().local);
      case ast::Kind::Assign: walk_children(node); return assign(node.as<ast::Assign>().target);
      case ast::Kind::OperatorAssign:
        walk_children(node);
        return assign(node.as<ast::OperatorAssign>().target);
      case ast::Kind::BindPattern:
        walk_children(node);
        return assign(node.as<ast::BindPattern>().target);
      case ast::Kind::ArrayPattern:
        walk_children(node);
        return assign(node.as<ast::ArrayPattern>().rest);
      case ast::Kind::FindPattern:
        walk_children(node);
        assign(node.as<ast::FindPattern>().before);
        return assign(node.as<ast::FindPattern>().after);
      case ast::Kind::HashPattern:
        walk_children(node);
        return assign(node.as<ast::HashPattern>().rest);
      case ast::Kind::While:
        ++loop_depth_;
        repeat([&] { walk_children(node); });
        --loop_depth_;
        return;
      case ast::Kind::Begin:
        if (node.as<ast::Begin>().rescues.empty()) return walk_children(node);
        return repeat([&] {
          walk_children(node);
          for (const ast::Rescue& rescue : node.as<ast::Begin>().rescues) assign(rescue.target);
        });
      case ast::Kind::Break:
        if (loop_depth_ == 0 && scope_->use != BlockUse::Lambda) scope_->breaks = true;
        break;
      case ast::Kind::Return: need_return_path(*scope_); break;
      case ast::Kind::Yield: need_block(); break;
      case ast::Kind::Super:
        need_method();
        if (!has_block(node.as<ast::Super>().arguments)) need_block();
        break;
      case ast::Kind::Call:
        if (node.as<ast::Call>().name == "block_given?") need_block();
        if (node.as<ast::Call>().name == "__method__" && scope_->method_body().is_block()) {
          need_method();
        }
        break;
      case ast::Kind::Def:
      case ast::Kind::Alias:
      case ast::Kind::Undef: need_definee(); break;
      default: break;
    }
    walk_children(node);
    const ast::Scope* inner = ast::inner_scope(node);
    if (inner != nullptr && inner->type == ast::Scope::Type::Block) {
      created_at_[inner] = ++now_;
      repeat([&] { walk_scope(facts_.of(*inner)); });
    }
    if (may_set_match(node)) write(scope_->last_match());
  }

  void assign(const ast::Node* target) {
    if (target == nullptr) return;
    if (const auto* variable = target->try_as<ast::LocalVariable>()) write(variable->local);
    if (const auto* splat = target->try_as<ast::Splat>()) assign(splat->operand);
    if (reads_match(*target)) write(scope_->last_match());
    if (const auto* destructure = target->try_as<ast::Destructure>()) {
      for (const ast::Node* part : destructure->targets) assign(part);
    }
  }

  // ---- Implicit state

  void need_block() {
    ScopeFacts& home = *scope_->home;
    if (home.is_method()) read(hide(home.hidden.block, "%block", home));
  }

  void need_method() {
    ScopeFacts& owner = scope_->method_body();
    if (owner.is_method() || owner.is_block()) read(hide(owner.hidden.method, "%method", owner));
  }

  void need_definee() {
    for (ScopeFacts* block = scope_; block->is_block(); block = block->parent) {
      block->defines_methods = true;
    }
  }

  // A borrowed block returns by breaking with a flag set, whereupon its caller returns in turn.
  void need_return_path(ScopeFacts& scope) {
    if (!scope.is_block() || scope.use == BlockUse::Lambda) return;
    if (scope.use == BlockUse::Borrowed) {
      scope.breaks = true;
      capture(hide(scope.hidden.returning, "%returning", *scope.parent), scope, true);
      return need_return_path(*scope.parent);
    }
    ScopeFacts& target = scope.return_target();
    if (target.is_block() || target.is_method()) {
      capture(hide(target.hidden.return_tag, "%return", target), scope);
    }
  }

  // ---- Uses

  void read(const ast::Local* local) {
    if (local != nullptr) capture(local, *scope_);
  }

  void write(const ast::Local* local) {
    if (local == nullptr) return;
    capture(local, *scope_, true);
    facts_.locals[local].is_assigned = true;
    History& history = histories_[local];
    history.last_write = ++now_;
    const auto outermost =
        std::find_if(open_regions_.begin(), open_regions_.end(),
                     [&](const Region* region) { return region->owner->scope == local->scope; });
    if (outermost != open_regions_.end()) history.repeated_in = *outermost;
  }

  // Makes every block between `user` and the scope of `local` capture it.
  void capture(const ast::Local* local, ScopeFacts& user, bool writes = false) {
    for (ScopeFacts* block = &user; block->scope != local->scope; block = block->parent) {
      const auto [index, is_new] = capture_indices_[block].emplace(local, block->captures.size());
      if (is_new) block->captures.push_back({local, false});
      block->captures[index->second].in_cell |= writes;
      if (block->use != BlockUse::Borrowed) {
        Time& first_escape = histories_[local].first_escape;
        first_escape = std::min(first_escape, created_at_.at(block->scope));
      }
    }
  }

  Facts& facts_;
  ScopeFacts* scope_ = nullptr;
  int loop_depth_ = 0;  // of `while` loops in scope_
  Time now_ = 0;
  std::deque<Region> regions_;
  std::vector<const Region*> open_regions_;
  std::unordered_map<const ast::Scope*, Time> created_at_;
  std::unordered_map<const ast::Local*, History> histories_;
  std::unordered_map<const ScopeFacts*, std::unordered_map<const ast::Local*, size_t>>
      capture_indices_;
};

}  // namespace

void find_captures(Facts& facts) { CaptureFinder(facts).run(); }

}  // namespace heddle::ruby
