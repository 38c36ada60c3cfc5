// String: its layout, and what the rest of corelib needs to make, read and extend one.
//
// Invariants, which keep races memory-safe:
//   S1. A String is one pointer to a buffer. The length lives in the buffer, so the two agree.
//   S2. A buffer's length never exceeds the bytes that were allocated for it.
//   S3. A buffer of capacity 0 is shared or static. Its bytes, length and encoding never change; a
//       writer replaces it with a copy.
//   S4. A buffer that borrows its bytes has capacity 0, and so has the one that owns them.
// A view points into collected memory and keeps it alive; it stays readable whatever happens to the
// string. No NUL follows the bytes.
#pragma once

#include <cstring>
#include <string_view>

#include "corelib/object/object.h"
#include "corelib/string/bytes.h"
#include "corelib/string/text.h"

namespace rb {

// Length, encoding and content in one word, so that they change together.
struct StringState {
  static constexpr int kEncodingShift = 2;
  static constexpr int kLengthShift = 8;
  // A pointer into another buffer stands in the place of the bytes.
  static constexpr uint64_t kBorrowed = 16;

  uint64_t bits;

  static constexpr StringState of(size_t length, Encoding encoding, Content content) {
    return {length << kLengthShift | static_cast<uint64_t>(encoding) << kEncodingShift |
            static_cast<uint64_t>(content)};
  }
  constexpr size_t length() const { return bits >> kLengthShift; }
  constexpr Encoding encoding() const { return static_cast<Encoding>(bits >> kEncodingShift & 3); }
  constexpr Content content() const { return static_cast<Content>(bits & 3); }
};

// The bytes follow. A compiled literal is such a record in static memory, with capacity 0; it may
// be read-only if its content is not kUnknown.
struct StringBuffer {
  uint64_t capacity;
  uint64_t state_bits;

  // For writing. Reading goes through `view`.
  char* bytes() { return reinterpret_cast<char*>(this + 1); }
  std::string_view view(StringState state) {
    if ((state.bits & StringState::kBorrowed) == 0) [[likely]]
      return {bytes(), state.length()};
    return {*reinterpret_cast<const char**>(this + 1), state.length()};
  }
  // Acquire and release, so that a reader who sees a length sees the bytes before it.
  StringState state() const { return {load(state_bits)}; }
  void set_state(StringState state) { __atomic_store_n(&state_bits, state.bits, __ATOMIC_RELEASE); }
  // Scans the bytes, and remembers the result unless the state has changed meanwhile.
  Content classify(StringState state);
};

// The state word of a literal that is ASCII, or else is classified on first use.
constexpr uint64_t string_literal_state(std::string_view bytes,
                                        Encoding encoding = Encoding::kUtf8) {
  Content content = Content::kAscii;
  for (const char byte : bytes) {
    if (static_cast<uint8_t>(byte) > 0x7F) content = Content::kUnknown;
  }
  return StringState::of(bytes.size(), encoding, content).bits;
}

// A short string's first buffer lies right behind it, in the same allocation.
struct String : HeapObject {
  StringBuffer* buffer;  // Never null.

  std::string_view view() const {
    StringBuffer* current = load(buffer);
    return current->view(current->state());
  }
  size_t size() const { return view().size(); }
  Encoding encoding() const { return load(buffer)->state().encoding(); }
  Text text() const {
    StringBuffer* current = load(buffer);
    const StringState state = current->state();
    const Content content = state.content();
    return {current->view(state), state.encoding(),
            content == Content::kUnknown ? current->classify(state) : content};
  }
};

// For Strings: only the first two words are pointers.
extern hd_type string_type;

// Raises ArgumentError for a size that no string can have.
StringBuffer* allocate_string_buffer(size_t capacity);

inline String* string_from_buffer(StringBuffer* buffer) {
  auto* string = static_cast<String*>(hd_alloc_inline(&string_type, sizeof(String)));
  string->header = reinterpret_cast<uintptr_t>(cString);
  string->buffer = buffer;
  return string;
}

String* string_new(std::string_view bytes = {}, Encoding encoding = Encoding::kUtf8,
                   Content content = Content::kUnknown);
inline String* string_new_binary(std::string_view bytes) {
  return string_new(bytes, Encoding::kBinary);
}
// A string of `length` zero bytes, to be filled through `buffer->bytes()` before anyone reads it.
String* string_allocate(size_t length, Encoding encoding, Content content = Content::kUnknown);
// A new String with the same contents, never frozen. Long contents are shared until one is changed.
String* string_dup(const String* string);
// `string` if it is frozen, or else a frozen copy: what a Hash keeps as its key.
String* string_frozen(String* string);
// The characters in a range of bytes, which is cut to fit.
String* string_from_slice(const Text& text, size_t offset, size_t size = Text::kNotFound);
// The same, but a slice that is long, and most of the string, borrows its bytes.
String* string_substring(const String* string, size_t offset, size_t size = Text::kNotFound);
// Symbol#to_s and String#to_sym.
String* symbol_to_string(Value symbol);
Value string_to_symbol(const String* string);
// A collected copy with a NUL after it. Raises ArgumentError if the string contains one.
const char* string_cstr(const String* string);

// These raise FrozenError. string_append is `<<`, and may raise Encoding::CompatibilityError;
// the others take bytes as they are.
void string_append(String* string, const String* other);
void string_append_bytes(String* string, std::string_view bytes);
void string_assign(String* string, std::string_view bytes, Encoding encoding);
void string_replace(String* string, const String* other);
void string_set_encoding(String* string, Encoding encoding);
// Puts `bytes` in the place of `size` bytes at `offset`. The range is cut to fit.
void string_splice(String* string, size_t offset, size_t size, std::string_view bytes);

// "#{a}#{b}": a new String from the parts, each through `to_s`.
String* string_interpolate(const Value* parts, size_t count);
String* string_plus(const String* left, const String* right);
String* string_inspect(const String* string);
String* symbol_inspect(Value symbol);
// Kernel#format. Keywords are the last argument.
String* string_format(const String* format, const Value* arguments, size_t count);
// String#succ, and the strings of String#upto and Range#each; `visit` returns false to stop.
String* string_succ(const String* string);
void string_upto(const String* first, const String* last, bool exclusive,
                 bool (*visit)(void* data, String* each), void* data);

uint64_t hash_bytes(std::string_view bytes);
inline uint64_t string_hash(const String* string) { return hash_bytes(string->view()); }
// Equal bytes in different encodings are equal only if they are ASCII.
inline bool string_equal(const String* left, const String* right) {
  if (!equal_bytes(left->view(), right->view())) return false;
  return left->encoding() == right->encoding() || left->text().is_ascii();
}
// -1, 0 or 1.
int string_compare(const String* left, const String* right);

// The Encoding object, and the reverse from one or from a name (else ArgumentError).
Value encoding_object(Encoding encoding);
Encoding to_encoding(Value encoding_or_name);
// The encoding of the two joined. Raises Encoding::CompatibilityError if there is none.
Encoding common_encoding(const Text& left, const Text& right);

}  // namespace rb
