// Links objects with the core library and the runtime, through the system's C compiler.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/MemoryBuffer.h>

#include <memory>
#include <string>

namespace heddle::backend {

/// Throws Error if `output_path` is plainly not a place for an executable. Call it before
/// compiling.
void check_output_path(const std::string& output_path);

/// Makes an executable from ELF objects. It replaces `output_path` in one step, or
/// throws Error and leaves it as it was.
void link_executable(llvm::ArrayRef<std::unique_ptr<llvm::MemoryBuffer>> objects,
                     const std::string& output_path);

}  // namespace heddle::backend
