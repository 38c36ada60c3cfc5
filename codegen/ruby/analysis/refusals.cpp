// Refuses the calls and constants that Heddle does not support, unless the program defines them.
#include "ruby/analysis/passes.h"
#include "ruby/analysis/tree.h"

namespace heddle::ruby {
namespace {

// The name of the unsupported feature that `call` uses, or nothing.
std::string refused_feature(const ast::Call& call, const Facts& facts) {
  const Name name = call.name;
  if (facts.defined_names.contains(call.name)) return "";
  const bool on_kernel = !call.receiver || facts.names_builtin(*call.receiver, "Kernel");
  if (on_kernel && name == "eval") return "eval of a string";
  if (on_kernel && is_one_of(name, {"using", "refine"}))
    return "a refinement (" + std::string(name) + ")";
  if (on_kernel && is_one_of(name, {"binding", "callcc", "local_variables", "set_trace_func",
                                    "Rational", "Complex", "autoload", "load"})) {
    return std::string(name);
  }
  if (is_one_of(name, {"instance_eval", "class_eval", "module_eval"}) &&
      !call.arguments.values.empty() && !has_block(call.arguments)) {
    return std::string(name) + " of a string";
  }
  if (name == "each_object" && !on_kernel && facts.names_builtin(*call.receiver, "ObjectSpace")) {
    return "ObjectSpace.each_object";
  }
  return "";
}

std::string refused_feature(const ast::Node& node, const Facts& facts) {
  if (const auto* call = node.try_as<ast::Call>()) return refused_feature(*call, facts);
  for (const Name constant : {"TracePoint", "Ractor", "Rational", "Complex"}) {
    if (facts.names_builtin(node, constant)) return std::string(constant);
  }
  return "";
}

}  // namespace

void refuse_unsupported_calls(const Facts& facts) {
  for (const ScopeFacts& scope : facts.scopes) {
    for_each_node(*scope.scope, [&](const ast::Node& node) {
      const std::string feature = refused_feature(node, facts);
      if (feature.empty()) return;
      throw CompileError(scope.file->program->source, node.position, feature + " is not supported");
    });
  }
}

}  // namespace heddle::ruby
