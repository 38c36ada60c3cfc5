// The C++ memory model, as far as it can be had without reading from the future.
//
// Memory holds the latest value of each atomic, and the model remembers the two before it. A load
// may return any of them that happens-before, coherence, seq_cst and fences do not rule out.
// Stores to one atomic, and seq_cst operations, are ordered as they were executed.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace heddle::checker::memory_model {

struct Operation {
  const void* address;
  size_t size;
  std::memory_order order;
  const void* code;
};

void reset();

// Each follows the step that lets it happen, and is given what memory holds. The caller writes.
uint64_t load(const Operation& operation, uint64_t latest);
void failed_exchange(const Operation& operation, uint64_t latest);
void store(const Operation& operation, uint64_t latest, uint64_t value);
void update(const Operation& operation, uint64_t latest, uint64_t value);
void fence(std::memory_order order);

// `kind` is made of races::Kind.
void plain_access(const void* address, size_t size, unsigned kind, const void* code);

// All that `from` has done so far happens before what `to` does next.
void synchronize(unsigned from, unsigned to);

}  // namespace heddle::checker::memory_model
