// A first-in first-out buffer of bytes in collected memory. It is a field of a heap object, empty
// when zeroed, and has no lock of its own.
#pragma once

#include <algorithm>
#include <cstring>

#include "corelib/object/heap.h"

namespace rb {

class ByteQueue {
 public:
  static constexpr size_t kUsualSize = 8192;

  std::string_view view() const { return {bytes_ + start_, end_ - start_}; }
  size_t size() const { return end_ - start_; }
  bool empty() const { return start_ == end_; }

  // Makes room for at least `extra` more bytes. `owner` contains the queue.
  void reserve(const void* owner, size_t extra) {
    if (room() >= extra) return;
    const std::string_view kept = view();
    if (kept.size() + extra > capacity_ / 2) {
      const size_t capacity = std::max(kUsualSize, kept.size() * 2 + extra);
      store(owner, bytes_, static_cast<char*>(allocate_untraced(capacity)));
      capacity_ = capacity;
    }
    if (!kept.empty()) std::memmove(bytes_, kept.data(), kept.size());
    start_ = 0;
    end_ = kept.size();
  }
  char* free_space() const { return bytes_ + end_; }
  size_t room() const { return capacity_ - end_; }
  void commit(size_t count) { end_ += count; }

  void push(const void* owner, std::string_view bytes) {
    reserve(owner, bytes.size());
    commit(bytes.copy(free_space(), bytes.size()));
  }
  void push_front(const void* owner, std::string_view bytes) {
    const size_t kept = size();
    push(owner, bytes);
    std::rotate(bytes_ + start_, bytes_ + start_ + kept, bytes_ + end_);
  }
  void drop(size_t count) {
    start_ += count;
    if (!empty()) return;
    start_ = end_ = 0;
    // One large read does not pin its memory for the life of the stream.
    if (capacity_ > kLargestKept) *this = {};
  }

 private:
  static constexpr size_t kLargestKept = 32 * kUsualSize;

  char* bytes_;
  size_t start_;
  size_t end_;
  size_t capacity_;
};

}  // namespace rb
