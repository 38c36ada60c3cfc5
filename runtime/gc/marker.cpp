#include "gc/marker.h"

#include "context/stack.h"
#include "gc/address_map.h"
#include "gc/size_classes.h"

namespace heddle::gc {
namespace {

// Large objects are scanned in pieces, which markers can share and increments can stop between.
constexpr size_t kPieceSize = 4 * kKiB;

// How many objects are on their way from memory while one is scanned.
constexpr size_t kPrefetchDepth = 32;

// The heap counts as scattered where this many objects point into at least so many other blocks.
constexpr size_t kSampledObjects = 8;
constexpr int kScatteredBlocks = 6;

// The most entries that change hands at once.
constexpr size_t kMaxTransfer = 512;

size_t piece_size_of(const Span& span) {
  const bool whole = span.object_size <= kMaxSlotSize || span.type->layout == HD_LAYOUT_CALLBACK;
  return whole ? span.object_size : kPieceSize;
}

// Whether the word is just past an object whose type lets that keep it alive.
bool may_be_end_pointer(uintptr_t word) {
  if (word % HD_GRANULE != 0) return false;
  const Slot before = address_map::find(word - 1);
  return before && (before.span->type->flags & HD_TYPE_NO_END_POINTERS) == 0;
}

// Visits the words of a small object that may point out of its block. Only good for hints.
// Small constants are left out: their chunk would be the null pointer.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_far_pointer(Gray gray, Visit visit) {
  if ((gray & kPieceTag) != 0) return;
  const Block& block = block_of(gray);
  for (uint64_t map = block.pointer_map; map != 0; map &= map - 1) {
    const uintptr_t word = reinterpret_cast<const Word*>(gray)[std::countr_zero(map)];
    const bool is_pointer = word >= kChunkSize && (word & block.tag_mask) == block.pointer_tag;
    if (is_pointer && (word ^ gray) >= kBlockSize) visit(word);
  }
}

}  // namespace

// Marks the usual case, the start of a small object to follow, and leaves the rest to mark_any.
// It works on copies of the marker's fields. The compiler would otherwise reload them all after
// each store of a state, since a byte may alias anything.
class Marker::Loop {
 public:
  explicit Loop(Marker& marker) : marker_(marker) { resume(); }
  Loop(const Loop&) = delete;
  ~Loop() {
    suspend();
    marker_.tally_.followed_bytes += marked_bytes_;
  }

  [[gnu::always_inline]] void mark(uintptr_t address) {
    const size_t region = address / kChunkSize;
    if (address == 0 || region >= address_map::kRegionCount) return;
    const uint8_t kind = load_relaxed(regions_[region]);
    if (kind == address_map::kChunk) [[likely]] {
      State& state = state_at(address);
      const State found = load_relaxed(state);
      if (found == black_) return;
      if ((found & follow_) != 0 && found < kAwaited && top_ != limit_) [[likely]] {
        store_relaxed(state, black_);
        const Block& block = block_of(address);
        marked_bytes_ += block.object_size;
        if (block.has_pointers) *top_++ = address & ~uintptr_t{HD_GRANULE - 1};
        return;
      }
    } else if (kind == address_map::kForeign && !marker_.rules_.stacks_are_awaited) {
      return;
    }
    suspend();
    marker_.mark_any(address);
    resume();
  }

  // Returns the bytes that it scanned.
  [[gnu::always_inline]] size_t scan(Gray gray) {
    if ((gray & kPieceTag) == 0) [[likely]] {
      const Block& block = block_of(gray);
      if (uint64_t map = block.pointer_map; map != 0) [[likely]] {
        for (; map != 0; map &= map - 1) {
          const uintptr_t word = reinterpret_cast<const Word*>(gray)[std::countr_zero(map)];
          if ((word & block.tag_mask) == block.pointer_tag) mark(word);
        }
        return block.object_size;
      }
    }
    suspend();
    const size_t scanned = marker_.scan_without_map(gray);
    resume();
    return scanned;
  }

  bool has_gray() const { return top_ != marker_.stack_.bottom(); }
  Gray pop() { return *--top_; }

 private:
  void suspend() { marker_.stack_.set_top(top_); }
  void resume() {
    top_ = marker_.stack_.top();
    limit_ = marker_.stack_.limit();
  }

