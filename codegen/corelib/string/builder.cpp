// StringBuilder's growth, and the conversions of values that interpolation and `inspect` use.
#include "corelib/string/builder.h"

#include <algorithm>
#include <charconv>

#include "corelib/numeric/number_text.h"
#include "corelib/object/convert.h"
#include "corelib/string/internal.h"

namespace rb {
namespace {

// Set once the program has redefined the method, after which the builder calls it.
uint8_t to_s_redefined;

}  // namespace

void watch_builtin_to_s() {
  for (Class* klass : {cInteger, cFloat, cSymbol}) watch_method(klass, "to_s"_sym, &to_s_redefined);
}

void StringBuilder::grow(size_t extra) {
  const size_t needed = extra > SIZE_MAX - size_ ? SIZE_MAX : size_ + extra;
  StringBuffer* buffer = allocate_string_buffer(std::max(needed, 2 * capacity_));
  std::memcpy(buffer->bytes(), data_, size_);
  data_ = buffer->bytes();
  capacity_ = buffer->capacity;
}

void StringBuilder::adopt_encoding(const Text& text) {
  encoding_ = common_encoding({view(), encoding_, classify(view(), encoding_)}, text);
}

void StringBuilder::append_integer(int64_t number) {
  constexpr size_t kLongest = 20;
  char* digits = extend(kLongest);
  size_ = std::to_chars(digits, digits + kLongest, number).ptr - data_;
}

void StringBuilder::append_codepoint(uint32_t codepoint) {
  size_ -= utf8::kMaxLength - utf8::encode(codepoint, extend(utf8::kMaxLength));
}

void StringBuilder::append_to_s(Value value) {
  if (is<String>(value)) return append(as<String>(value));
  if (load(to_s_redefined) == 0) {
    if (value.is_fixnum()) return append_integer(value.as_fixnum());
    if (value.is_flonum()) return append_float(*this, value.as_flonum());
    if (value.is_symbol() && encoding_ == Encoding::kUtf8) return append(symbol_name(value));
  }
  append(to_s(value));
}

void StringBuilder::append_inspect(Value value) { append(inspect(value)); }

String* StringBuilder::finish() {
  String* string;
  if (data_ == inline_ || size_ < capacity_ / 2) {
    string = string_new(view(), encoding_);
  } else {
    StringBuffer* buffer = reinterpret_cast<StringBuffer*>(data_) - 1;
    buffer->set_state(StringState::of(size_, encoding_, Content::kUnknown));
    string = string_from_buffer(buffer);
    data_ = inline_;
    capacity_ = kInlineCapacity;
  }
  size_ = 0;
  return string;
}

}  // namespace rb
