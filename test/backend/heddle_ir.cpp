// Gives the back end a file of LLVM IR in place of a Ruby program.
//
// usage: heddle-ir run|run-eager|run-quick FILE
//        heddle-ir build FILE OUTPUT
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/raw_ostream.h>

#include "backend/backend.h"

namespace backend = heddle::backend;

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::string& command = arguments.at(0);
  auto context = std::make_unique<llvm::LLVMContext>();
  llvm::SMDiagnostic diagnostic;
  auto module = llvm::parseIRFile(arguments.at(1), diagnostic, *context);
  if (module == nullptr) {
    diagnostic.print("heddle-ir", llvm::errs());
    return 1;
  }

  backend::Program program(std::move(context), std::move(module));
  backend::Options options;
  if (command == "run-eager") options.tiering = backend::Tiering::kEager;
  if (command == "run-quick") options.tiering = backend::Tiering::kOff;
  try {
    if (command != "build") backend::run(std::move(program), {arguments.at(1)}, options);
    backend::build_executable(std::move(program), arguments.at(2), options);
  } catch (const backend::Error& error) {
    llvm::errs() << "heddle-ir: " << error.what() << "\n";
    return 1;
  }
}
