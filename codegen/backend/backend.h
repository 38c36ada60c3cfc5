// Turns a front end's LLVM module into running code, an executable or text.
//
// What a front end provides:
//   - Unoptimised IR with locals in allocas, following docs/safepoints.md. The back end sets the
//     target and data layout, keeps frame pointers and unwind tables, and makes no tail calls.
//   - `i32 @main(i32 argc, ptr argv)`, which starts the runtime. Everything else is internal.
//   - Plain declarations (not dso_local) of the extern "C" functions and data that it uses from the
//     core library, the runtime and the C and C++ libraries.
//   - For backtraces, a DILocation on each call; for debuggers, on the other instructions too. The
//     name and file of its DISubprogram become the frame's label and file; inlinedAt chains become
//     frames; a frame on line 0 is left out.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace llvm {
class LLVMContext;
class Module;
}  // namespace llvm

namespace heddle::backend {

/// The function attribute for code that runs about once and has no loop, such as a class body.
/// Such a function is never optimised, which compiles it many times faster.
inline constexpr const char* kColdAttribute = "heddle-cold";

/// The function attribute that has dead values cleared from the frame; see dead_values.h.
inline constexpr const char* kClearDeadAttribute = "heddle-clear-dead-values";

/// A module and the context that owns it.
struct Program {
  Program(std::unique_ptr<llvm::LLVMContext> context, std::unique_ptr<llvm::Module> module);
  Program(Program&& other) noexcept;
  ~Program();

  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
};

/// When `run`, which first compiles everything quickly, compiles hot code again with optimisation.
enum class Tiering {
  kBackground,  ///< On another OS thread, while the program goes on.
  kEager,       ///< After a few calls or iterations, while the thread that made them waits.
  kOff,         ///< Never.
  kRepeatable,  ///< Like kEager, but only after very many.
};

struct Options {
  /// False leaves out every poll, so that a thread runs until it blocks.
  bool polls = true;
  Tiering tiering = Tiering::kBackground;
  /// Whether `run` names its code for perf.
  bool perf_map = false;
};

/// Why a program could not be compiled, linked or written; what() is ready to show.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using Main = int(int argc, char** argv);

/// Compiles the program in this process, which can hold only one. Throws Error.
Main* load(Program program, const Options& options);

/// Calls a loaded program's main, also in a forked child, and exits with main's result. `arguments`
/// is the whole of argv, the program's name included.
[[noreturn]] void start(Main* main_function, const std::vector<std::string>& arguments);

[[noreturn]] inline void run(Program program, const std::vector<std::string>& arguments,
                             const Options& options) {
  start(load(std::move(program), options), arguments);
}

/// Links a native executable. On failure it throws Error and leaves `output_path` as it was.
void build_executable(Program program, const std::string& output_path, const Options& options);

/// The optimised IR, with its polls. Throws Error.
std::string emit_llvm(Program program, const Options& options);

}  // namespace heddle::backend
