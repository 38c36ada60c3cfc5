#include "corelib/object/buffer.h"

#include <algorithm>
#include <cstdio>

#include "corelib/array/array.h"
#include "corelib/object/lookalike.h"
#include "corelib/string/string.h"

namespace rb {

void ValueBuffer::grow() {
  auto* larger = allocate_lookalike<Value>(capacity_ * 2);
  std::copy_n(data_, size_, larger);
  data_ = larger;
  capacity_ *= 2;
}

bool ValueBuffer::contains(Value value) const { return std::find(begin(), end(), value) != end(); }

Value ValueBuffer::to_array() const { return array_from(data_, size_); }

// There is always room for a NUL after the text.
void TextBuffer::reserve(size_t extra) {
  constexpr size_t kSmallest = 64;
  if (size_ + extra < capacity_) return;
  const size_t capacity = std::max({size_ + extra + 1, capacity_ * 2, kSmallest});
  char* larger = static_cast<char*>(allocate_untraced(capacity));
  std::copy_n(data_, size_, larger);
  data_ = larger;
  capacity_ = capacity;
}

TextBuffer& TextBuffer::operator<<(std::string_view text) {
  reserve(text.size());
  size_ += text.copy(data_ + size_, text.size());
  return *this;
}

void TextBuffer::printf(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
}

void TextBuffer::vprintf(const char* format, va_list arguments) {
  size_t length = 0;
  do {
    reserve(length);
    va_list copy;
    va_copy(copy, arguments);
    length = std::max(std::vsnprintf(data_ + size_, capacity_ - size_, format, copy), 0);
    va_end(copy);
  } while (size_ + length >= capacity_);
  size_ += length;
}

const char* TextBuffer::c_str() {
  reserve(0);
  data_[size_] = '\0';
  return data_;
}

Value TextBuffer::to_string() const { return string_new(view()); }

}  // namespace rb
