// Builder in terms of LLVM.
#include "ruby/ir/builder.h"

#include <llvm/IR/IRBuilder.h>

#include <stdexcept>
#include <utility>

#include "backend/backend.h"
#include "ruby/ir/module_state.h"

namespace heddle::ruby::ir {

struct Builder::State {
  State(Module::State& types, Function function)
      : types(types), function(function), code(function->getContext()) {}

  Value as_word(Value value) {
    return value->getType()->isPointerTy() ? code.CreatePtrToInt(value, types.word) : value;
  }

  Value as_pointer(Value value, int64_t offset = 0) {
    if (!value->getType()->isPointerTy()) value = code.CreateIntToPtr(value, types.pointer);
    return offset == 0 ? value : code.CreateConstGEP1_64(code.getInt8Ty(), value, offset);
  }

  llvm::BasicBlock* new_block() const {
    return llvm::BasicBlock::Create(function->getContext(), "", function);
  }

  // Blocks are laid out in the order in which their code begins. The first is the entry, even
  // while it is empty.
  void move_to(llvm::BasicBlock* block) {
    if (block->empty() && !block->isEntryBlock() && block != &function->back()) {
      block->moveAfter(&function->back());
    }
    code.SetInsertPoint(block);
  }

  // A block is live once a live block has a way to it.
  bool is_live() const { return live.contains(code.GetInsertBlock()); }
  void reach(llvm::BasicBlock* block) {
    if (is_live()) live.insert(block);
  }

  llvm::CallBase* call(llvm::FunctionCallee callee, llvm::ArrayRef<Value> arguments,
                       bool may_unwind) {
    if (!may_unwind || pad == nullptr) return code.CreateCall(callee, arguments);
    llvm::BasicBlock* next = new_block();
    reach(next);
    reach(pad);
    llvm::CallBase* invoke = code.CreateInvoke(callee, next, pad, arguments);
    move_to(next);
    return invoke;
  }

  template <class LoadOrStore>
  void describe_access(LoadOrStore* instruction, Access access) const {
    instruction->setVolatile(access == Access::Ordered);
    if (access >= Access::Shared) instruction->setAtomic(llvm::AtomicOrdering::Unordered);
    name_memory(instruction, access);
  }

  void name_memory(llvm::Instruction* instruction, Access access) const {
    if (access <= Access::Shared) return;
    instruction->setMetadata(llvm::LLVMContext::MD_tbaa, types.memory_tag(access));
  }

  llvm::LoadInst* load(llvm::Type* type, Value address, int64_t offset, Access access) {
    const llvm::Align alignment(type->getPrimitiveSizeInBits() / 8);
    llvm::LoadInst* load = code.CreateAlignedLoad(type, as_pointer(address, offset), alignment);
    describe_access(load, access);
    if (access == Access::Fixed) {
      load->setMetadata(llvm::LLVMContext::MD_invariant_load,
                        llvm::MDNode::get(code.getContext(), {}));
    }
    return load;
  }

  llvm::AllocaInst* new_slot(llvm::Type* type) const {
    llvm::BasicBlock& entry = function->getEntryBlock();
    llvm::AllocaInst* slot = llvm::IRBuilder<>(&entry, entry.begin()).CreateAlloca(type);
    slot->setAlignment(llvm::Align(sizeof(uint64_t)));
    return slot;
  }

  Module::State& types;
  Function function;
  llvm::IRBuilder<> code;
  llvm::DenseSet<llvm::BasicBlock*> live;
  llvm::BasicBlock* pad = nullptr;
  bool has_pads = false;
  llvm::AllocaInst* scratch = nullptr;
  size_t scratch_words = 0;
  bool is_scratch_filled = false;
};

Builder::Builder(Module& module, Function function, const FrameLabel& label)
    : module_(module), state_(std::make_unique<State>(*module.state_, function)) {
  Block entry = new_block();
  state_->live.insert(entry);
  state_->code.SetInsertPoint(entry);
  enter_inlined(label);
  function->setSubprogram(llvm::cast<llvm::DISubprogram>(location()->getScope()));
}

Builder::~Builder() {
  std::vector<Block> dead;
  for (llvm::BasicBlock& block : *state_->function) {
    if (!state_->live.contains(&block)) dead.push_back(&block);
  }
  for (Block block : dead) block->dropAllReferences();
  for (Block block : dead) block->eraseFromParent();
}

Function Builder::function() const { return state_->function; }

Value Builder::parameter(size_t index) const { return state_->function->getArg(index); }

std::optional<int64_t> Builder::constant(Value value) {
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value);
  if (number == nullptr) return std::nullopt;
  return static_cast<int64_t>(number->getZExtValue());
}

