// Finds where spill slots and registers die, in machine code that has no frame layout yet.
#include "backend/dead_values.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SparseBitVector.h>
#include <llvm/CodeGen/LivePhysRegs.h>
#include <llvm/CodeGen/MachineFrameInfo.h>
#include <llvm/CodeGen/MachineFunctionPass.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>

#include "backend/backend.h"

namespace heddle::backend {

using namespace llvm;

namespace {

using Slots = SparseBitVector<>;

// Null if the instruction is no call.
const MachineOperand* preserved_by(const MachineInstr& instruction) {
  if (!instruction.isCall()) return nullptr;
  const auto* mask = find_if(instruction.operands(), std::mem_fn(&MachineOperand::isRegMask));
  return mask != instruction.operands_end() ? mask : nullptr;
}

class DeadValueClearer {
 public:
  explicit DeadValueClearer(MachineFunction& function)
      : function_(function),
        frame_(function.getFrameInfo()),
        register_use_(function.getRegInfo()),
        instructions_(*function.getSubtarget().getInstrInfo()),
        registers_(*function.getSubtarget().getRegisterInfo()),
        word_class_(*function.getSubtarget().getTargetLowering()->getRegClassFor(MVT::i64)),
        blocks_(function.getNumBlockIDs()),
        slots_of_words_(frame_.getObjectIndexEnd()) {
    for (const MCPhysReg word : word_class_.getRawAllocationOrder(function)) {
      if (register_use_.isPhysRegModified(word)) written_registers_.push_back(word);
    }
  }

  void run() {
    find_slots_of_words();
    find_live_slots();
    for (MachineBasicBlock& block : function_) clear_before_calls(block);
    for (MachineBasicBlock& block : function_) clear_at_start(block);
  }

 private:
  struct BlockSlots {
    Slots live_in;
    Slots filled_out;  // those that may not be zero at its end, or when its call unwinds
  };

  BlockSlots& slots_of(const MachineBasicBlock& block) { return blocks_[block.getNumber()]; }

  bool is_word_slot(int index) const {
    return index >= 0 && frame_.isSpillSlotObjectIndex(index) && !frame_.isDeadObjectIndex(index) &&
           frame_.getObjectSize(index) == sizeof(uint64_t);
  }

  bool overwrites(const MachineInstr& instruction, int slot) const {
    int stored = -1;
    return instructions_.isStoreToStackSlot(instruction, stored) && stored == slot &&
           instruction.hasOneMemOperand() &&
           instruction.memoperands().front()->getSize() == LocationSize::precise(sizeof(uint64_t));
  }

  SmallVector<int, 2> slots_in(const MachineInstr& instruction) const {
    SmallVector<int, 2> slots;
    if (instruction.isDebugInstr()) return slots;
    for (const MachineOperand& operand : instruction.operands()) {
      if (operand.isFI() && is_word_slot(operand.getIndex())) slots.push_back(operand.getIndex());
    }
    return slots;
  }

  // The others only ever receive floating-point numbers.
  void find_slots_of_words() {
    for (const MachineBasicBlock& block : function_) {
      for (const MachineInstr& instruction : block) {
        if (!instruction.mayStore()) continue;
        int stored = -1;
        const Register source = instructions_.isStoreToStackSlot(instruction, stored);
        if (source && !word_class_.contains(source)) continue;
        for (const int slot : slots_in(instruction)) slots_of_words_.set(slot);
      }
    }
  }

  Slots live_out(const MachineBasicBlock& block) {
    Slots live;
    for (const MachineBasicBlock* next : block.successors()) live |= slots_of(*next).live_in;
    return live;
  }

  // Turns the slots that are live after the instruction into those that are live before it.
  void step_back(const MachineInstr& instruction, Slots& live) {
    for (const int slot : slots_in(instruction)) {
      overwrites(instruction, slot) ? live.reset(slot) : live.set(slot);
    }
    if (!instruction.isCall()) return;
    for (const MachineBasicBlock* next : instruction.getParent()->successors()) {
      if (next->isEHPad()) live |= slots_of(*next).live_in;
    }
  }

  void find_live_slots() {
    const auto order = to_vector(post_order(&function_));
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const MachineBasicBlock* block : order) {
        Slots live = live_out(*block);
        for (const MachineInstr& instruction : reverse(*block)) step_back(instruction, live);
        has_grown |= (slots_of(*block).live_in |= live);
      }
    }
  }

  Slots words_among(const Slots& slots) const {
    Slots words;
    for (const unsigned slot : slots) {
      if (slots_of_words_.test(slot)) words.set(slot);
    }
    return words;
  }

