/// Runs code from an ORC session on the runtime that is linked into this process.
#ifndef HEDDLE_LLVM_ORC_H
#define HEDDLE_LLVM_ORC_H

#include <llvm/Support/Error.h>

#include "heddle/abi.h"
#include "heddle/llvm/safepoints.h"

namespace llvm::orc {
class JITDylib;
}  // namespace llvm::orc

namespace heddle {

/// Options that bake this process's thread-local offset into the code, which then runs only here.
inline SafepointOptions jit_safepoint_options() {
  SafepointOptions options;
  options.tls_offset =
      reinterpret_cast<intptr_t>(&HD_TLS) - reinterpret_cast<intptr_t>(__builtin_thread_pointer());
  return options;
}

/// Defines every function of the runtime in `library`. The process need not export them.
///
/// Failure: `library` already defines one of them.
llvm::Error define_runtime_symbols(llvm::orc::JITDylib& library);

}  // namespace heddle

#endif