Location Builder::location() const { return state_->code.getCurrentDebugLocation().get(); }

void Builder::set_location(Location location) { state_->code.SetCurrentDebugLocation(location); }

void Builder::set_line(uint32_t line) {
  const Location here = location();
  if (here->getLine() == line) return;
  set_location(
      llvm::DILocation::get(here->getContext(), line, 0, here->getScope(), here->getInlinedAt()));
}

void Builder::enter_inlined(const FrameLabel& label) {
  set_location(llvm::DILocation::get(state_->code.getContext(), label.line, 0,
                                     state_->types.describe(label), location()));
}

Block Builder::new_block() { return state_->new_block(); }

Block Builder::current_block() const { return state_->code.GetInsertBlock(); }

void Builder::move_to(Block block) { state_->move_to(block); }

bool Builder::is_reachable() const { return state_->is_live(); }

void Builder::jump(Block target) {
  state_->reach(target);
  state_->code.CreateBr(target);
  move_to(new_block());
}

void Builder::branch(Value condition, Block if_true, Block if_false, Odds odds) {
  if (const auto known = constant(condition)) return jump(*known != 0 ? if_true : if_false);
  constexpr uint32_t kOften = 1000;
  state_->reach(if_true);
  state_->reach(if_false);
  llvm::MDNode* weights = nullptr;
  if (odds != Odds::Unknown) {
    const bool likely = odds == Odds::Likely;
    weights = llvm::MDBuilder(state_->code.getContext())
                  .createBranchWeights(likely ? kOften : 1, likely ? 1 : kOften);
  }
  state_->code.CreateCondBr(condition, if_true, if_false, weights);
  move_to(new_block());
}

void Builder::return_value(Value value) {
  state_->code.CreateRet(state_->as_word(value));
  move_to(new_block());
}

void Builder::mark_unreachable() {
  state_->code.CreateUnreachable();
  move_to(new_block());
}

Value Builder::phi(std::span<const Incoming> incoming) {
  llvm::PHINode* phi = state_->code.CreatePHI(incoming.front().value->getType(), incoming.size());
  for (const Incoming& edge : incoming) phi->addIncoming(edge.value, edge.block);
  return phi;
}

Value Builder::call(const Routine& routine, std::initializer_list<Value> arguments) {
  if (arguments.size() != routine.parameter_count) {
    throw std::logic_error(std::string("wrong number of arguments for ") + routine.name);
  }
  llvm::SmallVector<Value> values;
  llvm::SmallVector<llvm::Type*> types;
  for (const Value argument : arguments) {
    values.push_back(state_->as_word(argument));
    types.push_back(values.back()->getType());
  }
  llvm::FunctionCallee callee = state_->types.module->getOrInsertFunction(
      routine.name, llvm::FunctionType::get(state_->types.type_of(routine.result), types, false));
  if (!routine.may_unwind) {
    auto* declaration = llvm::cast<llvm::Function>(callee.getCallee());
    declaration->setDoesNotThrow();
    declaration->addFnAttr(llvm::Attribute::NoCallback);
  }
  return state_->call(callee, values, routine.may_unwind);
}

Value Builder::call(Value function, std::span<const Value> arguments) {
  llvm::SmallVector<Value> values;
  for (const Value argument : arguments) values.push_back(state_->as_word(argument));
  const llvm::SmallVector<llvm::Type*> types(values.size(), state_->types.word);
  return state_->call(
      {llvm::FunctionType::get(state_->types.word, types, false), state_->as_pointer(function)},
      values, true);
}

void Builder::mark_cold(Value call) {
  llvm::cast<llvm::CallBase>(call)->addFnAttr(llvm::Attribute::Cold);
}

void Builder::forbid_inlining(Value call) { llvm::cast<llvm::CallBase>(call)->setIsNoInline(); }

Block Builder::landing_pad() const { return state_->pad; }

void Builder::set_landing_pad(Block pad) {
  if (pad != nullptr && !state_->has_pads) {
    state_->has_pads = true;
    llvm::FunctionCallee personality = state_->types.module->getOrInsertFunction(
        "__gxx_personality_v0", llvm::FunctionType::get(state_->code.getInt32Ty(), true));
    state_->function->setPersonalityFn(llvm::cast<llvm::Constant>(personality.getCallee()));
  }
  state_->pad = pad;
  restate_landing_pad();
}

