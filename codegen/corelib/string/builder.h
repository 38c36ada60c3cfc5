// StringBuilder: collects the pieces of a new String, on the stack while they are short and in
// collected memory after that. It has no destructor, and must itself be on the stack.
#pragma once

#include <cstring>

#include "corelib/string/string.h"

namespace rb {

class StringBuilder {
 public:
  explicit StringBuilder(Encoding encoding = Encoding::kUtf8) : encoding_(encoding) {}
  StringBuilder(const StringBuilder&) = delete;
  StringBuilder& operator=(const StringBuilder&) = delete;

  // Bytes, taken as they are.
  void append(char byte) { *extend(1) = byte; }
  void append(std::string_view bytes) { copy_bytes(extend(bytes.size()), bytes); }
  void append_repeated(char byte, size_t count) { std::memset(extend(count), byte, count); }
  void append_integer(int64_t number);
  // In UTF-8.
  void append_codepoint(uint32_t codepoint);

  // Characters: these may change the encoding, or raise Encoding::CompatibilityError.
  void append(const Text& text) {
    if (text.encoding != encoding_ && !text.is_ascii()) [[unlikely]]
      adopt_encoding(text);
    append(text.bytes);
  }
  void append(const String* string) { append(string->text()); }
  // `value.to_s` and `value.inspect`, which may run Ruby code.
  void append_to_s(Value value);
  void append_inspect(Value value);

  // Adds `count` bytes, for the caller to fill.
  char* extend(size_t count) {
    if (count > capacity_ - size_) [[unlikely]]
      grow(count);
    size_ += count;
    return data_ + size_ - count;
  }
  void truncate(size_t size) { size_ = size; }
  void upcase_ascii() { std::transform(data_, data_ + size_, data_, ascii::to_upper); }

  size_t size() const { return size_; }
  // Valid until the next change, and no longer than the builder.
  std::string_view view() const { return {data_, size_}; }
  Encoding encoding() const { return encoding_; }
  void set_encoding(Encoding encoding) { encoding_ = encoding; }

  // Takes the contents, and leaves the builder empty.
  String* finish();

 private:
  static constexpr size_t kInlineCapacity = 128;

  void grow(size_t extra);
  void adopt_encoding(const Text& text);

  char* data_ = inline_;  // Or the bytes of a StringBuffer.
  size_t size_ = 0;
  size_t capacity_ = kInlineCapacity;
  Encoding encoding_;
  char inline_[kInlineCapacity];
};

}  // namespace rb
