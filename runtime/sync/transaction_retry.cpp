#include "sync/transaction_retry.h"

#include <algorithm>

#include "sync/latch.h"

namespace heddle::sync {

// All three words are traced. The variable's `watch_lock` guards the last two.
struct Watch {
  Latch* written;
  Watch* next;
  Watch* previous;  // Itself for the first of a list, and null while it is in none.
};

namespace {

// Followed by a watch for each entry of the log.
struct Sleeper {
  Watch* watches() { return reinterpret_cast<Watch*>(this + 1); }

  Latch written;
};

constinit hd_type sleeper_type = {.layout = HD_LAYOUT_ARRAY,
                                  .name = "transaction that has retried",
                                  .element_map = 1,
                                  .header_words = sizeof(Sleeper) / sizeof(void*),
                                  .element_words = 1,
                                  .flags = HD_TYPE_NO_END_POINTERS};

void point(void* object, void* slot, Watch* target) {
  hd_store_inline(object, static_cast<void**>(slot), target);
}

void link(hd_tvar& tvar, Watch& watch) {
  const std::lock_guard held(tvar.watch_lock);
  Watch* first = tvar.watches.load(std::memory_order_relaxed);
  if (first != nullptr) point(first->written, &first->previous, &watch);
  watch.next = first;
  watch.previous = &watch;
  void* expected = first;
  // It cannot fail under the lock. It is here for its order: see V3.
  hd_store_compare_exchange(&tvar, reinterpret_cast<void**>(&tvar.watches), &expected, &watch);
}

// With the variable's `watch_lock` held.
void unlink(hd_tvar& tvar, Watch& watch) {
  Watch* previous = std::exchange(watch.previous, nullptr);
  Watch* next = std::exchange(watch.next, nullptr);
  if (previous == nullptr) return;
  const bool was_first = previous == &watch;
  if (was_first) {
    point(&tvar, &tvar.watches, next);
  } else {
    point(previous->written, &previous->next, next);
  }
  if (next != nullptr) point(next->written, &next->previous, was_first ? next : previous);
}

}  // namespace

hd_status wait_for_write(sched::Thread& self, std::span<const LogEntry> entries, hd_time deadline) {
  auto* sleeper = static_cast<Sleeper*>(
      hd_alloc(&sleeper_type, sizeof(Sleeper) + entries.size() * sizeof(Watch)));
  if (sleeper == nullptr) return HD_NO_MEMORY;
  // No safepoint comes before the wait, so the stores into the new object need no barrier.
  size_t watched = 0;
  bool changed = false;
  for (; watched < entries.size() && !changed; ++watched) {
    const LogEntry& entry = entries[watched];
    if (!entry.was_read()) continue;
    Watch& watch = sleeper->watches()[watched];
    watch.written = &sleeper->written;
    link(*entry.tvar, watch);
    changed = entry.tvar->settled_version() != entry.version;
  }
  const sched::WaitReason reason{"a write to a variable that its transaction has read", sleeper};
  const hd_status status = changed ? HD_OK : sleeper->written.wait(self, reason, deadline);
  for (size_t i = 0; i < watched; ++i) {
    const std::lock_guard held(entries[i].tvar->watch_lock);
    unlink(*entries[i].tvar, sleeper->watches()[i]);
  }
  return status;
}

void wake_watchers(hd_tvar& tvar, sched::ThreadList& woken) {
  const std::lock_guard held(tvar.watch_lock);
  Watch* watch = tvar.watches.load(std::memory_order_relaxed);
  while (watch != nullptr && watch->next != nullptr) watch = watch->next;
  // The longest waiter is last in the list, and is woken first.
  while (watch != nullptr) {
    Watch* newer = watch->previous != watch ? watch->previous : nullptr;
    unlink(tvar, *watch);
    watch->written->open(woken);
    watch = newer;
  }
}

}  // namespace heddle::sync
