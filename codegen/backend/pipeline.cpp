// Target set-up, the optimisation pipeline and code generation.
#include "backend/pipeline.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/SmallVectorMemoryBuffer.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

#include <mutex>

#include "backend/dead_values.h"
#include "backend/errors.h"
#include "backend/spill_check.h"

namespace heddle::backend {

using namespace llvm;

namespace {

void initialize_llvm() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  // Tail merging joins calls from different lines, even some that are marked `nomerge`.
  const char* const options[] = {"heddle", "-enable-tail-merge=false"};
  cl::ParseCommandLineOptions(std::size(options), options);
}

std::unique_ptr<TargetMachine> make_machine(Destination destination, Effort effort) {
  static std::once_flag initialized;
  std::call_once(initialized, initialize_llvm);
  orc::JITTargetMachineBuilder builder{Triple(sys::getProcessTriple())};
  if (destination == Destination::kThisProcess) {
    builder = check(orc::JITTargetMachineBuilder::detectHost());
  } else if (builder.getTargetTriple().isX86()) {
    builder.setCPU("x86-64-v2");
  }
  builder.setRelocationModel(Reloc::PIC_);
  builder.setCodeModel(CodeModel::Small);
  builder.setCodeGenOptLevel(effort == Effort::kFull ? CodeGenOptLevel::Default
                                                     : CodeGenOptLevel::None);
  builder.getOptions().EmulatedTLS = false;
  builder.getOptions().MCOptions.MCRelaxAll = effort == Effort::kQuick;
  return check(builder.createTargetMachine());
}

// A pass builder with its analyses.
struct Passes {
  Passes(TargetMachine& machine, PipelineTuningOptions tuning) : builder(&machine, tuning) {
    builder.registerModuleAnalyses(module_analyses);
    builder.registerCGSCCAnalyses(call_graph_analyses);
    builder.registerFunctionAnalyses(function_analyses);
    builder.registerLoopAnalyses(loop_analyses);
    builder.crossRegisterProxies(loop_analyses, function_analyses, call_graph_analyses,
                                 module_analyses);
  }

  LoopAnalysisManager loop_analyses;
  FunctionAnalysisManager function_analyses;
  CGSCCAnalysisManager call_graph_analyses;
  ModuleAnalysisManager module_analyses;
  PassBuilder builder;
};

void never_optimize(Function& function) {
  for (const auto conflicting :
       {Attribute::AlwaysInline, Attribute::OptimizeForSize, Attribute::MinSize}) {
    function.removeFnAttr(conflicting);
  }
  function.addFnAttr(Attribute::NoInline);
  function.addFnAttr(Attribute::OptimizeNone);
}

// The optimiser's time grows much faster than these three measures. Written code stays far below.
bool is_too_large_to_optimize(Function& function) {
  constexpr unsigned kMostInstructions = 60'000;
  constexpr size_t kMostLoops = 400;
  constexpr unsigned kDeepestLoop = 32;
  const unsigned size = function.getInstructionCount();
  if (size > kMostInstructions) return true;
  if (function.size() <= 2 * kDeepestLoop) return false;
  const LoopInfo forest{DominatorTree(function)};
  const SmallVector<Loop*, 4> loops = forest.getLoopsInPreorder();
  return loops.size() > kMostLoops ||
         any_of(loops, [](const Loop* loop) { return loop->getLoopDepth() > kDeepestLoop; });
}

void apply_conventions(Function& function) {
  function.addFnAttr("frame-pointer", "all");
  function.addFnAttr("disable-tail-calls", "true");
  function.addFnAttr("probe-stack", "inline-asm");
  function.setUWTableKind(UWTableKind::Sync);
  if (function.hasFnAttribute(kColdAttribute) || is_too_large_to_optimize(function)) {
    never_optimize(function);
  }
  // Two calls that were merged would have one line in a backtrace.
  for (Instruction& instruction : instructions(function)) {
    auto* call = dyn_cast<CallBase>(&instruction);
    if (call != nullptr && !isa<IntrinsicInst>(call) && !call->doesNotThrow()) {
      call->setCannotMerge();
    }
  }
}

// Instruction selection and register allocation take time by the square of a block's length.
void split_long_blocks(Function& function) {
  constexpr unsigned kLongestBlock = 500;
  SmallVector<Instruction*> heads;
  for (BasicBlock& block : function) {
    unsigned length = 0;
    for (Instruction& instruction : reverse(block)) {
      if (isa<AllocaInst, PHINode, LandingPadInst>(instruction)) break;
      if (++length % kLongestBlock == 0) heads.push_back(&instruction);
    }
  }
  for (Instruction* head : heads) head->getParent()->splitBasicBlock(head);
}

// The fast instruction selector gives the rest of a block to the slow one when it meets something
// that it does not know. So atomics that need no fence become plain accesses, which unoptimised
// code neither splits nor reorders, and the terminators that it does not know get their own blocks.
void suit_fast_selector(Function& function, bool has_total_store_order) {
  const AtomicOrdering strongest_free =
      has_total_store_order ? AtomicOrdering::AcquireRelease : AtomicOrdering::Monotonic;
  for (BasicBlock& block : make_early_inc_range(function)) {
    for (Instruction& instruction : block) {
      if (auto* load = dyn_cast<LoadInst>(&instruction)) {
        if (isAtLeastOrStrongerThan(strongest_free, load->getOrdering())) {
          load->setAtomic(AtomicOrdering::NotAtomic);
        }
      } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
        if (isAtLeastOrStrongerThan(strongest_free, store->getOrdering())) {
          store->setAtomic(AtomicOrdering::NotAtomic);
        }
      }
    }
    Instruction* terminator = block.getTerminator();
    if (isa<InvokeInst, SwitchInst>(terminator) && terminator != &*block.getFirstInsertionPt()) {
      block.splitBasicBlock(terminator);
    }
  }
}

}  // namespace

