// Runs the analyses, then emits every function that the main file can reach.
#include "ruby/compile.h"

#include <llvm/IR/Module.h>

#include "ruby/analysis/passes.h"
#include "ruby/emit/function_emitter.h"

namespace heddle::ruby {

std::unique_ptr<llvm::Module> compile(const std::string& path, Goal goal,
                                      llvm::LLVMContext& context, SwitchPoints switch_points) {
  Facts facts;
  analyze(path, goal, facts);
  facts.has_switch_points = switch_points == SwitchPoints::With && facts.may_start_threads;

  ir::Module module(context, path);
  Image image(module, facts);
  const ir::Value top_level = image.entry(facts.scopes.front());
  while (const ScopeFacts* scope = image.next_scope_to_emit()) emit_scope(image, *scope);
  image.finish(top_level);
  return module.finish();
}

}  // namespace heddle::ruby
