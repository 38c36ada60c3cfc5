// The queue of threads that wait on one object. It is empty when zeroed, and every
// operation is O(1). The object's own lock guards it.
#pragma once

#include <cstddef>
#include <utility>

namespace heddle::sched {

struct Thread;
class WaitList;

// A thread's place in one list. Each thread has one; a wait on several objects brings more.
struct Waiter {
  Thread* thread = nullptr;
  WaitList* list = nullptr;  // Null while it is in none.
  Waiter* next = nullptr;
  Waiter* previous = nullptr;

  // Whether a waker took it from its list, only to find that the wait was over.
  bool was_passed_over() const { return next == nullptr; }
  void mark_passed_over() { next = nullptr; }
};

// One of those more, with a message of its own.
struct ExtraWaiter : Waiter {
  void* message;
};

class WaitList {
 public:
  bool empty() const { return first_ == nullptr; }
  size_t size() const { return size_; }
  Waiter* front() const { return first_; }

  void push_back(Waiter& waiter) {
    waiter.list = this;
    ++size_;
    if (first_ == nullptr) {
      first_ = waiter.next = waiter.previous = &waiter;
      return;
    }
    waiter.next = first_;
    waiter.previous = first_->previous;
    waiter.previous->next = &waiter;
    first_->previous = &waiter;
  }

  void push_front(Waiter& waiter) {
    push_back(waiter);
    first_ = &waiter;
  }

  void insert_after(Waiter& ahead, Waiter& waiter) {
    Waiter* first = std::exchange(first_, ahead.next);
    push_back(waiter);
    first_ = first;
  }

  void remove(Waiter& waiter) {
    waiter.list = nullptr;
    --size_;
    waiter.previous->next = waiter.next;
    waiter.next->previous = waiter.previous;
    if (first_ == &waiter) first_ = waiter.next != &waiter ? waiter.next : nullptr;
  }

 private:
  Waiter* first_ = nullptr;  // The list is circular.
  size_t size_ = 0;
};

}  // namespace heddle::sched