void Builder::restate_landing_pad() {
  if (!state_->has_pads) return;
  state_->call(
      state_->types.module->getOrInsertFunction("heddle.unwind_scope", state_->code.getVoidTy()),
      {}, true);
}

Value Builder::begin_landing_pad(Block pad) {
  move_to(pad);
  state_->is_scratch_filled = state_->scratch != nullptr;
  llvm::IRBuilder<>& code = state_->code;
  llvm::LandingPadInst* landing =
      code.CreateLandingPad(llvm::StructType::get(state_->types.pointer, code.getInt32Ty()), 1);
  landing->addClause(llvm::ConstantPointerNull::get(state_->types.pointer));
  return code.CreateExtractValue(landing, 0);
}

Value Builder::new_slot(Type type) { return state_->new_slot(state_->types.type_of(type)); }

Value Builder::new_slots(size_t words) {
  return state_->new_slot(llvm::ArrayType::get(state_->types.word, words));
}

Value Builder::scratch(size_t words) {
  if (state_->scratch == nullptr) state_->scratch = state_->new_slot(state_->types.word);
  state_->is_scratch_filled = true;
  state_->scratch_words = std::max(state_->scratch_words, words);
  state_->scratch->setAllocatedType(
      llvm::ArrayType::get(state_->types.word, state_->scratch_words));
  return state_->scratch;
}

void Builder::clear_scratch() {
  if (!std::exchange(state_->is_scratch_filled, false)) return;
  state_->code.CreateMemSet(state_->scratch, state_->code.getInt8(0),
                            state_->scratch_words * sizeof(uint64_t),
                            llvm::Align(sizeof(uint64_t)));
}

void Builder::clear_dead_values() { state_->function->addFnAttr(backend::kClearDeadAttribute); }

Value Builder::element(Value address, Value index, size_t stride) {
  return state_->code.CreateGEP(llvm::ArrayType::get(state_->code.getInt8Ty(), stride),
                                state_->as_pointer(address), index);
}

Value Builder::load(Value address, int64_t offset, Access access) {
  return state_->load(state_->types.word, address, offset, access);
}

Value Builder::load_real(Value address) {
  return state_->load(state_->types.real, address, 0, Access::Plain);
}

Value Builder::load_byte(Value address, int64_t offset, Access access) {
  return state_->code.CreateZExt(state_->load(state_->code.getInt8Ty(), address, offset, access),
                                 state_->types.word);
}

Value Builder::load_half(Value address, int64_t offset) {
  return state_->code.CreateZExt(
      state_->load(state_->code.getInt32Ty(), address, offset, Access::Plain), state_->types.word);
}

void Builder::store(Value value, Value address, int64_t offset, Access access) {
  llvm::StoreInst* store = state_->code.CreateAlignedStore(
      state_->as_word(value), state_->as_pointer(address, offset), llvm::Align(sizeof(uint64_t)));
  state_->describe_access(store, access);
}

void Builder::store_byte(Value value, Value address, int64_t offset) {
  state_->code.CreateStore(state_->code.CreateTrunc(value, state_->code.getInt8Ty()),
                           state_->as_pointer(address, offset));
}

Value Builder::allocate(Value type, size_t size) {
  Module::State& types = state_->types;
  const llvm::FunctionCallee allocator =
      types.module->getOrInsertFunction("hd_alloc", types.pointer, types.pointer, types.word);
  return state_->call(allocator, {state_->as_pointer(type), word(size)}, true);
}

void Builder::store_with_barrier(Value value, Value object, Value address, int64_t offset,
                                 Access access) {
  Module::State& types = state_->types;
  const llvm::FunctionCallee barrier = types.module->getOrInsertFunction(
      "hd_store", state_->code.getVoidTy(), types.pointer, types.pointer, types.pointer);
  llvm::CallInst* store = state_->code.CreateCall(
      barrier,
      {state_->as_pointer(object), state_->as_pointer(address, offset), state_->as_pointer(value)});
  state_->name_memory(store, access);
}

