// One worker's timers. Intrusive, so setting one cannot fail, and a cancelled one is gone at once.
//
// Most timers are set in order of their deadlines, because most timeouts have the same length. They
// go in a sorted list, at O(1) each. Timers that a newcomer overtakes move to a pairing heap.
#pragma once

#include <cstdint>

#include "heddle/base.h"

namespace heddle::sched {

struct Timer {
  enum class Place : uint8_t { kNone, kList, kHeap };

  hd_time deadline = 0;
  Timer* previous = nullptr;  // In the heap: the sibling to the left, or else the parent.
  Timer* next = nullptr;
  Timer* child = nullptr;
  Place place = Place::kNone;
  bool is_alarm = false;
  uint32_t thread_index = 0;
};

// Not thread-safe.
class TimerQueue {
 public:
  void insert(Timer& timer);
  void remove(Timer& timer);

  // The timer with the earliest deadline, or null.
  Timer* earliest() const {
    if (heap_ == nullptr) return first_;
    return first_ != nullptr && first_->deadline < heap_->deadline ? first_ : heap_;
  }

 private:
  void unlink_from_list(Timer& timer);
  void unlink_from_heap(Timer& timer);

  Timer* first_ = nullptr;
  Timer* last_ = nullptr;
  Timer* heap_ = nullptr;
};

}  // namespace heddle::sched
