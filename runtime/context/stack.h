// Stacks: guarded, carved from large mappings, and reused most recently freed first.
//
//   low - guard      low       low + kStackReserve                high
//        | guard      | reserve | usable size, a power of two       |
//
// Polls report an overflow on reaching the reserve, which is left for the overflow handler, the
// collector and C code that does not poll.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace heddle::context {

constexpr size_t kStackReserve = size_t{64} << 10;
constexpr size_t kSmallestStack = size_t{16} << 10;
constexpr unsigned kStackClasses = 17;
constexpr size_t kLargestStack = kSmallestStack << (kStackClasses - 1);

using StackClass = uint8_t;

// The smallest class with `size` usable bytes, which must be 1 to kLargestStack.
constexpr StackClass stack_class(size_t size) {
  return std::bit_width((size - 1) / kSmallestStack);
}

struct Stack {
  char* low = nullptr;
  char* high = nullptr;

  explicit operator bool() const { return low != nullptr; }
  StackClass size_class() const { return stack_class(high - low - kStackReserve); }
  uintptr_t limit() const { return reinterpret_cast<uintptr_t>(low) + kStackReserve; }
};

// One worker's stacks. It takes the shared pool's lock only to move a batch.
class StackCache {
 public:
  // An empty Stack if address space ran out.
  Stack take(StackClass size_class) {
    Shelf& shelf = shelves_[size_class];
    if (shelf.count == 0 && !refill(shelf, size_class)) return {};
    char* low = shelf.stacks[--shelf.count];
    return {low, low + kStackReserve + (kSmallestStack << size_class)};
  }

  void give_back(Stack stack) {
    Shelf& shelf = shelves_[stack.size_class()];
    if (shelf.count == kShelfSize) spill(shelf, stack.size_class());
    shelf.stacks[shelf.count++] = stack.low;
  }

  void empty_into_pool();

 private:
  static constexpr unsigned kShelfSize = 32;
  struct Shelf {
    unsigned count = 0;
    char* stacks[kShelfSize] = {};
  };

  static bool refill(Shelf& shelf, StackClass size_class);
  static void spill(Shelf& shelf, StackClass size_class, unsigned count = kShelfSize / 2);

  Shelf shelves_[kStackClasses];
};

// Dooms the pooled stacks that nobody has needed since the last call. True if a later call may find
// more.
bool age_stack_pool();
// Returns to the OS the pages of a batch of doomed stacks. True if more are left.
bool trim_stack_pool();

// Both are lock-free, and safe in a signal handler. Stack memory that was ever written stays
// readable until unmap_stacks.
bool is_stack_memory(const void* address);
bool is_guard_of(Stack stack, const void* address);

// Exempts a stack, and its neighbours in the same mapping, from unmap_stacks.
void keep_stack_mapped(Stack stack);
void keep_all_stacks_mapped();
// Frees every stack, in use or not. Every StackCache is invalid afterwards.
void unmap_stacks();

// For tests: guard new stacks as on a kernel without MADV_GUARD_INSTALL.
void use_mprotect_guards(bool enabled);

}  // namespace heddle::context
