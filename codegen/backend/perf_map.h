// Names the JIT's code for `perf`, which looks in /tmp/perf-PID.map when it makes a report.
#pragma once

#include <llvm/ADT/Twine.h>
#include <llvm/Support/MemoryBuffer.h>

#include <cstdint>
#include <string>
#include <vector>

namespace heddle::backend {

/// A function, placed relative to the start of its object's code.
struct CodeRange {
  std::string name;
  uint64_t offset;
  uint64_t size;
};

std::vector<CodeRange> functions_in(const llvm::MemoryBuffer& object);

/// One thread uses it at a time. The file outlives the process. Nothing is thrown: a program does
/// not fail for want of a profile, so it only says so on stderr.
class PerfMap {
 public:
  void add(uint64_t address, uint64_t size, const llvm::Twine& name);

  /// Writes what is new. In a forked child, which needs a file of its own, that is everything.
  void save();

 private:
  std::string lines_;
  size_t saved_ = 0;
  int pid_ = 0;
  int descriptor_ = -1;
};

}  // namespace heddle::backend
