// Clearing the dead stack, for generated code.
#include "corelib/memory/dead_stack.h"

#include <atomic>

#include "corelib/entry/entry.h"

namespace rb::entry {
namespace {

// Clearing takes many times as long as the assignment that asks for it. So it stops after this many
// times, until memory runs out. Racing threads may miscount.
constexpr int kNearClearings = 100'000;
std::atomic<int> near_clearings_left = kNearClearings;

}  // namespace

void rb_clear_stack() noexcept {
  constexpr size_t kHalfOfReserve = 32 << 10;
  clear_stack_below<kHalfOfReserve>();
}

// It calls nothing and writes only where it must, so that a stack's untouched pages stay free.
void rb_clear_near_stack() noexcept {
  const int left = near_clearings_left.load(std::memory_order_relaxed);
  if (left == 0) return;
  near_clearings_left.store(left - 1, std::memory_order_relaxed);
  uint64_t area[384];
  asm volatile("" : "=m"(area));
  for (volatile uint64_t& word : area) {
    if (word != 0) word = 0;
  }
}

void clear_stack_after_shortage() {
  near_clearings_left.store(kNearClearings, std::memory_order_relaxed);
  rb_clear_stack();
}

}  // namespace rb::entry
