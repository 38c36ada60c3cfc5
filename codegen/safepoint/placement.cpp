// Places markers on cycles, before recursion and before large allocas.
#include "safepoint/placement.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>

#include "heddle/llvm/safepoints.h"
#include "safepoint/loops.h"
#include "safepoint/markers.h"

namespace heddle::safepoint {

using namespace llvm;

namespace {

using Edge = std::pair<const BasicBlock*, const BasicBlock*>;

// With more places than this to poll before a recursion, one poll at the entry is smaller.
constexpr size_t kMostRecursionPolls = 4;

// The edges that close cycles in a depth-first walk. Every cycle, reducible or not, has one.
SmallVector<Edge> retreating_edges(const Function& function) {
  SmallVector<Edge> edges;
  FindFunctionBackedges(function, edges);
  return edges;
}

// Numbers the strongly connected components that have a cycle, from 1.
DenseMap<const BasicBlock*, unsigned> cyclic_components(const Function& function) {
  DenseMap<const BasicBlock*, unsigned> components;
  unsigned index = 0;
  for (auto component = scc_begin(&function); !component.isAtEnd(); ++component) {
    if (!component.hasCycle()) continue;
    ++index;
    for (const BasicBlock* block : *component) components[block] = index;
  }
  return components;
}

// On each path from `start`, the first instruction that `matches`.
SmallVector<Instruction*> first_on_each_path(Instruction& start,
                                             function_ref<bool(const Instruction&)> matches) {
  SmallVector<Instruction*> found;
  SmallPtrSet<BasicBlock*, 16> seen;
  SmallVector<Instruction*> work{&start};
  while (!work.empty()) {
    Instruction* current = work.pop_back_val();
    BasicBlock* block = current->getParent();
    while (current != nullptr && !matches(*current)) current = current->getNextNode();
    if (current != nullptr) {
      found.push_back(current);
      continue;
    }
    for (BasicBlock* successor : successors(block)) {
      if (seen.insert(successor).second) work.push_back(&successor->front());
    }
  }
  return found;
}

// Whether the entry poll can wait until just before `call` and so spare the paths that do not
// recurse. It must not add a safepoint, or an unwind edge, where the program has none.
bool can_poll_before(const CallBase& call, bool has_handler, bool allocates) {
  const Function* callee = call.getCalledFunction();
  if (allocates && (callee == nullptr || callee->isDeclaration())) return false;
  return !has_handler || !call.doesNotThrow();
}

void mark_recursion(Function& function, Value* handler, const Recursion& recursion) {
  // A poll that is final already serves the calls after it. Early markers may yet be dropped.
  const auto is_final_poll = [&](const Instruction& i) { return !handler && marker_kind(i); };
  SmallVector<Instruction*> calls = first_on_each_path(
      function.front().front(),
      [&](const Instruction& i) { return is_final_poll(i) || recursion.may_recurse(i); });
  erase_if(calls, [&](const Instruction* i) { return is_final_poll(*i); });
  if (calls.empty()) return;

  const auto cyclic = cyclic_components(function);
  const bool allocates = any_of(instructions(function),
                                [](const Instruction& i) { return is_call_to(i, "hd_alloc"); });
  const bool can_wait = calls.size() <= kMostRecursionPolls && all_of(calls, [&](Instruction* i) {
                          return !cyclic.contains(i->getParent()) &&
                                 can_poll_before(cast<CallBase>(*i), handler != nullptr, allocates);
                        });
  if (!can_wait) {
    insert_marker(MarkerKind::kEntry, handler, after_allocas(function));
    return;
  }
  for (Instruction* call : calls) {
    CallInst* marker = insert_marker(MarkerKind::kEntry, handler, call);
    if (handler != nullptr) copy_unwind_edge(*marker, cast<CallBase>(*call));
  }
}

// The nearest call of heddle.unwind_scope that dominates `point`, or null.
const CallBase* scope_in_force(const Instruction& point, const DominatorTree& dominators) {
  const Instruction* current = point.getPrevNode();
  for (const DomTreeNode* node = dominators.getNode(point.getParent()); node != nullptr;) {
    for (; current != nullptr; current = current->getPrevNode()) {
      if (is_call_to(*current, kUnwindScopeFunction)) return cast<CallBase>(current);
    }
    node = node->getIDom();
    if (node == nullptr) break;
    current = node->getBlock()->getTerminator();
    // A landing pad is not inside the scope that names it.
    const auto* invoke = dyn_cast<InvokeInst>(current);
    if (invoke != nullptr && !dominators.dominates(invoke, &point)) current = invoke->getPrevNode();
  }
  return nullptr;
}

Value* declared_handler(Function& function) {
  const StringRef name = function.getFnAttribute(kInterruptHandlerAttribute).getValueAsString();
  if (name.empty()) return nullptr;
  LLVMContext& context = function.getContext();
  return function.getParent()
      ->getOrInsertFunction(name, Type::getVoidTy(context), Type::getInt32Ty(context))
      .getCallee();
}

CallInst* mark_variable_alloca(AllocaInst& alloca, Value* handler) {
  IRBuilder<> builder(&alloca);
  Value* count = builder.CreateZExtOrTrunc(alloca.getArraySize(), builder.getInt64Ty());
  const TypeSize element = alloca.getDataLayout().getTypeAllocSize(alloca.getAllocatedType());
  Value* bytes = builder.CreateMul(count, builder.CreateTypeSize(builder.getInt64Ty(), element));
  return insert_marker(MarkerKind::kStack, handler, &alloca, bytes);
}

// Replaces the allocas with pieces of one, made after `point`. Outside the entry block the code
// generator gives each alloca a probing loop of its own, in time that grows by their square.
void merge_allocas_after(Instruction& point, ArrayRef<std::pair<uint64_t, AllocaInst*>> allocas) {
  if (allocas.size() == 1) return allocas.front().second->moveAfter(&point);
  IRBuilder<> builder(point.getNextNode());
  AllocaInst* area = builder.CreateAlloca(builder.getInt8Ty(), nullptr, "frame");
  DIBuilder debug_info(*point.getModule());
  uint64_t end = 0;
  for (const auto& [size, alloca] : allocas) {
    const uint64_t offset = alignTo(end, alloca->getAlign());
    end = offset + size;
    area->setAlignment(std::max(area->getAlign(), alloca->getAlign()));
    // Each use computes its own address. One that all shared would need a slot in the fixed frame.
    SmallDenseMap<Instruction*, Value*> address_at;
    for (Use& use : make_early_inc_range(alloca->uses())) {
      auto* user = cast<Instruction>(use.getUser());
      if (user->isLifetimeStartOrEnd()) {
        user->eraseFromParent();
        continue;
      }
      if (auto* phi = dyn_cast<PHINode>(user)) user = phi->getIncomingBlock(use)->getTerminator();
      Value*& address = address_at[user];
      if (address == nullptr) {
        address = IRBuilder<>(user).CreateConstInBoundsGEP1_64(builder.getInt8Ty(), area, offset);
      }
      use.set(address);
    }
    replaceDbgDeclare(alloca, area, debug_info, DIExpression::ApplyOffset,
                      static_cast<int>(offset));
    alloca->eraseFromParent();
  }
  area->setAllocatedType(ArrayType::get(builder.getInt8Ty(), end));
}

// The prologue makes the fixed frame unchecked. So the largest allocas move out of the entry block,
// to after a check, until the rest is small.
void mark_large_frame(Function& function, Value* handler) {
  const uint64_t total = fixed_frame_size(function);
  if (total <= kLargestUncheckedFrame) return;

  SmallVector<std::pair<uint64_t, AllocaInst*>> allocas;
  for (Instruction& instruction : function.getEntryBlock()) {
    auto* alloca = dyn_cast<AllocaInst>(&instruction);
    if (alloca == nullptr || !alloca->isStaticAlloca()) continue;
    allocas.emplace_back(alloca->getAllocationSize(function.getDataLayout())->getKnownMinValue(),
                         alloca);
  }
  llvm::sort(allocas, [](const auto& a, const auto& b) { return a.first > b.first; });

  BasicBlock& entry = function.getEntryBlock();
  Value* bytes = ConstantInt::get(Type::getInt64Ty(function.getContext()), total);
  CallInst* marker = insert_marker(MarkerKind::kStack, handler, &entry.front(), bytes);
  size_t moved = 0;
  for (uint64_t remaining = total; remaining > kLargestUncheckedFrame; ++moved) {
    remaining -= allocas[moved].first;
  }
  for (const auto& [size, alloca] : drop_begin(allocas, moved)) {
    alloca->moveBefore(entry, entry.begin());
  }
  merge_allocas_after(*marker, ArrayRef(allocas).take_front(moved));
  entry.splitBasicBlock(marker, "large_frame");
}

// The entry markers that P2 rests on: the first on some path, with a recursive call still to come.
SmallPtrSet<const Instruction*, 4> needed_entry_markers(Function& function,
                                                        const Recursion& recursion) {
  const auto is_entry = [](const Instruction& i) { return marker_kind(i) == MarkerKind::kEntry; };
  const auto recurses = [&](const Instruction& i) { return recursion.may_recurse(i); };
  SmallPtrSet<const Instruction*, 4> needed;
  for (Instruction* marker : first_on_each_path(function.front().front(), is_entry)) {
    if (!first_on_each_path(*marker, recurses).empty()) needed.insert(marker);
  }
  return needed;
}

// Keeps P1: without the back edges of short loops and the blocks that poll, the graph has no cycle.
class CycleCover {
 public:
  CycleCover(Function& function, ArrayRef<CallBase*> markers, const ShortLoops& short_loops)
      : components_(cyclic_components(function)), short_loops_(short_loops) {
    for (const CallBase* marker : markers) add_poll(marker->getParent());
  }

