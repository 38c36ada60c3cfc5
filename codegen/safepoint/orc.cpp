// The only part of the library that refers to the runtime's symbols; the plug-in leaves it out.
#include "heddle/llvm/orc.h"

#include <llvm/ExecutionEngine/Orc/Core.h>
#if __has_include(<llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>)
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#endif

#include "heddle/control.h"
#include "heddle/heddle.h"
#include "heddle/seed.h"
#include "heddle/spark.h"
#include "heddle/transaction.h"

namespace heddle {

llvm::Error define_runtime_symbols(llvm::orc::JITDylib& library) {
  llvm::orc::SymbolMap symbols;
  const auto define = [&](const char* name, auto* function) {
    symbols[library.getExecutionSession().intern(name)] = {
        llvm::orc::ExecutorAddr::fromPtr(function),
        llvm::JITSymbolFlags::Exported | llvm::JITSymbolFlags::Callable};
  };
#define HEDDLE_RUNTIME_FUNCTION(name) define(#name, &(name));
#include "runtime_functions.inc"
#undef HEDDLE_RUNTIME_FUNCTION
  return library.define(llvm::orc::absoluteSymbols(std::move(symbols)));
}

}  // namespace heddle
