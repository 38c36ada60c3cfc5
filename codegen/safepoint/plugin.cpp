// The entry point that clang and opt look for in heddle-safepoints.so.
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include "heddle/llvm/safepoints.h"

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "heddle-safepoints", HEDDLE_VERSION,
          [](llvm::PassBuilder& builder) { heddle::register_safepoint_passes(builder); }};
}
