// The remembered set: the cards that were written since the last collection.
//
// The inlined barrier consults a per-worker filter, which forgets a card when another takes its
// entry. Behind it, a flag per heap card keeps the log as short as the set of written cards.
#pragma once

#include "gc/global.h"
#include "gc/layout.h"

namespace heddle::gc {

class Marker;

// One worker's log. A card is named by its first address.
class CardLog {
 public:
  // Enters the card of `slot` in the filter, and logs it if it may belong to an old object or to a
  // stack. Any other memory is of no interest.
  void remember(hd_mutator& filter, uintptr_t slot);

  // During a pause: appends the logged cards to `cards`, and forgets them everywhere.
  void drain(hd_mutator& filter, Vector<uintptr_t>& cards);

 private:
  void log_stack_card(uintptr_t card);
  void remove_repeated_stack_cards();

  bool filter_in_use_ = false;
  Vector<uintptr_t> heap_cards_;
  Vector<uintptr_t> stack_cards_;  // These have no flags, so one may be here several times.
  size_t distinct_stack_cards_ = 0;
};

// Marks from the words of a logged card that lie in old objects or in a stack.
void trace_card(Marker& marker, uintptr_t card);

}  // namespace heddle::gc
