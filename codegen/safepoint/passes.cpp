// The three phases, and their places in LLVM's pipelines.
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "heddle/llvm/safepoints.h"
#include "safepoint/keep_alive.h"
#include "safepoint/loops.h"
#include "safepoint/lowering.h"
#include "safepoint/markers.h"
#include "safepoint/migration.h"
#include "safepoint/placement.h"

namespace heddle {

using namespace llvm;
using namespace safepoint;

namespace {

SmallVector<Function*> functions_in_phase(Module& module, StringRef phase) {
  SmallVector<Function*> functions;
  for (Function& function : module) {
    if (!function.isDeclaration() &&
        function.getFnAttribute(kPhaseAttribute).getValueAsString() == phase) {
      functions.push_back(&function);
    }
  }
  return functions;
}

bool wants_polls(const Function& function) {
  return !function.hasFnAttribute(kNoSafepointsAttribute) &&
         !function.hasFnAttribute(Attribute::Naked);
}

// Turns C's HD_NO_SAFEPOINTS, an annotation, into the attribute.
void adopt_annotations(Module& module) {
  const GlobalVariable* annotations = module.getNamedGlobal("llvm.global.annotations");
  if (annotations == nullptr || !annotations->hasInitializer()) return;
  for (const Value* entry : annotations->getInitializer()->operand_values()) {
    const auto* fields = cast<Constant>(entry);
    auto* function = dyn_cast<Function>(fields->getOperand(0)->stripPointerCasts());
    StringRef text;
    if (function != nullptr && getConstantStringInfo(fields->getOperand(1), text) &&
        text == kNoSafepointsAttribute) {
      function->addFnAttr(kNoSafepointsAttribute);
    }
  }
}

// Polls follow the function that the code ends up in. So the inliner must neither carry this
// function's code into one that polls, nor bring here the loops of one that should.
void isolate_from_inlining(Function& function) {
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
  FindFunctionBackedges(function, back_edges);
  if (!back_edges.empty()) function.removeFnAttr(Attribute::AlwaysInline);
  if (!function.hasFnAttribute(Attribute::AlwaysInline)) function.addFnAttr(Attribute::NoInline);
  for (Instruction& instruction : instructions(function)) {
    auto* call = dyn_cast<CallBase>(&instruction);
    if (call != nullptr && may_be_safepoint(*call) && !call->hasFnAttr(Attribute::AlwaysInline)) {
      call->setIsNoInline();
    }
  }
}

FunctionAnalysisManager& function_analyses(Module& module, ModuleAnalysisManager& analyses) {
  return analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
}

void erase_unused_placeholders(Module& module) {
  for (Function& function : make_early_inc_range(module)) {
    if (function.isDeclaration() && function.use_empty() &&
        function.getName().starts_with("heddle.")) {
      function.eraseFromParent();
    }
  }
}

}  // namespace

PreservedAnalyses EarlySafepointsPass::run(Module& module, ModuleAnalysisManager& analyses) {
  if (functions_in_phase(module, "").empty()) return PreservedAnalyses::all();
  adopt_annotations(module);
  describe_runtime_calls(module);
  hide_thread_addresses(module);
  protect_static_guards(module);

  const Recursion recursion(module, function_analyses(module, analyses));
  for (Function* function : functions_in_phase(module, "")) {
    if (!wants_polls(*function)) {
      isolate_from_inlining(*function);
    } else if (options_.polls) {
      place_early_markers(*function, recursion);
    }
    remove_unwind_scopes(*function);
    function->addFnAttr(kPhaseAttribute, kMarked);
  }
  erase_unused_placeholders(module);
  return PreservedAnalyses::none();
}

PreservedAnalyses LoopSafepointsPass::run(Function& function, FunctionAnalysisManager& analyses) {
  if (markers_in(function).empty()) return PreservedAnalyses::all();
  const bool vacated = !bound_loops(function, analyses, LoopSelection::kMarked).back_edges.empty();
  if (vacated) {
    // The markers kept invariant loads in these loops, and the vectoriser needs them out.
    analyses.invalidate(function, PreservedAnalyses::none());
    createFunctionToLoopPassAdaptor(LICMPass(LICMOptions()), /*UseMemorySSA=*/true)
        .run(function, analyses);
  }
  return PreservedAnalyses::none();
}

PreservedAnalyses LateSafepointsPass::run(Module& module, ModuleAnalysisManager& analyses) {
  if (!ThreadBlock::supports(module)) {
    module.getContext().emitError("heddle-safepoints supports only x86-64 and AArch64, with ELF");
    return PreservedAnalyses::all();
  }
  EarlySafepointsPass(options_).run(module, analyses);
  const SmallVector<Function*> functions = functions_in_phase(module, kMarked);
  if (functions.empty()) return PreservedAnalyses::all();

  FunctionAnalysisManager& per_function = function_analyses(module, analyses);
  const Recursion recursion(module, per_function);
  const ThreadBlock thread_block(module, options_.tls_offset);
  for (Function* function : functions) {
    EliminateUnreachableBlocks(*function);
    if (options_.polls && wants_polls(*function))
      settle_markers(*function, recursion, per_function);
    refresh_thread_addresses(*function);
    inline_runtime_calls(*function, thread_block);
    lower_markers(*function, thread_block);
    keep_bases_alive(*function);
    function->addFnAttr(kPhaseAttribute, kLowered);
  }
  erase_unused_placeholders(module);
  return PreservedAnalyses::none();
}

void register_safepoint_passes(PassBuilder& builder, SafepointOptions options) {
  // The callbacks take further parameters that differ between LLVM's versions.
  builder.registerPipelineStartEPCallback([options](ModulePassManager& passes, auto...) {
    passes.addPass(EarlySafepointsPass(options));
  });
  builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager& passes, auto...) { passes.addPass(LoopSafepointsPass()); });
  builder.registerOptimizerLastEPCallback([options](ModulePassManager& passes, auto...) {
    passes.addPass(LateSafepointsPass(options));
  });

  builder.registerPipelineParsingCallback(
      [options](StringRef name, ModulePassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name == "heddle-safepoints-early") {
          passes.addPass(EarlySafepointsPass(options));
        } else if (name == "heddle-safepoints-loops") {
          passes.addPass(createModuleToFunctionPassAdaptor(LoopSafepointsPass()));
        } else if (name == "heddle-safepoints-late" || name == "heddle-safepoints") {
          passes.addPass(LateSafepointsPass(options));
        } else {
          return false;
        }
        return true;
      });
}

}  // namespace heddle
