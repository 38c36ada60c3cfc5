#include "sched/timer_queue.h"

#include <utility>

namespace heddle::sched {
namespace {

// Joins two heaps. The result's `previous` and `next` are left as they were.
Timer* meld(Timer* a, Timer* b) {
  if (a == nullptr) return b;
  if (b == nullptr) return a;
  if (b->deadline < a->deadline) std::swap(a, b);
  b->previous = a;
  b->next = a->child;
  if (a->child != nullptr) a->child->previous = b;
  a->child = b;
  return a;
}

// Joins a list of sibling heaps: in pairs from the left, then the pairs from the right.
Timer* meld_siblings(Timer* sibling) {
  Timer* pairs = nullptr;
  while (sibling != nullptr) {
    Timer* partner = sibling->next;
    Timer* rest = partner != nullptr ? partner->next : nullptr;
    Timer* pair = meld(sibling, partner);
    pair->next = pairs;
    pairs = pair;
    sibling = rest;
  }
  Timer* root = nullptr;
  while (pairs != nullptr) root = meld(root, std::exchange(pairs, pairs->next));
  return root;
}

}  // namespace

void TimerQueue::insert(Timer& timer) {
  while (last_ != nullptr && last_->deadline > timer.deadline) {
    Timer& overtaken = *last_;
    unlink_from_list(overtaken);
    overtaken.place = Timer::Place::kHeap;
    overtaken.child = nullptr;
    heap_ = meld(heap_, &overtaken);
  }
  timer.place = Timer::Place::kList;
  timer.previous = last_;
  timer.next = nullptr;
  (last_ != nullptr ? last_->next : first_) = &timer;
  last_ = &timer;
}

void TimerQueue::remove(Timer& timer) {
  if (timer.place == Timer::Place::kList) unlink_from_list(timer);
  if (timer.place == Timer::Place::kHeap) unlink_from_heap(timer);
  timer.place = Timer::Place::kNone;
}

void TimerQueue::unlink_from_list(Timer& timer) {
  (timer.previous != nullptr ? timer.previous->next : first_) = timer.next;
  (timer.next != nullptr ? timer.next->previous : last_) = timer.previous;
}

void TimerQueue::unlink_from_heap(Timer& timer) {
  if (&timer == heap_) {
    heap_ = nullptr;
  } else {
    (timer.previous->child == &timer ? timer.previous->child : timer.previous->next) = timer.next;
    if (timer.next != nullptr) timer.next->previous = timer.previous;
  }
  heap_ = meld(heap_, meld_siblings(timer.child));
}

}  // namespace heddle::sched
