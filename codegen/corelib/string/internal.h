// What the files that define String's methods share.
#pragma once

#include "corelib/object/control.h"
#include "corelib/object/define.h"
#include "corelib/string/builder.h"
#include "corelib/string/string.h"

namespace rb {

struct Array;

extern Class* eCompatibilityError;

// A range of bytes.
struct Span {
  size_t begin;
  size_t end;

  size_t size() const { return end - begin; }
};

inline String* string_from_span(const Text& text, Span span) {
  return string_from_slice(text, span.begin, span.size());
}

// `to_str`, without the call for a String.
inline String* string_argument(Value value) {
  return is<String>(value) ? as<String>(value) : to_str(value);
}

// The text of an argument that is to be compared or joined with `text`.
inline Text compatible_text(const Text& text, Value argument) {
  const Text other = string_argument(argument)->text();
  if (other.encoding != text.encoding) [[unlikely]]
    common_encoding(text, other);
  return other;
}

// Raises ArgumentError unless the text is valid in its encoding.
void require_valid(const Text& text);
// Raises IndexError if a byte offset is inside a character.
void require_boundary(const Text& text, size_t offset);

// Replaces some bytes by another String's, and takes their common encoding.
void replace_span(String* string, Span span, const String* replacement);

// String#-@: a frozen equal string, usually the same one as last time.
String* string_deduplicate(String* string);

// A copy for a loop that runs a block, which may change the original.
inline Text stable_text(String* string) { return string_frozen(string)->text(); }

// Where methods such as `lines` and `split` put their pieces: a block, or else a new Array.
class Pieces {
 public:
  explicit Pieces(Block block, size_t expected = 0);

  void add(Value piece);
  // The Array, or with a block the receiver.
  Value result(Value receiver) const;

 private:
  Block block_;
  Array* array_ = nullptr;
};

// The method `name!` for a function that returns a changed copy: it gives nil if nothing changed.
template <auto Transform>
struct InPlace;
template <class... Parameters, String* (*Transform)(String*, Parameters...)>
struct InPlace<Transform> {
  static String* apply(String* self, Parameters... parameters) {
    check_frozen(self);
    const String* changed = Transform(self, parameters...);
    if (changed->view() == self->view()) return nullptr;
    string_replace(self, changed);
    return self;
  }
};

template <auto Transform>
void def_transform(const char* name, const char* in_place_name) {
  def(cString, name, Transform);
  def(cString, in_place_name, InPlace<Transform>::apply);
}

// Each defines the methods of one file.
void define_encodings();
void define_string_case();
void define_string_indexing();
void define_string_searching();
void define_string_splitting();
void define_string_succession();
void define_string_translation();
void define_string_trimming();
void define_format();
void define_pack();
void define_unpack();

// Lets StringBuilder format numbers and symbols directly until their `to_s` is redefined.
void watch_builtin_to_s();

}  // namespace rb