  // Walks backwards. A slot that is live after a call, or is used before the next, is filled then.
  void clear_before_calls(MachineBasicBlock& block) {
    Slots live = live_out(block);
    LivePhysRegs busy(registers_);
    busy.addLiveOutsNoPristines(block);
    // Of the call after the present point: what is live there, and a register that it spares.
    MachineInstr* later_call = nullptr;
    Slots live_at_later_call;
    MCPhysReg spare = 0;
    Slots filled;
    const auto end_stretch = [&] {
      filled |= live;
      filled = words_among(filled);
      if (later_call == nullptr) {
        slots_of(block).filled_out = filled;
      } else {
        clear_slots(filled - live_at_later_call, block, later_call->getIterator(), spare);
      }
      filled.clear();
    };
    for (MachineInstr* instruction : to_vector(make_pointer_range(reverse(block)))) {
      if (instruction->isDebugInstr()) continue;
      step_back(*instruction, live);
      busy.stepBackward(*instruction);
      if (const MachineOperand* preserved = preserved_by(*instruction)) {
        for (const MachineBasicBlock* next : block.successors()) {
          if (next->isEHPad()) busy.addLiveInsNoPristines(*next);
        }
        end_stretch();
        clear_registers(*instruction, *preserved, busy);
        later_call = instruction;
        live_at_later_call = live;
        spare = spare_register(busy);
      }
      for (const int slot : slots_in(*instruction)) filled.set(slot);
    }
    end_stretch();
  }

  void clear_at_start(MachineBasicBlock& block) {
    Slots filled;
    for (const MachineBasicBlock* earlier : block.predecessors()) {
      filled |= slots_of(*earlier).filled_out;
    }
    // A new frame holds whatever earlier calls left there.
    for (int slot = 0; block.isEntryBlock() && slot < frame_.getObjectIndexEnd(); ++slot) {
      if (is_word_slot(slot)) filled.set(slot);
    }
    filled.intersectWithComplement(slots_of(block).live_in);
    if (filled.empty()) return;
    LivePhysRegs busy(registers_);
    busy.addLiveInsNoPristines(block);
    clear_slots(filled, block, block.SkipPHIsLabelsAndDebug(block.begin()), spare_register(busy));
  }

  // Zero if there is none.
  MCPhysReg spare_register(const LivePhysRegs& busy) const {
    for (const MCPhysReg word : written_registers_) {
      if (busy.available(register_use_, word)) return word;
    }
    return 0;
  }

  void clear_register(MCPhysReg word, MachineBasicBlock& block, MachineBasicBlock::iterator place) {
    DebugLoc nowhere;
    instructions_.buildClearRegister(word, block, place, nowhere, /*AllowSideEffects=*/false);
  }

  void clear_registers(MachineInstr& call, const MachineOperand& preserved,
                       const LivePhysRegs& busy) {
    for (const MCPhysReg word : written_registers_) {
      if (!preserved.clobbersPhysReg(word) && busy.available(register_use_, word)) {
        clear_register(word, *call.getParent(), call.getIterator());
      }
    }
  }

  void clear_slots(const Slots& slots, MachineBasicBlock& block, MachineBasicBlock::iterator place,
                   MCPhysReg zero) {
    if (slots.empty() || zero == 0) return;
    clear_register(zero, block, place);
    for (const unsigned slot : slots) {
      instructions_.storeRegToStackSlot(block, place, zero, /*isKill=*/false,
                                        static_cast<int>(slot), &word_class_,
#if LLVM_VERSION_MAJOR < 22
                                        &registers_,
#endif
                                        Register());
    }
  }

  MachineFunction& function_;
  const MachineFrameInfo& frame_;
  const MachineRegisterInfo& register_use_;
  const TargetInstrInfo& instructions_;
  const TargetRegisterInfo& registers_;
  const TargetRegisterClass& word_class_;
  std::vector<BlockSlots> blocks_;
  BitVector slots_of_words_;
  // The others still hold what the caller left in them.
  SmallVector<MCPhysReg> written_registers_;
};

class ClearDeadValues final : public MachineFunctionPass {
 public:
  ClearDeadValues() : MachineFunctionPass(identity_) {}

  StringRef getPassName() const override { return "Clear dead values"; }

  bool runOnMachineFunction(MachineFunction& function) override {
    // What is live where setjmp returns again does not show in the flow graph.
    if (!function.getFunction().hasFnAttribute(kClearDeadAttribute) ||
        function.exposesReturnsTwice()) {
      return false;
    }
    DeadValueClearer(function).run();
    return true;
  }

 private:
  static inline char identity_ = 0;
};

}  // namespace

// At every level of optimisation that pass lies between register allocation and frame layout.
void ClearingPassManager::add(Pass* pass) {
  const bool is_anchor = pass->getPassID() == &FixupStatepointCallerSavedID;
  PassManager::add(pass);
  if (is_anchor) PassManager::add(new ClearDeadValues);
}

}  // namespace heddle::backend