  void add_poll(const BasicBlock* block) { ++polls_[block]; }

  /// Counts one poll fewer in `block`, unless some cycle would then have none.
  bool try_remove_poll(const BasicBlock* block) {
    --polls_[block];
    if (!has_unpolled_path(block, block)) return true;
    ++polls_[block];
    return false;
  }

  bool closes_unpolled_cycle(Edge edge) const {
    return !short_loops_.back_edges.contains(edge) && polls_.lookup(edge.first) == 0 &&
           has_unpolled_path(edge.second, edge.first);
  }

 private:
  // Whether a path of at least one edge leads from `start` to `goal`, which share a cycle.
  bool has_unpolled_path(const BasicBlock* start, const BasicBlock* goal) const {
    const unsigned component = components_.lookup(start);
    if (component == 0 || polls_.lookup(start) != 0) return false;
    SmallPtrSet<const BasicBlock*, 16> seen;
    SmallVector<const BasicBlock*> work{start};
    while (!work.empty()) {
      const BasicBlock* block = work.pop_back_val();
      for (const BasicBlock* next : successors(block)) {
        if (short_loops_.back_edges.contains({block, next})) continue;
        if (next == goal) return true;
        if (components_.lookup(next) != component || polls_.lookup(next) != 0) continue;
        if (seen.insert(next).second) work.push_back(next);
      }
    }
    return false;
  }

