// Instruments quick code, and extracts hot functions and loop continuations.
#include "backend/tiers.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include <deque>

#include "backend/backend.h"
#include "backend/move_body.h"

namespace heddle::backend {

using namespace llvm;

namespace {

// Limits, in unoptimised instructions, on the callees that are copied for the inliner.
constexpr size_t kLargestCalleeToCopy = 1000;
constexpr size_t kMostToCopy = 5000;
// A callee that has been called less often than this is not worth inlining.
constexpr uint64_t kFewestCallsToCopy = 8;

using BlockSet = SmallPtrSet<const BasicBlock*, 8>;
using BlockList = SmallSetVector<BasicBlock*, 8>;

SmallVector<AllocaInst*> frame_of(Function& function) {
  SmallVector<AllocaInst*> frame;
  for (Instruction& instruction : function.getEntryBlock()) {
    auto* alloca = dyn_cast<AllocaInst>(&instruction);
    if (alloca != nullptr && alloca->isStaticAlloca()) frame.push_back(alloca);
  }
  return frame;
}

// Whether the rest of `function` means the same when it runs in another frame.
bool can_change_frames(const Function& function) {
  if (function.isVarArg() || function.callsFunctionThatReturnsTwice()) return false;
  return none_of(instructions(function), [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr) return false;
    return call->isMustTailCall() ||
           is_contained({Intrinsic::stacksave, Intrinsic::frameaddress, Intrinsic::returnaddress},
                        call->getIntrinsicID());
  });
}

// The blocks at whose start the value is live.
BlockList live_range_of(Instruction& value) {
  BlockList blocks;
  const auto reach = [&](BasicBlock* block) {
    if (block != value.getParent()) blocks.insert(block);
  };
  for (const Use& use : value.uses()) {
    auto* user = cast<Instruction>(use.getUser());
    const auto* phi = dyn_cast<PHINode>(user);
    reach(phi ? phi->getIncomingBlock(use) : user->getParent());
  }
  for (size_t index = 0; index < blocks.size(); ++index) {
    for (BasicBlock* predecessor : predecessors(blocks[index])) reach(predecessor);
  }
  return blocks;
}

// Zeroes the slot after its last load in a block where the live range of what it holds ends, and
// wherever else control leaves that range.
void clear_after(const BlockList& live_range, AllocaInst& slot) {
  DenseMap<const BasicBlock*, Instruction*> last_loads;
  for (User* user : slot.users()) {
    auto* load = dyn_cast<LoadInst>(user);
    if (load == nullptr) continue;
    Instruction*& last = last_loads[load->getParent()];
    if (last == nullptr || last->comesBefore(load)) last = load;
  }
  const auto clear_before = [&](Instruction* point) {
    IRBuilder<>(point).CreateStore(Constant::getNullValue(slot.getAllocatedType()), &slot);
  };
  const auto is_live = [&](BasicBlock* block) { return live_range.contains(block); };
  BlockSet cleared;
  for (BasicBlock* block : live_range) {
    Instruction* last = last_loads.lookup(block);
    if (last != nullptr && none_of(successors(block), is_live)) {
      clear_before(last->getNextNode());
      continue;
    }
    for (BasicBlock* next : successors(block)) {
      if (!is_live(next) && cleared.insert(next).second)
        clear_before(&*next->getFirstInsertionPt());
    }
  }
}

// Moves every value that is live at one of `heads` to an alloca.
void spill_values_live_at(Function& function, ArrayRef<BasicBlock*> heads) {
  for (BasicBlock* head : heads) {
    // The result of an invoke can be stored only after its edge.
    for (BasicBlock* predecessor : to_vector(predecessors(head))) {
      if (isa<PHINode>(head->front()) && isa<InvokeInst>(predecessor->back())) {
        SplitEdge(predecessor, head);
      }
    }
    while (auto* phi = dyn_cast<PHINode>(&head->front())) DemotePHIToStack(phi);
  }
  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  SmallVector<Instruction*> argument_copies;
  for (Argument& argument : function.args()) {
    Instruction* copy = builder.Insert(new FreezeInst(PoisonValue::get(argument.getType())));
    argument.replaceAllUsesWith(copy);
    copy->setOperand(0, &argument);
    argument_copies.push_back(copy);
  }

  const BlockSet head_set(heads.begin(), heads.end());
  const auto is_head = [&](const BasicBlock* block) { return head_set.contains(block); };
  SmallVector<Instruction*> live;
  for (Instruction& instruction : instructions(function)) {
    const auto* alloca = dyn_cast<AllocaInst>(&instruction);
    if (alloca != nullptr && alloca->isStaticAlloca()) continue;
    if (any_of(live_range_of(instruction), is_head)) live.push_back(&instruction);
  }
  const bool clears = function.hasFnAttribute(kClearDeadAttribute);
  for (Instruction* value : live) {
    const BlockList range = clears ? live_range_of(*value) : BlockList();
    clear_after(range, *DemoteRegToStack(*value));
  }
  for (Instruction* copy : argument_copies) {
    copy->replaceAllUsesWith(copy->getOperand(0));
    copy->eraseFromParent();
  }
}

FunctionType* continuation_type(const Function& function) {
  return FunctionType::get(function.getReturnType(), PointerType::getUnqual(function.getContext()),
                           false);
}

// One walk for all of them: replacing each one's uses would rebuild large constants every time.
void replace_everywhere(Module& module, ValueToValueMapTy& replacements) {
  ValueMapper mapper(replacements, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
  for (GlobalVariable& variable : module.globals()) {
    if (variable.hasInitializer()) {
      variable.setInitializer(mapper.mapConstant(*variable.getInitializer()));
    }
  }
  for (Function& function : module) {
    for (Instruction& instruction : instructions(function)) {
      for (Use& operand : instruction.operands()) {
        if (isa<Function, ConstantExpr, ConstantAggregate>(operand)) {
          operand.set(mapper.mapConstant(*cast<Constant>(operand)));
        }
      }
    }
  }
}

// Adds the block that leaves quick code for a continuation, and returns the phi that names it.
PHINode* add_exit_to_continuation(Function& function) {
  const SmallVector<AllocaInst*> frame = frame_of(function);
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "take_over", &function));
  PHINode* continuation = builder.CreatePHI(builder.getPtrTy(), 2);
  Value* addresses = builder.CreateAlloca(builder.getPtrTy(), builder.getInt64(frame.size()));
  for (const auto [index, alloca] : enumerate(frame)) {
    builder.CreateStore(alloca, builder.CreateConstGEP1_64(builder.getPtrTy(), addresses, index));
  }
  Value* result = builder.CreateCall(continuation_type(function), continuation, addresses);
  if (result->getType()->isVoidTy()) {
    builder.CreateRetVoid();
  } else {
    builder.CreateRet(result);
  }
  return continuation;
}