  Marker& marker_;
  const uint8_t* const regions_ = address_map::regions;
  const State black_ = marker_.rules_.black;
  const State follow_ = marker_.rules_.follow;
  Gray* top_ = nullptr;
  Gray* limit_ = nullptr;
  size_t marked_bytes_ = 0;
};

[[gnu::noinline]] void Marker::mark_any(uintptr_t address) {
  const Slot slot = address_map::find(address);
  if (auto* pointer = reinterpret_cast<char*>(address);
      rules_.stacks_are_awaited && !slot && context::is_stack_memory(pointer)) {
    return awaited_objects_.push_back(pointer);
  }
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
  MarkStack& stack = follow ? stack_ : deferred_;
  if (span.object_size <= kMaxSlotSize) return stack.push(address_of(slot.start));
  for (size_t offset = 0; offset < span.object_size; offset += piece_size_of(span)) {
    stack.push(address_of(slot.start) + offset + kPieceTag);
  }
}

void Marker::trace(const void* pointer) { Loop(*this).mark(address_of(pointer)); }

void Marker::trace_range(const void* start, size_t size) {
  if (!address_map::find(start)) return trace_stack(start, size);
  Loop loop(*this);
  for_each_word(start, size, [&](uintptr_t word) { loop.mark(word); });
}

void Marker::trace_words(const void* start, size_t size) {
  tally_.root_bytes += size;
  Loop loop(*this);
  for_each_word(start, size, [&](uintptr_t word) { loop.mark(word); });
}

void Marker::trace_stack(const void* start, size_t size) {
  tally_.root_bytes += size;
  Loop loop(*this);
  for_each_word(start, size, [&](uintptr_t word) {
    loop.mark(word);
    if (may_be_end_pointer(word)) loop.mark(word - 1);
  });
}

void Marker::trace_thread(const sched::Thread& thread) {
  sched::visit_roots(thread, [this](const void* start, size_t size) { trace_stack(start, size); });
}

[[gnu::flatten]] void Marker::scan(const Span& span, char* object, size_t from, size_t to) {
  if (span.type->layout == HD_LAYOUT_CALLBACK) {
    return span.type->trace(this, object, span.object_size);
  }
  Loop loop(*this);
  for_each_pointer(*span.type, object, from, to, [&](uintptr_t word) { loop.mark(word); });
}

[[gnu::noinline]] size_t Marker::scan_without_map(Gray gray) {
  const Slot object = address_map::find(gray);
  const Span& span = *object.span;
  const size_t from = (gray & ~kPieceTag) - address_of(object.start);
  const size_t to = std::min(from + piece_size_of(span), span.object_size);
  scan(span, object.start, from, to);
  return to - from;
}

// Objects pass from the stack through a short queue, where they wait for their prefetch. In a
// scattered heap their referents' states miss the cache too, so those are prefetched half way.
template <bool kScattered>
size_t Marker::drain_through_queue(size_t bytes) {
  Gray queue[kPrefetchDepth];
  size_t entered = 0;
  size_t left = 0;
  size_t scanned = 0;
  for (Loop loop(*this); scanned < bytes;) {
    while (entered - left < kPrefetchDepth && loop.has_gray()) {
      const Gray gray = loop.pop();
      __builtin_prefetch(reinterpret_cast<const void*>(gray));
      queue[entered++ % kPrefetchDepth] = gray;
    }
    if (entered == left) return scanned;
    if (const size_t half_way = left + kPrefetchDepth / 2; kScattered && half_way < entered) {
      for_each_far_pointer(queue[half_way % kPrefetchDepth],
                           [](uintptr_t word) { __builtin_prefetch(&state_at(word)); });
    }
    scanned += loop.scan(queue[left++ % kPrefetchDepth]);
  }
  uint64_t blocks = 0;  // A bit for each, with collisions.
  for (size_t i = left; i < std::min(entered, left + kSampledObjects); ++i) {
    for_each_far_pointer(queue[i % kPrefetchDepth],
                         [&](uintptr_t word) { blocks |= uint64_t{1} << word / kBlockSize % 64; });
  }
  heap_is_scattered_ = std::popcount(blocks) >= kScatteredBlocks;
  while (entered != left) stack_.push(queue[--entered % kPrefetchDepth]);
  return scanned;
}

size_t Marker::drain(size_t bytes) {
  return heap_is_scattered_ ? drain_through_queue<true>(bytes) : drain_through_queue<false>(bytes);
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
