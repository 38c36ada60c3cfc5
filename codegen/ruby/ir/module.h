// The compiler's view of an LLVM module: functions and static data.
//
// With builder.h this is all that the rest of the compiler sees of LLVM, whose headers are slow to
// compile. There are three types: the 64-bit word, the double and the truth value. An address
// converts to and from a word wherever one is needed.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace llvm {
class BasicBlock;
class DILocation;
class Function;
class LLVMContext;
class Module;
class Value;
}  // namespace llvm

namespace heddle::ruby::ir {

using Value = llvm::Value*;
using Block = llvm::BasicBlock*;
using Function = llvm::Function*;
using Location = llvm::DILocation*;

enum class Type { Void, Word, Real };

// A function of the core library or the C library.
struct Routine {
  const char* name;
  Type result;
  size_t parameter_count;
  bool may_unwind;
};

// What a backtrace shows for a frame.
struct FrameLabel {
  std::string_view name;
  std::string_view file;
  uint32_t line;
};

enum class Effort { Minimal, OptimizeApart, Optimize, OptimizeAndInline, AlwaysInline };

class Module {
 public:
  Module(llvm::LLVMContext& context, std::string_view name);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  Value word(int64_t number) const;
  Value real(double number) const;
  Value truth(bool condition) const;
  static Value address(Function function);
  Value offset(Value address, int64_t bytes) const;

  // A function from words to a word. Its polls call `poll_handler`.
  Function add_function(std::string_view name, size_t parameter_count, Effort effort,
                        std::string_view poll_handler);
  // Defines `main` as a call of `start(image, argc, argv)`.
  void add_main(const Routine& start, Value image);

  // These return the address of new static data, aligned for words. It all shares two symbols,
  // because linking takes time for each.
  Value add_bytes(std::string_view bytes);  // a NUL follows them
  Value add_words(std::span<const Value> words);
  // An address for data that is not complete yet, and its later definition.
  Value declare_table(std::string_view name);
  void define_table(Value declared, std::span<const Value> words);

  std::unique_ptr<llvm::Module> finish();

 private:
  friend class Builder;
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace heddle::ruby::ir