// Makes a copy of a function start at `head`, with the frame whose addresses are its argument.
void start_at(Function& continuation, BasicBlock* head) {
  const SmallVector<AllocaInst*> frame = frame_of(continuation);
  auto* entry = BasicBlock::Create(continuation.getContext(), "continue", &continuation,
                                   &continuation.front());
  IRBuilder<> builder(entry);
  for (const auto [index, alloca] : enumerate(frame)) {
    Value* old_address = builder.CreateLoad(
        builder.getPtrTy(),
        builder.CreateConstGEP1_64(builder.getPtrTy(), continuation.getArg(0), index));
    Type* type = alloca->getAllocatedType();
    if (isAllocaPromotable(alloca) && !alloca->isArrayAllocation()) {
      // The variable moves. Its old place is cleared, or the collector would go on seeing it.
      alloca->moveBefore(*entry, entry->begin());
      builder.CreateStore(builder.CreateAlignedLoad(type, old_address, alloca->getAlign()), alloca);
      builder.CreateAlignedStore(Constant::getNullValue(type), old_address, alloca->getAlign());
    } else {
      for (User* user : make_early_inc_range(alloca->users())) {
        if (isa<LifetimeIntrinsic>(user)) cast<Instruction>(user)->eraseFromParent();
      }
      alloca->replaceAllUsesWith(old_address);
    }
  }
  builder.CreateBr(head);
  EliminateUnreachableBlocks(continuation);
}

// Copies functions into another module, and declares there whatever they refer to.
class Importer final : public ValueMaterializer {
 public:
  explicit Importer(Module& target) : target_(target) {}

