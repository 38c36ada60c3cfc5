// Cuts the top level of a long file into several functions.
//
// LLVM's time grows faster than a function's size, and one hot loop would have all of a file
// optimised. Between parts the variables wait in static cells, which is safe because a file never
// runs twice at once, and no `rescue` of its own spans two of its statements.
//
// A part also ends where the program lets go of something. An unoptimised frame keeps a copy of
// every value that has passed through it, and the top level's would keep them alive to the end.
#include <utility>

#include "ruby/emit/function_emitter.h"
#include "ruby/emit/routine.h"

namespace heddle::ruby {
namespace {

constexpr size_t kNodesPerPart = 500;

class FileCutter {
 public:
  FileCutter(const ScopeFacts& file, const Facts& facts) : file_(file), facts_(facts) {}

  std::vector<FilePart> cut(ast::NodeList statements) {
    for (const ast::Node* const& statement : statements) {
      if (parts_.empty() || size_ >= kNodesPerPart || lets_go_) start_part(&statement);
      FilePart& part = parts_.back();
      part.statements = {part.statements.data(), part.statements.size() + 1};
      survey(*statement);
    }
    return std::move(parts_);
  }

 private:
  void start_part(const ast::Node* const* first) {
    parts_.push_back({.statements = {first, 0}, .is_optimized = file_.is_hot});
    size_ = 0;
    lets_go_ = false;
    use(file_.hidden.last_match);
  }

  void use(const ast::Local* local) {
    if (local == nullptr || local->scope != file_.scope) return;
    const auto [last_user, is_first] = last_users_.emplace(local, parts_.size());
    if (is_first) {
      parts_.back().new_locals.push_back(local);
    } else if (std::exchange(last_user->second, parts_.size()) != parts_.size()) {
      parts_.back().earlier_locals.push_back(local);
    }
  }

  bool is_used_local(const ast::Node* node) const {
    const auto* variable = node != nullptr ? node->try_as<ast::LocalVariable>() : nullptr;
    return variable != nullptr && last_users_.contains(variable->local);
  }

  // `variable = nil` or `variable.clear`
  bool lets_go(const ast::Node& node) const {
    if (const auto* assign = node.try_as<ast::Assign>()) {
      return assign->value->try_as<ast::Nil>() != nullptr && is_used_local(assign->target);
    }
    const auto* call = node.try_as<ast::Call>();
    return call != nullptr && call->name == "clear" && is_used_local(call->receiver);
  }

  void survey(const ast::Node& node) {
    ++size_;
    lets_go_ = lets_go_ || lets_go(node);
    if (const auto* variable = node.try_as<ast::LocalVariable>()) use(variable->local);
    if (facts_.hot_loops.contains(&node)) parts_.back().is_optimized = true;
    const auto visit = [&](const ast::Node& child) { survey(child); };
    ast::for_each_child(node, visit);
    const ast::Scope* inner = ast::inner_scope(node);
    if (inner == nullptr || inner->type != ast::Scope::Type::Block) return;
    if (facts_.of(*inner).inlined) parts_.back().is_optimized = true;
    ast::for_each_child(*inner, visit);
  }

  const ScopeFacts& file_;
  const Facts& facts_;
  std::vector<FilePart> parts_;
  size_t size_ = 0;       // of the last part
  bool lets_go_ = false;  // likewise
  std::unordered_map<const ast::Local*, size_t> last_users_;
};

}  // namespace

std::vector<FilePart> cut_into_parts(const ScopeFacts& scope, const Facts& facts) {
  const auto* body = scope.scope->body->try_as<ast::Sequence>();
  if (scope.scope->type != ast::Scope::Type::File || body == nullptr) return {};
  return FileCutter(scope, facts).cut(body->statements);
}

// A part returns kUndef to say that the next one should run.
void FunctionEmitter::emit_part(const FilePart& part) {
  for (const ast::Local* local : part.new_locals) declare(*local, code_.nil());
  for (const ast::Local* local : part.earlier_locals) {
    const ir::Value home = image_.cell(local, "");
    const ir::Value word = code_.load(home);
    code_.store(code_.word(0), home);
    if (facts_.of(*local).is_shared) {
      variables_[local] = {.kind = Variable::Kind::Cell, .address = word};
      keep_alive(word);
    } else {
      declare(*local, Operand::tagged(word));
    }
  }
  for (const ast::Node* statement : part.statements) emit(*statement, Use::Effect);
  for (const auto* locals : {&part.new_locals, &part.earlier_locals}) {
    for (const ast::Local* local : *locals) {
      const Variable& variable = variables_.at(local);
      const bool is_cell = variable.kind == Variable::Kind::Cell;
      code_.store(is_cell ? variable.address : code_.tagged(read(variable)),
                  image_.cell(local, ""));
    }
  }
  code_.return_value(code_.bits(rb::kUndef));
}

void FunctionEmitter::emit_entry_to_parts(std::span<const ir::Function> parts) {
  code_.set_line(0);
  const ir::Block done = code_.new_block();
  for (const ir::Function part : parts) {
    const ir::Value result = code_.call(ir::Module::address(part), std::array{self_.word});
    Code::forbid_inlining(result);
    code_.continue_if(code_.is_undef(result), done);
    code_.call(ROUTINE(rb_clear_stack), {});
  }
  code_.jump(done);
  code_.move_to(done);
  code_.return_value(code_.bits(rb::kNil));
}

}  // namespace heddle::ruby
