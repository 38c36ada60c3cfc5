// The debug information of generated code, which serves debuggers and backtraces alike.
//
// Debuggers get ordinary DWARF: functions, inlined frames and lines. For backtraces, each call's
// chain of source frames is numbered, and the number rides along as the discriminator of the call's
// line. The object's line program then says which addresses belong to which chain.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>

#include <string>
#include <vector>

#include "corelib/object/line_table.h"

namespace heddle::backend {

class SiteTable {
 public:
  uint32_t site_of(const llvm::DILocation* location);

  /// The LineTable, and what follows it, of the object that was made from the module.
  std::vector<uint32_t> encode(const llvm::MemoryBuffer& object) const;

 private:
  uint32_t intern(llvm::StringRef text);

  llvm::DenseMap<std::tuple<const llvm::DISubprogram*, uint32_t, uint32_t>, uint32_t> numbers_;
  std::vector<rb::LineTable::Site> sites_;
  llvm::StringMap<uint32_t> offsets_;
  std::string strings_;
};

/// Replaces the debug information of an optimised module.
SiteTable describe_code(llvm::Module& module);

}  // namespace heddle::backend
