// The weft command: LLVM's own pipeline with the safepoint pass in it, then ORC or an object file.
//
// usage: weft run FILE
//        weft compile FILE OBJECT
#include <heddle/llvm/orc.h>
#include <heddle/llvm/safepoints.h>
#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler.h"

namespace {

const llvm::ExitOnError exit_on_error("weft: ");

void optimize(llvm::Module& module, llvm::TargetMachine& machine,
              const heddle::SafepointOptions& options) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);

  heddle::register_safepoint_passes(builder, options);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
}

std::unique_ptr<llvm::MemoryBuffer> compile_file(const std::string& path,
                                                 const heddle::SafepointOptions& options) {
  const auto source = llvm::MemoryBuffer::getFile(path);
  if (!source) exit_on_error(llvm::createFileError(path, source.getError()));
  weft::Lexer lexer(path, (*source)->getBuffer().str());

  auto host = exit_on_error(llvm::orc::JITTargetMachineBuilder::detectHost());
  host.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  const auto machine = exit_on_error(host.createTargetMachine());
  llvm::LLVMContext context;
  llvm::Module module(path, context);
  module.setDataLayout(machine->createDataLayout());
  weft::compile(lexer, module);
  optimize(module, *machine, options);
  return exit_on_error(llvm::orc::SimpleCompiler(*machine)(module));
}

int run(const std::string& path) {
  const auto jit = exit_on_error(llvm::orc::LLJITBuilder().create());
  exit_on_error(heddle::define_runtime_symbols(jit->getMainJITDylib()));
  exit_on_error(jit->addObjectFile(compile_file(path, heddle::jit_safepoint_options())));
  return exit_on_error(jit->lookup("main")).toPtr<int()>()();
}

int write_object(const std::string& path, const std::string& output) {
  const auto object = compile_file(path, {});
  exit_on_error(llvm::writeToOutput(output, [&](llvm::raw_ostream& stream) {
    stream << object->getBuffer();
    return llvm::Error::success();
  }));
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();  // Polls are inline assembly.
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  try {
    if (arguments.size() == 2 && arguments[0] == "run") return run(arguments[1]);
    if (arguments.size() == 3 && arguments[0] == "compile") {
      return write_object(arguments[1], arguments[2]);
    }
  } catch (const std::runtime_error& error) {
    llvm::errs() << error.what() << "\n";
    return 1;
  }
  llvm::errs() << "usage: weft run FILE | weft compile FILE OBJECT\n";
  return 2;
}