Value Builder::compute(Arithmetic operation, Value left, Value right) {
  using llvm::Instruction;
  static constexpr Instruction::BinaryOps kOnWords[] = {
      Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::SDiv, Instruction::SRem};
  static constexpr Instruction::BinaryOps kOnReals[] = {Instruction::FAdd, Instruction::FSub,
                                                        Instruction::FMul, Instruction::FDiv,
                                                        Instruction::FRem};
  const auto* opcodes = left->getType()->isDoubleTy() ? kOnReals : kOnWords;
  return state_->code.CreateBinOp(opcodes[static_cast<int>(operation)], state_->as_word(left),
                                  right);
}

Checked Builder::compute_checked(Arithmetic operation, Value left, Value right) {
  static constexpr llvm::Intrinsic::ID kIntrinsics[] = {llvm::Intrinsic::sadd_with_overflow,
                                                        llvm::Intrinsic::ssub_with_overflow,
                                                        llvm::Intrinsic::smul_with_overflow};
  const Value pair =
      state_->code.CreateBinaryIntrinsic(kIntrinsics[static_cast<int>(operation)], left, right);
  return {state_->code.CreateExtractValue(pair, 0), state_->code.CreateExtractValue(pair, 1)};
}

Value Builder::apply(RealFunction function, Value real) {
  if (function == RealFunction::Negate) return state_->code.CreateFNeg(real);
  static constexpr llvm::Intrinsic::ID kIntrinsics[] = {
      llvm::Intrinsic::not_intrinsic, llvm::Intrinsic::fabs, llvm::Intrinsic::sqrt,
      llvm::Intrinsic::floor,         llvm::Intrinsic::ceil, llvm::Intrinsic::round};
  return state_->code.CreateUnaryIntrinsic(kIntrinsics[static_cast<int>(function)], real);
}

Value Builder::compare(Relation relation, Value left, Value right) {
  using llvm::CmpInst;
  static constexpr CmpInst::Predicate kOnWords[] = {
      CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_SLT, CmpInst::ICMP_SLE,
      CmpInst::ICMP_SGT, CmpInst::ICMP_SGE, CmpInst::ICMP_ULT};
  static constexpr CmpInst::Predicate kOnReals[] = {CmpInst::FCMP_OEQ, CmpInst::FCMP_UNE,
                                                    CmpInst::FCMP_OLT, CmpInst::FCMP_OLE,
                                                    CmpInst::FCMP_OGT, CmpInst::FCMP_OGE};
  const auto* predicates = left->getType()->isDoubleTy() ? kOnReals : kOnWords;
  return state_->code.CreateCmp(predicates[static_cast<int>(relation)], state_->as_word(left),
                                state_->as_word(right));
}

Value Builder::select(Value condition, Value if_true, Value if_false) {
  if (const auto known = constant(condition)) return *known != 0 ? if_true : if_false;
  return state_->code.CreateSelect(condition, if_true, if_false);
}

Value Builder::bit_and(Value left, Value right) {
  return state_->code.CreateAnd(state_->as_word(left), right);
}

Value Builder::bit_or(Value left, Value right) { return state_->code.CreateOr(left, right); }

Value Builder::bit_xor(Value left, Value right) { return state_->code.CreateXor(left, right); }

Value Builder::bit_not(Value value) { return state_->code.CreateNot(value); }

Value Builder::shift_left(Value value, Value count) { return state_->code.CreateShl(value, count); }

Value Builder::shift_left_exactly(Value value, int count) {
  return state_->code.CreateShl(value, count, "", false, true);
}

Value Builder::shift_right(Value value, Value count) {
  return state_->code.CreateAShr(value, count);
}

Value Builder::shift_right_unsigned(Value value, int count) {
  return state_->code.CreateLShr(value, count);
}

// The optimiser turns this into one instruction; unlike the intrinsic, it folds at once.
Value Builder::rotate_left(Value value, int count) {
  return bit_or(shift_left(value, word(count)), shift_right_unsigned(value, 64 - count));
}

Value Builder::address_to_word(Value address) { return state_->as_word(address); }

Value Builder::word_to_real(Value word) {
  return state_->code.CreateSIToFP(word, state_->types.real);
}

Value Builder::real_to_word(Value real) {
  return state_->code.CreateFPToSI(real, state_->types.word);
}

Value Builder::real_from_bits(Value word) {
  return state_->code.CreateBitCast(word, state_->types.real);
}

Value Builder::bits_of_real(Value real) {
  return state_->code.CreateBitCast(real, state_->types.word);
}

}  // namespace heddle::ruby::ir
