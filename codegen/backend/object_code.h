// Generates an object, with debug information, and its line table (corelib/object/line_table.h).
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backend/pipeline.h"

namespace heddle::backend {

struct ObjectCode {
  std::unique_ptr<llvm::MemoryBuffer> object;
  /// A symbol of `object`, at the address from which the line table counts.
  std::string code_symbol;
  /// A LineTable and what follows it.
  std::vector<uint32_t> line_table;
};

/// `module` is optimised already, and its name is unique among those that are linked together.
ObjectCode generate_code(llvm::Module& module, const Pipeline& pipeline);

/// A module whose constructor registers the line table of `code`.
std::unique_ptr<llvm::Module> make_line_table_module(const ObjectCode& code,
                                                     llvm::LLVMContext& context);

}  // namespace heddle::backend
