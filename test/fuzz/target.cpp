// libFuzzer's target: any bytes are either refused with a CompileError or become valid LLVM IR.
#include "fuzz/target.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/raw_ostream.h>

#include <cstdlib>
#include <fstream>

#include "cli/fixtures/scratch_directory.h"
#include "ruby/compile.h"
#include "ruby/syntax/source.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace heddle;
  static const cli::ScratchDirectory scratch;
  const std::string path = scratch.path() + "/input.rb";
  std::ofstream(path, std::ios::binary)
      .write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));

  llvm::LLVMContext context;
  try {
    // This goal gives fast paths to the most code, and the other has no path of its own.
    const auto module = ruby::compile(path, ruby::Goal::RunFast, context);
    if (llvm::verifyModule(*module, &llvm::errs())) std::abort();
  } catch (const ruby::CompileError& refusal) {
    if (!std::string_view(refusal.what()).starts_with(path + ":")) std::abort();
  }
  return 0;
}
