// The write barrier's public forms. Each does the store, then remembers the card; with no safepoint
// in between, no collection can see the one without the other.
#include "gc/worker_heap.h"
#include "heddle/gc.h"
#include "platform/sanitizers.h"

namespace heddle::gc {
namespace {

void remember(const void* slot, const char* caller) {
  const uintptr_t card = address_of(slot) / kCardSize;
  hd_mutator* mutator = nullptr;
  HD_TLS_LOAD(mutator, mutator);
  if (mutator->logged_cards[card % HD_CARD_FILTER_SIZE] != card) [[unlikely]] {
    WorkerHeap::current(caller).remember_store(slot);
  }
}

void move_word(void** to, void* const* from) {
  __atomic_store_n(to, __atomic_load_n(from, __ATOMIC_ACQUIRE), __ATOMIC_RELEASE);
}

constexpr size_t kGroupWords = 8;

// Reads the whole group before it writes any of it. A vector access keeps each of its aligned words
// whole, which memmove does not promise, but ThreadSanitizer cannot know that.
void move_group(void** to, void* const* from) {
#ifdef HEDDLE_THREAD_SANITIZER
  void* words[kGroupWords];
  for (size_t i = 0; i < kGroupWords; ++i) move_word(words + i, from + i);
  for (size_t i = 0; i < kGroupWords; ++i) move_word(to + i, words + i);
#else
  typedef uintptr_t Pair __attribute__((vector_size(16), aligned(kWordSize), may_alias));
  // Not `auto`, with which GCC forgets the lowered alignment.
  const volatile Pair* source = reinterpret_cast<const volatile Pair*>(from);
  const Pair first = source[0], second = source[1], third = source[2], fourth = source[3];
  std::atomic_thread_fence(std::memory_order_acq_rel);  // In place of move_word's orders.
  volatile Pair* target = reinterpret_cast<volatile Pair*>(to);
  target[0] = first;
  target[1] = second;
  target[2] = third;
  target[3] = fourth;
#endif
}

void move_words(void** to, void* const* from, size_t count) {
  if (address_of(to) <= address_of(from)) {
    size_t i = 0;
    for (; i + kGroupWords <= count; i += kGroupWords) move_group(to + i, from + i);
    for (; i < count; ++i) move_word(to + i, from + i);
  } else {
    size_t i = count;
    for (; i >= kGroupWords; i -= kGroupWords) {
      move_group(to + i - kGroupWords, from + i - kGroupWords);
    }
    while (i-- > 0) move_word(to + i, from + i);
  }
}

}  // namespace

}  // namespace heddle::gc

using namespace heddle::gc;

void hd_store(void* /*object*/, void** slot, void* value) {
  __atomic_store_n(slot, value, __ATOMIC_RELEASE);
  remember(slot, "hd_store");
}

void hd_store_slow(void* /*object*/, void** slot) {
  WorkerHeap::current("hd_store").remember_store(slot);
}

bool hd_store_compare_exchange(void* /*object*/, void** slot, void** expected, void* value) {
  const bool stored =
      __atomic_compare_exchange_n(slot, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  if (stored) remember(slot, "hd_store_compare_exchange");
  return stored;
}

void hd_store_range(void* /*object*/, void** slots, void* const* values, size_t count) {
  if (count == 0) return;
  move_words(slots, values, count);
  for (size_t i = 0; i < count; i += kCardSize / kWordSize) remember(slots + i, "hd_store_range");
  remember(slots + count - 1, "hd_store_range");
}
