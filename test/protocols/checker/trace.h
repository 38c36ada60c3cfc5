// The steps of the current execution, for the report of a failure.
#pragma once

#include <cstddef>
#include <cstdint>

namespace heddle::checker::trace {

void clear();
// `code` is a return address.
void add(const char* what, uint64_t value, const void* address = nullptr,
         const void* code = nullptr);
// Prints the deviations, and the `last` steps, with their source lines if addr2line is there.
void print(size_t last);

}  // namespace heddle::checker::trace
