#include "gc/cards.h"

#include <algorithm>
#include <cstring>

#include "context/stack.h"
#include "gc/address_map.h"
#include "gc/marker.h"

namespace heddle::gc {
namespace {

uint8_t& flag_in_chunk(uintptr_t card) {
  return Chunk::of(card).logged_cards[card % kChunkSize / kCardSize];
}

uint8_t& flag_in(LargeObject& object, uintptr_t card) {
  return object.logged_cards()[(card - address_of(object.start)) / kCardSize];
}

// Two workers may both find the flag clear. The card is then traced twice, which is harmless.
bool raise_flag(uint8_t& flag) {
  if (load_relaxed(flag) != 0) return false;
  store_relaxed(flag, 1);
  return true;
}

void trace_card_in_block(Marker& marker, uintptr_t card) {
  const Block& block = block_of(card);
  const auto* const from = reinterpret_cast<const char*>(card);
  const char* const to = std::min<const char*>(from + kCardSize, block.end());
  for (char* object = block.slot_around(card); object < to; object += block.object_size) {
    if ((load_relaxed(state_at(object)) & kOld) == 0) continue;
    marker.scan(block, object, std::max<ptrdiff_t>(from - object, 0),
                std::min<size_t>(to - object, block.object_size));
  }
}

}  // namespace

void CardLog::remember(hd_mutator& filter, uintptr_t slot) {
  const uintptr_t number = slot / kCardSize;
  filter.logged_cards[number % HD_CARD_FILTER_SIZE] = number;
  filter_in_use_ = true;

  uintptr_t card = number * kCardSize;
  const address_map::Region region = address_map::region_of(card);
  if (region == address_map::kChunk) {
    const Block& block = block_of(card);
    if (block.has_pointers && !block.all_young && raise_flag(flag_in_chunk(card))) {
      heap_cards_.push_back(card);
    }
    return;
  }
  LargeObject* object =
      region == address_map::kHasLargeObjects ? address_map::large_object_at(card) : nullptr;
  if (object == nullptr) {
    if (context::is_stack_memory(reinterpret_cast<void*>(slot))) log_stack_card(card);
    return;
  }
  if (object->state == kYoung || object->type->layout == HD_LAYOUT_NO_POINTERS) return;
  // A callback traces the whole object, so one card stands for all.
  if (object->type->layout == HD_LAYOUT_CALLBACK) card = address_of(object->start);
  if (raise_flag(flag_in(*object, card))) heap_cards_.push_back(card);
}

void CardLog::log_stack_card(uintptr_t card) {
  stack_cards_.push_back(card);
  if (stack_cards_.size() > 2 * distinct_stack_cards_ + HD_CARD_FILTER_SIZE) {
    remove_repeated_stack_cards();
  }
}

void CardLog::remove_repeated_stack_cards() {
  std::sort(stack_cards_.begin(), stack_cards_.end());
  stack_cards_.erase(std::unique(stack_cards_.begin(), stack_cards_.end()), stack_cards_.end());
  distinct_stack_cards_ = stack_cards_.size();
}

void CardLog::drain(hd_mutator& filter, Vector<uintptr_t>& cards) {
  if (!std::exchange(filter_in_use_, false)) return;
  std::memset(filter.logged_cards, 0, sizeof filter.logged_cards);
  for (const uintptr_t card : heap_cards_) {
    const bool in_chunk = address_map::region_of(card) == address_map::kChunk;
    (in_chunk ? flag_in_chunk(card) : flag_in(*address_map::large_object_at(card), card)) = 0;
  }
  move_all(heap_cards_, cards);
  move_all(stack_cards_, cards);
  distinct_stack_cards_ = 0;
}

void trace_card(Marker& marker, uintptr_t card) {
  if (address_map::region_of(card) == address_map::kChunk) {
    trace_card_in_block(marker, card);
  } else if (const Slot large = address_map::find(card)) {
    const size_t from = card - address_of(large.start);
    marker.scan(*large.span, large.start, from, from + kCardSize);
  } else {
    marker.trace_stack(reinterpret_cast<const void*>(card), kCardSize);
  }
}

}  // namespace heddle::gc