  /// The arguments of `from` become those of `to` if the two have the same type.
  void copy_body(const Function& from, Function& to, ValueToValueMapTy& map) {
    const bool same_type = from.getFunctionType() == to.getFunctionType();
    for (const Argument& argument : from.args()) {
      map[&argument] = same_type ? static_cast<Value*>(to.getArg(argument.getArgNo()))
                                 : PoisonValue::get(argument.getType());
    }
    SmallVector<ReturnInst*> returns;
    CloneFunctionInto(&to, &from, map, CloneFunctionChangeType::DifferentModule, returns, "",
                      nullptr, nullptr, this);
    // Constant tables come along, so that loads from them fold.
    while (!constants_.empty()) {
      const auto [original, copy] = constants_.pop_back_val();
      copy->setInitializer(MapValue(original->getInitializer(), map, RF_None, nullptr, this));
      copy->setLinkage(GlobalValue::AvailableExternallyLinkage);
    }
  }

 private:
  Function& declare(const Function& original) {
    if (Function* known = target_.getFunction(original.getName())) return *known;
    Function* copy = Function::Create(original.getFunctionType(), GlobalValue::ExternalLinkage,
                                      original.getName(), target_);
    copy->setAttributes(original.getAttributes());
    copy->setCallingConv(original.getCallingConv());
    return *copy;
  }

  Value* materialize(Value* value) override {
    if (const auto* function = dyn_cast<Function>(value)) return &declare(*function);
    const auto* original = dyn_cast<GlobalVariable>(value);
    if (original == nullptr) return nullptr;
    if (GlobalVariable* known = target_.getNamedGlobal(original->getName())) return known;
    auto* copy = new GlobalVariable(target_, original->getValueType(), original->isConstant(),
                                    GlobalValue::ExternalLinkage, nullptr, original->getName());
    copy->setAlignment(original->getAlign());
    if (original->isConstant() && original->hasInitializer())
      constants_.emplace_back(original, copy);
    return copy;
  }

  Module& target_;
  SmallVector<std::pair<const GlobalVariable*, GlobalVariable*>> constants_;
};

void for_each_callee(Function& function, function_ref<void(CallBase&, Function&)> visit) {
  for (Instruction& instruction : instructions(function)) {
    auto* call = dyn_cast<CallBase>(&instruction);
    if (call != nullptr && call->getCalledFunction()) visit(*call, *call->getCalledFunction());
  }
}

}  // namespace

Tiers::Tiers(Module& source) : source_(source) {
  for (GlobalObject& object : source.global_objects()) {
    if (object.isDeclaration() || object.hasAppendingLinkage()) continue;
    definitions_.push_back(&object);
    if (!object.hasName()) object.setName("unnamed");
    object.setLinkage(GlobalValue::ExternalLinkage);
  }
  for (Function& function : source) {
    const bool is_tiered = !function.isDeclaration() && !function.hasOptNone() &&
                           !function.hasFnAttribute(Attribute::AlwaysInline);
    if (is_tiered) add_sites(function);
  }
}

void Tiers::add_sites(Function& function) {
  const auto entry = static_cast<uint32_t>(sites_.size());
  entry_sites_[&function] = entry;
  sites_.push_back({&function, nullptr, std::nullopt});

  EliminateUnreachableBlocks(function);
  const LoopInfo loops{DominatorTree(function)};
  if (loops.empty() || !can_change_frames(function)) return;
  DenseMap<const Loop*, uint32_t> site_of_loop{{nullptr, entry}};
  SmallVector<BasicBlock*> heads;
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    const uint32_t parent = site_of_loop[loop->getParentLoop()];
    site_of_loop[loop] = parent;
    if (loop->getHeader()->isEHPad()) continue;
    site_of_loop[loop] = sites_.size();
    sites_.push_back({&function, loop->getHeader(), parent});
    heads.push_back(loop->getHeader());
  }
  spill_values_live_at(function, heads);
}

bool Tiers::has_stub(const GlobalObject& definition) const {
  return entry_sites_.contains(dyn_cast<Function>(&definition));
}

std::string Tiers::hot_name(uint32_t site) const {
  return (sites_[site].function->getName() + " (hot " + Twine(site) + ")").str();
}

