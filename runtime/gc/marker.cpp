#include "gc/marker.h"

#include "gc/address_map.h"
#include "gc/size_classes.h"

namespace heddle::gc {
namespace {

// Large objects are scanned in pieces, which markers can share and increments can stop between.
constexpr size_t kPieceSize = 4 * kKiB;

// How many objects are on their way from memory while one is scanned.
constexpr size_t kPrefetchDepth = 8;

// The most entries that change hands at once.
constexpr size_t kMaxTransfer = 512;

bool is_split(const Span& span) {
  return span.object_size > kMaxSlotSize && span.type->layout != HD_LAYOUT_CALLBACK;
}

}  // namespace

// The usual case, a small object to follow, is spelled out; mark_any would do the same more slowly.
[[gnu::always_inline]] inline void Marker::mark(uintptr_t address) {
  const address_map::Region region = address_map::region_of(address);
  if (region != address_map::kChunk) {
    if (region == address_map::kHasLargeObjects) mark_large(address);
    return;
  }
  const Block& block = block_of(address);
  const size_t index = block.slot_at(address % kBlockSize);
  State& state = states_of(address)[index];
  const State found = load_relaxed(state);
  if ((found & (rules_.follow | rules_.defer)) == 0) return;
  const size_t size = block.object_size;
  char* object = block.start + index * size;
  if ((found & ~rules_.follow) != 0) [[unlikely]] {
    return mark_any({object, &block, &state});
  }
  store_relaxed(state, rules_.black);
  tally_.followed_bytes += size;
  if (block.has_pointers) stack_.push({object, &block});
}

[[gnu::noinline]] void Marker::mark_large(uintptr_t address) {
  if (LargeObject* object = address_map::large_object_at(address)) {
    mark_any({object->start, object, &object->state});
  }
}

[[gnu::noinline]] void Marker::mark_any(const Slot& slot) {
  const State unmarked = rules_.follow | rules_.defer;
  if (!slot.is(unmarked)) return;
  // An exchange, so that an object of any size is scanned only once.
  const State found = __atomic_exchange_n(slot.state, rules_.black, __ATOMIC_RELAXED);
  if ((found & unmarked) == 0) return;
  if ((found & kAwaited) != 0) awaited_objects_.push_back(slot.start);

  const Span& span = *slot.span;
  const bool follow = (found & rules_.follow) != 0;
  (follow ? tally_.followed_bytes : tally_.deferred_bytes) += span.object_size;
  if (span.type->layout == HD_LAYOUT_NO_POINTERS) return;
  const size_t step = is_split(span) ? kPieceSize : span.object_size;
  for (size_t offset = 0; offset < span.object_size; offset += step) {
    (follow ? stack_ : deferred_).push({slot.start + offset, &span});
  }
}

void Marker::trace(const void* pointer) { mark(address_of(pointer)); }

void Marker::trace_range(const void* start, size_t size) {
  if (address_map::find(start)) {
    for_each_word(start, size, [this](uintptr_t word) { mark(word); });
  } else {
    trace_stack(start, size);
  }
}

void Marker::trace_words(const void* start, size_t size) {
  tally_.root_bytes += size;
  for_each_word(start, size, [this](uintptr_t word) { mark(word); });
}

void Marker::trace_stack(const void* start, size_t size) {
  tally_.root_bytes += size;
  for_each_word(start, size, [this](uintptr_t word) {
    mark(word);
    if (word % HD_GRANULE == 0) mark(word - 1);
  });
}

void Marker::scan(const Span& span, char* object, size_t from, size_t to) {
  for_each_pointer(span, object, from, to, *this, [this](uintptr_t word) { mark(word); });
}

size_t Marker::scan_piece(Gray gray) {
  const Span& span = *gray.span;
  const size_t from = gray.start - span.start;
  const size_t to =
      is_split(span) ? std::min(from + kPieceSize, span.object_size) : span.object_size;
  scan(span, span.start, from, to);
  return to - from;
}

[[gnu::always_inline]] inline size_t Marker::scan_gray(Gray gray) {
  const size_t size = gray.span->object_size;
  if (size > kMaxSlotSize) [[unlikely]] {
    return scan_piece(gray);
  }
  for_each_pointer(*gray.span, gray.start, 0, size, *this,
                   [this](uintptr_t word) __attribute__((always_inline)) { mark(word); });
  return size;
}

// Objects pass from the stack through a short queue, where they wait for their prefetch.
size_t Marker::drain(size_t bytes) {
  Gray queue[kPrefetchDepth];
  size_t entered = 0;
  size_t left = 0;
  size_t scanned = 0;
  while (scanned < bytes) {
    while (entered - left < kPrefetchDepth && !stack_.empty()) {
      const Gray gray = stack_.pop();
      __builtin_prefetch(gray.start);
      queue[entered++ % kPrefetchDepth] = gray;
    }
    if (entered == left) break;
    scanned += scan_gray(queue[left++ % kPrefetchDepth]);
  }
  while (entered != left) stack_.push(queue[--entered % kPrefetchDepth]);
  return scanned;
}

void Marker::offer_work() {
  if (offers_work() || stack_.size() < 2) return;
  const std::lock_guard guard(shelf_lock_);
  stack_.deal_to(shelf_, std::min(stack_.size(), 2 * kMaxTransfer));
  offers_work_.store(true, std::memory_order_relaxed);
}

bool Marker::take_work_from(Marker& victim) {
  if (!victim.offers_work()) return false;
  const std::lock_guard guard(victim.shelf_lock_);
  victim.shelf_.move_to(stack_, std::min(victim.shelf_.size(), kMaxTransfer));
  victim.offers_work_.store(!victim.shelf_.empty(), std::memory_order_relaxed);
  return !stack_.empty();
}

void Marker::resume_deferred() {
  shelf_.swap(deferred_);
  offers_work_.store(!shelf_.empty(), std::memory_order_relaxed);
}

bool Marker::defer_remaining() {
  shelf_.move_to(deferred_, shelf_.size());
  stack_.move_to(deferred_, stack_.size());
  offers_work_.store(false, std::memory_order_relaxed);
  return !deferred_.empty();
}

void Marker::shrink() {
  stack_.shrink();
  shelf_.shrink();
  deferred_.shrink();
}

}  // namespace heddle::gc

void hd_trace(hd_tracer* tracer, const void* pointer) { tracer->trace(pointer); }

void hd_trace_range(hd_tracer* tracer, const void* start, size_t size) {
  tracer->trace_range(start, size);
}
