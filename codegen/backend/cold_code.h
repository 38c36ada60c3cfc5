// Keeps large amounts of code that will not be optimised away from the optimiser.
//
// Even for a function that it leaves alone, the full pipeline builds a call graph through every
// table in reach, and runs the slow register allocator. Both take time by the square of the size.
#pragma once

#include <llvm/IR/Module.h>

#include <memory>

namespace heddle::backend {

/// Moves the unoptimised functions and the variables of a prepared module to a new one, which is to
/// be linked with it. Returns null, and changes nothing, if there is too little to matter.
std::unique_ptr<llvm::Module> split_off_cold_code(llvm::Module& module);

}  // namespace heddle::backend
