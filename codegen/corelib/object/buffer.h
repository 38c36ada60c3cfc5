// Growable scratch buffers in collected memory. They have no destructors, so a frame that holds one
// may be jumped over or abandoned. The handle itself must be on the stack of the only fiber that
// uses it.
#pragma once

#include <cstdarg>

#include "corelib/object/heap.h"

namespace rb {

class ValueBuffer {
 public:
  ValueBuffer() = default;
  ValueBuffer(const ValueBuffer&) = delete;
  ValueBuffer& operator=(const ValueBuffer&) = delete;

  void push(Value value) {
    if (size_ == capacity_) [[unlikely]]
      grow();
    set(size_++, value);
  }
  void append(const Value* values, size_t count) {
    for (size_t i = 0; i < count; ++i) push(load(values[i]));
  }
  void set(size_t index, Value value) {
    if (data_ == inline_) {
      inline_[index] = value;
    } else {
      store(data_, data_[index], value);
    }
  }
  Value pop() { return data_[--size_]; }
  void clear() { size_ = 0; }
  bool contains(Value value) const;  // By identity.

  Value operator[](size_t index) const { return data_[index]; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const Value* data() const { return data_; }
  const Value* begin() const { return data_; }
  const Value* end() const { return data_ + size_; }

  Value to_array() const;

 private:
  static constexpr size_t kInlineCapacity = 8;

  void grow();

  Value inline_[kInlineCapacity];
  Value* data_ = inline_;
  size_t size_ = 0;
  size_t capacity_ = kInlineCapacity;
};

class TextBuffer {
 public:
  TextBuffer() = default;
  TextBuffer(const TextBuffer&) = delete;
  TextBuffer& operator=(const TextBuffer&) = delete;

  TextBuffer& operator<<(std::string_view text);
  TextBuffer& operator<<(char byte) { return *this << std::string_view(&byte, 1); }
  [[gnu::format(printf, 2, 3)]] void printf(const char* format, ...);
  [[gnu::format(printf, 2, 0)]] void vprintf(const char* format, va_list arguments);
  void truncate(size_t size) { size_ = size; }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // These point into collected memory, and may outlive the buffer.
  std::string_view view() const { return {data_, size_}; }
  const char* c_str();

  Value to_string() const;  // A new UTF-8 String.

 private:
  void reserve(size_t extra);

  char* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace rb