std::unique_ptr<Module> Tiers::make_quick_module(
    function_ref<uint64_t(StringRef)> stub_address) const {
  ValueToValueMapTy map;
  std::unique_ptr<Module> module = CloneModule(source_, map);
  module->setModuleIdentifier("quick");
  IRBuilder<> builder(module->getContext());
  const FunctionCallee tick =
      module->getOrInsertFunction(kTickFunction, builder.getPtrTy(), builder.getInt32Ty());

  ValueToValueMapTy stubs;
  Function* function = nullptr;
  PHINode* continuation = nullptr;
  for (const auto [index, site] : enumerate(sites_)) {
    if (site.loop_head == nullptr) {
      stubs[map[site.function]] = ConstantExpr::getIntToPtr(
          builder.getInt64(stub_address(site.function->getName())), builder.getPtrTy());
      auto& replaced = *cast<Function>(map[site.function]);
      function = move_body(replaced, " (quick)");
      replaced.setDSOLocal(false);
      map[site.function] = function;
      continuation = nullptr;
      builder.SetInsertPoint(function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      builder.CreateCall(tick, builder.getInt32(index));
      continue;
    }
    if (continuation == nullptr) continuation = add_exit_to_continuation(*function);
    auto* head = cast<BasicBlock>(map[site.loop_head]);
    BasicBlock* body = head->splitBasicBlock(head->begin());
    head->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(head);
    Value* ready = builder.CreateCall(tick, builder.getInt32(index));
    builder.CreateCondBr(builder.CreateIsNull(ready), body, continuation->getParent());
    continuation->addIncoming(ready, head);
  }
  replace_everywhere(*module, stubs);

  std::vector<Constant*> addresses;
  addresses.reserve(definitions_.size());
  for (const GlobalObject* definition : definitions_) {
    auto* copy = cast<GlobalObject>(map[definition]);
    copy->setLinkage(GlobalValue::InternalLinkage);
    addresses.push_back(copy);
  }
  auto* type = ArrayType::get(builder.getPtrTy(), addresses.size());
  cast<GlobalVariable>(module->getOrInsertGlobal(kAddressTable, type))
      ->setInitializer(ConstantArray::get(type, addresses));
  return module;
}

std::unique_ptr<Module> Tiers::make_hot_module(uint32_t index,
                                               function_ref<uint64_t(uint32_t)> ticks) const {
  const Site& site = sites_[index];
  auto module = std::make_unique<Module>("hot." + std::to_string(index), source_.getContext());
  module->setTargetTriple(source_.getTargetTriple());
  module->setDataLayout(source_.getDataLayout());
  module->setPICLevel(source_.getPICLevel());
  Importer importer(*module);
  ValueToValueMapTy map;

  Function* root = Function::Create(
      site.loop_head ? continuation_type(*site.function) : site.function->getFunctionType(),
      GlobalValue::ExternalLinkage, hot_name(index), *module);
  importer.copy_body(*site.function, *root, map);
  if (site.loop_head != nullptr) {
    root->setCallingConv(CallingConv::C);
    root->setAttributes(AttributeList().addFnAttributes(
        root->getContext(), AttrBuilder(root->getContext(), root->getAttributes().getFnAttrs())));
    root->removeFnAttr(Attribute::Memory);
    start_at(*root, cast<BasicBlock>(map[site.loop_head]));
  }

  // Callees are copied breadth first, so the nearest get the budget.
  size_t budget = kMostToCopy;
  const auto worth_copying = [&](const Function& callee) {
    if (callee.isDeclaration() || callee.hasFnAttribute(Attribute::NoInline)) return false;
    if (callee.hasFnAttribute(Attribute::AlwaysInline)) return true;
    if (ticks(entry_sites_.lookup(&callee)) < kFewestCallsToCopy) return false;
    const size_t size = callee.getInstructionCount();
    if (size > std::min(budget, kLargestCalleeToCopy)) return false;
    budget -= size;
    return true;
  };
  for (std::deque<Function*> callers{root}; !callers.empty(); callers.pop_front()) {
    for_each_callee(*callers.front(), [&](CallBase& call, Function& callee) {
      const Function* original = source_.getFunction(callee.getName());
      if (original == site.function && site.loop_head == nullptr) {
        call.setCalledFunction(root);
      } else if (callee.isDeclaration() && worth_copying(*original)) {
        importer.copy_body(*original, callee, map);
        callee.setLinkage(GlobalValue::AvailableExternallyLinkage);
        callee.setDSOLocal(false);
        callers.push_back(&callee);
      }
    });
  }
  return module;
}

}  // namespace heddle::backend
