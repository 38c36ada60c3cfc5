// The call graph behind Recursion.
#include "safepoint/recursion.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include <unordered_map>

namespace heddle::safepoint {
namespace {

struct CallNode {
  const llvm::Function* function = nullptr;
  llvm::SmallVector<CallNode*> callees;
};

}  // namespace
}  // namespace heddle::safepoint

template <>
struct llvm::GraphTraits<heddle::safepoint::CallNode*> {
  using NodeRef = heddle::safepoint::CallNode*;
  using ChildIteratorType = NodeRef*;
  static NodeRef getEntryNode(NodeRef node) { return node; }
  static ChildIteratorType child_begin(NodeRef node) { return node->callees.begin(); }
  static ChildIteratorType child_end(NodeRef node) { return node->callees.end(); }
};

namespace heddle::safepoint {

using namespace llvm;

namespace {

// Whether a declared function never calls the module's code on its caller's stack.
bool is_leaf(const Function& declaration, const TargetLibraryInfo& library) {
  const StringRef name = declaration.getName();
  if (declaration.hasFnAttribute(Attribute::NoCallback)) return true;
  if (name.starts_with("hd_")) return name != "hd_foreign_call";
  LibFunc known{};
  return library.getLibFunc(declaration, known) && known != LibFunc_qsort;
}

}  // namespace

Recursion::Recursion(Module& module, FunctionAnalysisManager& analyses) {
  const auto defined = find_if(module, [](Function& f) { return !f.isDeclaration(); });
  if (defined == module.end()) return;
  const TargetLibraryInfo& library = analyses.getResult<TargetLibraryAnalysis>(*defined);
  for (const Function& function : module) {
    if (function.isDeclaration() && is_leaf(function, library)) {
      leaf_declarations_.insert(&function);
    }
  }

  std::unordered_map<const Function*, CallNode> nodes;
  CallNode& outside = nodes[nullptr];
  CallNode root;
  root.callees.push_back(&outside);
  for (const Function& function : module) {
    if (function.isDeclaration()) continue;
    CallNode& node = nodes[&function];
    node.function = &function;
    root.callees.push_back(&node);
    if (!function.hasLocalLinkage() || function.hasAddressTaken()) outside.callees.push_back(&node);
    for (const Instruction& instruction : instructions(function)) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      if (call == nullptr) continue;
      if (const auto target = target_of(*call)) node.callees.push_back(&nodes[*target]);
    }
  }

  unsigned index = 0;
  for (auto component = scc_begin(&root); !component.isAtEnd(); ++component) {
    ++index;
    for (const CallNode* node : *component) {
      if (node != &root) component_[node->function] = index;
    }
  }
}

bool Recursion::may_recurse(const Instruction& instruction) const {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr) return false;
  const auto target = target_of(*call);
  return target && component_.lookup(*target) == component_.lookup(call->getFunction());
}

std::optional<const Function*> Recursion::target_of(const CallBase& call) const {
  const Function* callee = call.getCalledFunction();
  if (call.isInlineAsm() || leaf_declarations_.contains(callee)) return std::nullopt;
  // Intrinsics and what the pass itself adds, perhaps since the graph was built, are leaves too.
  if (callee != nullptr && (callee->isIntrinsic() || callee->getName().starts_with("heddle."))) {
    return std::nullopt;
  }
  if (callee == nullptr || callee->isDeclaration() || callee->isInterposable()) return nullptr;
  return callee;
}

}  // namespace heddle::safepoint