Pipeline::Pipeline(Destination destination, Effort effort, SafepointOptions safepoints)
    : destination_(destination),
      effort_(effort),
      safepoints_(safepoints),
      machine_(make_machine(destination, effort)) {}

Pipeline::~Pipeline() = default;

void Pipeline::prepare(Module& module) const {
#if LLVM_VERSION_MAJOR >= 21
  module.setTargetTriple(machine_->getTargetTriple());
#else
  module.setTargetTriple(machine_->getTargetTriple().str());
#endif
  module.setDataLayout(machine_->createDataLayout());
  module.setPICLevel(PICLevel::BigPIC);
  if (destination_ == Destination::kExecutable) module.setPIELevel(PIELevel::Large);

  std::string problems;
  raw_string_ostream stream(problems);
  if (verifyModule(module, &stream)) throw Error("internal error: invalid LLVM IR\n" + problems);

  Passes passes(*machine_, {});
  GlobalDCEPass().run(module, passes.module_analyses);
  for (Function& function : module) {
    if (!function.isDeclaration()) apply_conventions(function);
  }
  EarlySafepointsPass(safepoints_).run(module, passes.module_analyses);
}

void Pipeline::optimize(Module& module) const {
  PipelineTuningOptions tuning;
  tuning.SLPVectorization = false;
  Passes passes(*machine_, tuning);
  if (effort_ == Effort::kFull) {
    register_safepoint_passes(passes.builder, safepoints_);
    passes.builder.buildPerModuleDefaultPipeline(OptimizationLevel::O2)
        .run(module, passes.module_analyses);
  } else {
    for (Function& function : module) {
      if (!function.isDeclaration()) never_optimize(function);
    }
    LateSafepointsPass(safepoints_).run(module, passes.module_analyses);
  }
  if (safepoints_.polls) check_stack_for_spills(module);
}

std::unique_ptr<MemoryBuffer> Pipeline::emit_object(Module& module) const {
  for (Function& function : module) {
    if (function.hasOptNone()) {
      split_long_blocks(function);
      suit_fast_selector(function, machine_->getTargetTriple().isX86());
    }
    // The JIT's code is far from the libraries: a call through the GOT saves the jump of a stub.
    if (destination_ == Destination::kThisProcess && effort_ == Effort::kFull &&
        function.isDeclaration() && !function.isIntrinsic()) {
      function.addFnAttr(Attribute::NonLazyBind);
    }
  }
  SmallVector<char, 0> bytes;
  raw_svector_ostream stream(bytes);
  ClearingPassManager passes;
  if (machine_->addPassesToEmitFile(passes, stream, nullptr, CodeGenFileType::ObjectFile)) {
    throw Error("LLVM cannot emit objects for " + machine_->getTargetTriple().str());
  }
  passes.run(module);
  return std::make_unique<SmallVectorMemoryBuffer>(std::move(bytes), module.getName(),
                                                   /*RequiresNullTerminator=*/false);
}

}  // namespace heddle::backend
