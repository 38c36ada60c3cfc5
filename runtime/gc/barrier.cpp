// The write barrier's public forms. Each does the store, then remembers the card; with no safepoint
// in between, no collection can see the one without the other.
#include "gc/collector.h"
#include "gc/worker_heap.h"
#include "heddle/gc.h"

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

}  // namespace

void retrace(void* object) { remember(object, "retrace"); }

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
  if (address_of(slots) <= address_of(values)) {
    for (size_t i = 0; i < count; ++i) move_word(slots + i, values + i);
  } else {
    for (size_t i = count; i-- > 0;) move_word(slots + i, values + i);
  }
  for (size_t i = 0; i < count; i += kCardSize / kWordSize) remember(slots + i, "hd_store_range");
  remember(slots + count - 1, "hd_store_range");
}