  DenseMap<const BasicBlock*, unsigned> components_;
  DenseMap<const BasicBlock*, unsigned> polls_;
  const ShortLoops& short_loops_;
};

void settle_cycles(Function& function, const Recursion& recursion, const ShortLoops& short_loops) {
  SmallVector<CallBase*> markers = markers_in(function);
  SmallVector<Edge> edges = retreating_edges(function);
  if (markers.empty() && edges.empty()) return;
  CycleCover cover(function, markers, short_loops);
  const LoopInfo loops{DominatorTree(function)};
  const auto deeper = [&](const BasicBlock* a, const BasicBlock* b) {
    return loops.getLoopDepth(a) > loops.getLoopDepth(b);
  };

  // Inner cycles come first, since their polls may serve the outer ones too.
  llvm::sort(edges, [&](Edge a, Edge b) { return deeper(a.second, b.second); });
  for (const Edge& edge : edges) {
    if (!cover.closes_unpolled_cycle(edge)) continue;
    auto* head = const_cast<BasicBlock*>(edge.second);
    insert_marker(MarkerKind::kCycle, nullptr, &*head->getFirstInsertionPt());
    cover.add_poll(head);
  }

  // Only markers that were there before can be spare, and the most often run go first.
  const auto needed = needed_entry_markers(function, recursion);
  llvm::sort(markers, [&](auto* a, auto* b) { return deeper(a->getParent(), b->getParent()); });
  erase_if(markers, [&](const CallBase* marker) {
    return marker_kind(*marker) == MarkerKind::kStack || needed.contains(marker) ||
           short_loops.relied_on.contains(marker) || !cover.try_remove_poll(marker->getParent());
  });
  for (CallBase* spare : markers) erase_call(*spare);
}

}  // namespace

void place_early_markers(Function& function, const Recursion& recursion) {
  Value* handler = declared_handler(function);
  SmallVector<AllocaInst*> variable_allocas;
  for (Instruction& instruction : instructions(function)) {
    auto* alloca = dyn_cast<AllocaInst>(&instruction);
    if (alloca != nullptr && !alloca->isStaticAlloca()) variable_allocas.push_back(alloca);
  }
  SmallVector<CallInst*> markers;
  for (AllocaInst* alloca : variable_allocas) {
    markers.push_back(mark_variable_alloca(*alloca, handler));
  }
  if (handler == nullptr) return;

  SetVector<BasicBlock*> heads;
  for (const Edge& edge : retreating_edges(function)) {
    heads.insert(const_cast<BasicBlock*>(edge.second));
  }
  for (BasicBlock* head : heads) {
    markers.push_back(insert_marker(MarkerKind::kCycle, handler, &*head->getFirstInsertionPt()));
  }
  if (function.hasPersonalityFn() && !markers.empty()) {
    // All scopes are found first, because adding an edge outdates the tree.
    const DominatorTree dominators(function);
    SmallVector<const CallBase*> scopes;
    for (const CallInst* marker : markers) scopes.push_back(scope_in_force(*marker, dominators));
    for (auto [marker, scope] : zip(markers, scopes)) {
      if (scope != nullptr) copy_unwind_edge(*marker, *scope);
    }
  }

  // The late check of a large frame may unwind; this marker stops callers from assuming otherwise.
  if (fixed_frame_size(function) > kLargestUncheckedFrame) {
    insert_marker(MarkerKind::kEntry, handler, after_allocas(function));
  } else {
    mark_recursion(function, handler, recursion);
  }
}

void remove_unwind_scopes(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (is_call_to(instruction, kUnwindScopeFunction)) erase_call(cast<CallBase>(instruction));
  }
}

void settle_markers(Function& function, const Recursion& recursion,
                    FunctionAnalysisManager& analyses) {
  settle_cycles(function, recursion, bound_loops(function, analyses, LoopSelection::kAll));
  const StringRef handler = function.getFnAttribute(kInterruptHandlerAttribute).getValueAsString();
  if (handler.empty()) mark_recursion(function, nullptr, recursion);
  // The frame check has a handler only if callers still expect this function to unwind.
  const bool may_unwind = !handler.empty() && !function.doesNotThrow();
  mark_large_frame(function, may_unwind ? function.getParent()->getFunction(handler) : nullptr);
}

}  // namespace heddle::safepoint
