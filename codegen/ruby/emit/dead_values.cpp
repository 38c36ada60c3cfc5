// Keeps stale words from holding on to what the program has let go of.
//
// Stacks are scanned conservatively, and a dropped value leaves copies in four places. The back end
// clears the first, registers and spill slots. The rest are cleared here: the scratch area, the
// variables of inlined blocks, and the dead stack, which shows through the gaps in later frames.
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {
namespace {

// Hot code cannot afford to clear the stack for every assignment.
bool may_let_go(const ast::Node& node, bool is_hot) {
  if (const auto* assign = node.try_as<ast::Assign>()) {
    return !is_hot || (assign->value->is<ast::Nil>() && assign->target->is<ast::LocalVariable>());
  }
  const auto* call = node.try_as<ast::Call>();
  return call != nullptr && call->name == "clear";
}

}  // namespace

// It slows optimised code, which keeps few stale words anyway.
bool FunctionEmitter::clears_dead_values() const {
  return facts_.notices_stale_words &&
         (!is_optimized_ || facts_.expects_shortage || function_scope_.wants_memory_back);
}

void FunctionEmitter::clear_after(const ast::Node& node) {
  if (!clears_dead_values()) return;
  code_.clear_scratch();
  if (may_let_go(node, context_.is_hot)) code_.call(ROUTINE(rb_clear_near_stack), {});
}

void FunctionEmitter::clear_after_unwinding() {
  if (!clears_dead_values()) return;
  code_.clear_scratch();
  code_.call(ROUTINE(rb_clear_near_stack), {});
}

void FunctionEmitter::clear_slots(size_t kept) {
  if (!clears_dead_values()) return;
  for (const Variable& slot : std::span(slots_).subspan(kept)) write(slot, code_.nil());
}

}  // namespace heddle::ruby
