// A growable stack of marked objects whose pointers have not been followed yet.
#pragma once

#include <algorithm>
#include <utility>

#include "gc/layout.h"
#include "platform/allocator.h"

namespace heddle::gc {

// The address of a small object, or that of a piece of a large one plus kPieceTag.
using Gray = uintptr_t;
constexpr Gray kPieceTag = 1;

// Not a Vector, whose push_back compilers decline to inline into the marking loop.
class MarkStack {
 public:
  MarkStack() = default;
  MarkStack(const MarkStack&) = delete;
  ~MarkStack() { platform::deallocate(bottom_); }

  bool empty() const { return top_ == bottom_; }
  size_t size() const { return top_ - bottom_; }

  void push(Gray gray) {
    if (top_ == limit_) [[unlikely]] {
      grow();
    }
    *top_++ = gray;
  }
  Gray pop() { return *--top_; }

  // For a loop that keeps the top in a register.
  Gray* bottom() const { return bottom_; }
  Gray* limit() const { return limit_; }
  Gray* top() const { return top_; }
  void set_top(Gray* top) { top_ = top; }

  void swap(MarkStack& other) noexcept {
    std::swap(bottom_, other.bottom_);
    std::swap(top_, other.top_);
    std::swap(limit_, other.limit_);
  }

  // Moves the top `count` entries. All of them go in constant time if `to` is empty.
  void move_to(MarkStack& to, size_t count) {
    if (count == size() && to.empty()) return swap(to);
    for (const Gray* gray = top_ - count; gray != top_; ++gray) to.push(*gray);
    top_ -= count;
  }

  // Moves every other one of the top `count` entries. The deeper an entry, the more work it tends
  // to stand for, so this divides the work better than a cut would.
  void deal_to(MarkStack& to, size_t count) {
    const Gray* const end = top_;
    top_ -= count;
    const Gray* gray = top_;
    for (size_t i = 0; gray != end; ++i, ++gray) (i % 2 == 0 ? to : *this).push(*gray);
  }

  // Frees the memory of an empty stack that one collection made large.
  void shrink() {
    if (empty() && static_cast<size_t>(limit_ - bottom_) > kCapacityToKeep) MarkStack().swap(*this);
  }

 private:
  static constexpr size_t kFirstCapacity = 256;
  static constexpr size_t kCapacityToKeep = 64 * kKiB;

  [[gnu::noinline]] void grow() {
    const size_t capacity = std::max<size_t>(2 * (limit_ - bottom_), kFirstCapacity);
    Gray* entries = platform::Allocator<Gray>().allocate(capacity);
    top_ = std::copy(bottom_, top_, entries);
    platform::deallocate(std::exchange(bottom_, entries));
    limit_ = entries + capacity;
  }

  Gray* bottom_ = nullptr;
  Gray* top_ = nullptr;
  Gray* limit_ = nullptr;
};

}  // namespace heddle::gc
