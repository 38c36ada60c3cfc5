// Turns LLVM's error values into the back end's exception.
#pragma once

#include <llvm/Support/Error.h>

#include "backend/backend.h"

namespace heddle::backend {

inline void check(llvm::Error error) {
  if (error) throw Error(llvm::toString(std::move(error)));
}

template <typename T>
T check(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

}  // namespace heddle::backend
