// Making, copying, changing, hashing and comparing Strings; string.h has the invariants.
#include "corelib/string/string.h"

#include <algorithm>
#include <array>

#include "corelib/object/convert.h"
#include "corelib/object/error.h"
#include "corelib/string/builder.h"

namespace rb {

hd_type string_type = {.layout = HD_LAYOUT_POINTER_MAP,
                       .name = "String",
                       .pointer_map = 0b11,
                       .flags = HD_TYPE_NO_END_POINTERS};

namespace {

constexpr size_t kMaxLength = size_t{1} << 48;
// Up to this length the bytes lie behind the String, and a copy is cheaper than sharing.
constexpr size_t kShortLength = 224;
constexpr size_t kShortestBorrowed = 512;
constexpr size_t kFirstGrownCapacity = 48;

struct CharacterBuffer {
  StringBuffer buffer;
  char byte;
};

// Every String of one ASCII character starts out with one of these.
constinit std::array<CharacterBuffer, 128> character_buffers = [] {
  std::array<CharacterBuffer, 128> buffers{};
  for (size_t byte = 0; byte < buffers.size(); ++byte) {
    buffers[byte] = {{0, StringState::of(1, Encoding::kUtf8, Content::kAscii).bits},
                     static_cast<char>(byte)};
  }
  return buffers;
}();

size_t round_to_granule(size_t size) { return (size + HD_GRANULE - 1) & -size_t{HD_GRANULE}; }

Content joined_content(Content left, Content right) {
  const auto is_well_formed = [](Content content) {
    return content == Content::kAscii || content == Content::kValid;
  };
  return is_well_formed(left) && is_well_formed(right) ? std::max(left, right) : Content::kUnknown;
}

// What can be told of some bytes without decoding them, and without a long scan.
Content glance_at(std::string_view bytes) {
  return bytes.size() <= kShortLength && ascii::is_ascii(bytes) ? Content::kAscii
                                                                : Content::kUnknown;
}

StringBuffer* buffer_with(std::string_view bytes, size_t capacity) {
  StringBuffer* buffer = allocate_string_buffer(capacity);
  copy_bytes(buffer->bytes(), bytes);
  return buffer;
}

// A buffer with the string's contents that another String may point to as well.
StringBuffer* shareable_buffer(const String* string) {
  StringBuffer* buffer = load(string->buffer);
  if (load(buffer->capacity) == 0) return buffer;
  const StringState state = buffer->state();
  if (state.length() > kShortLength) {
    __atomic_store_n(&buffer->capacity, 0, __ATOMIC_RELAXED);
    return buffer;
  }
  StringBuffer* copy = buffer_with(buffer->view(state), state.length());
  copy->set_state(state);
  return copy;
}

// Borrowing makes the owner copy itself on its next change, which a long part pays for.
bool is_worth_borrowing(std::string_view part, StringState whole) {
  return part.size() >= kShortestBorrowed && part.size() >= whole.length() / 2;
}

// `part` lies in `owner`.
StringBuffer* borrow(StringBuffer* owner, StringState state, std::string_view part) {
  if (load(owner->capacity) != 0) __atomic_store_n(&owner->capacity, 0, __ATOMIC_RELAXED);
  auto* buffer =
      static_cast<StringBuffer*>(allocate_conservative(sizeof(StringBuffer) + sizeof(char*)));
  *reinterpret_cast<const char**>(buffer + 1) = part.data();
  const Content content = state.content() == Content::kAscii ? Content::kAscii : Content::kUnknown;
  buffer->state_bits =
      StringState::of(part.size(), state.encoding(), content).bits | StringState::kBorrowed;
  return buffer;
}

[[gnu::noinline]] void append_in_new_buffer(String* string, std::string_view present,
                                            std::string_view added, StringState state) {
  const size_t capacity = std::max({state.length(), 2 * present.size(), kFirstGrownCapacity});
  StringBuffer* grown = buffer_with(present, capacity);
  copy_bytes(grown->bytes() + present.size(), added);
  grown->set_state(state);
  store(string, string->buffer, grown);
}

// `content` describes `added` in `encoding`, which the whole string then has.
inline void append(String* string, std::string_view added, Encoding encoding, Content content) {
  StringBuffer* buffer = load(string->buffer);
  const StringState before = buffer->state();
  const StringState after = StringState::of(before.length() + added.size(), encoding,
                                            joined_content(before.content(), content));
  // Equality would let an empty addition write to a shared buffer that is empty.
  if (after.length() >= load(buffer->capacity)) [[unlikely]] {
    return append_in_new_buffer(string, buffer->view(before), added, after);
  }
  copy_bytes(buffer->bytes() + before.length(), added);
  buffer->set_state(after);
}

// In a buffer that is not shared.
void overwrite_byte(StringBuffer* buffer, StringState before, size_t offset, char byte) {
  buffer->bytes()[offset] = byte;
  if (before.content() == Content::kAscii && static_cast<uint8_t>(byte) <= INT8_MAX) return;
  buffer->set_state(StringState::of(before.length(), before.encoding(), Content::kUnknown));
}

uint64_t fold_multiply(uint64_t left, uint64_t right) {
  const __uint128_t product = static_cast<__uint128_t>(left) * right;
  return static_cast<uint64_t>(product >> 64) ^ static_cast<uint64_t>(product);
}

}  // namespace

Content StringBuffer::classify(StringState state) {
  const Content content = rb::classify(view(state), state.encoding());
  // A plain store could undo an append that came in between.
  __atomic_compare_exchange_n(&state_bits, &state.bits, state.bits | static_cast<uint64_t>(content),
                              false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return content;
}

StringBuffer* allocate_string_buffer(size_t capacity) {
  if (capacity > kMaxLength) raise_no_memory();
  capacity = round_to_granule(std::max<size_t>(capacity, 1));
  auto* buffer = static_cast<StringBuffer*>(allocate_untraced(sizeof(StringBuffer) + capacity));
  buffer->capacity = capacity;
  return buffer;
}

String* string_allocate(size_t length, Encoding encoding, Content content) {
  const StringState state = StringState::of(length, encoding, content);
  if (length > kShortLength) [[unlikely]] {
    StringBuffer* buffer = allocate_string_buffer(length);
    buffer->state_bits = state.bits;
    return string_from_buffer(buffer);
  }
  // With a byte to spare, a pointer to the end of the text is still inside the String.
  const size_t room = round_to_granule(length + 1);
  auto* string = static_cast<String*>(
      hd_alloc_inline(&string_type, sizeof(String) + sizeof(StringBuffer) + room));
  string->header = reinterpret_cast<uintptr_t>(cString);
  string->buffer = reinterpret_cast<StringBuffer*>(string + 1);
  *string->buffer = {room - 1, state.bits};
  return string;
}

String* string_new(std::string_view bytes, Encoding encoding, Content content) {
  if (bytes.size() == 1 && encoding == Encoding::kUtf8) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    if (byte < character_buffers.size()) return string_from_buffer(&character_buffers[byte].buffer);
  }
  if (content == Content::kUnknown) content = glance_at(bytes);
  String* string = string_allocate(bytes.size(), encoding, content);
  copy_bytes(string->buffer->bytes(), bytes);
  return string;
}

String* string_dup(const String* string) {
  StringBuffer* buffer = load(string->buffer);
  const StringState state = buffer->state();
  if (state.length() > kShortLength || load(buffer->capacity) == 0) {
    return string_from_buffer(shareable_buffer(string));
  }
  return string_new(buffer->view(state), state.encoding(), state.content());
}

String* string_frozen(String* string) {
  if (string->frozen()) return string;
  String* copy = string_dup(string);
  copy->header |= HeapObject::kFrozenBit;
  return copy;
}

String* string_from_slice(const Text& text, size_t offset, size_t size) {
  return string_new(text.bytes.substr(std::min(offset, text.size()), size), text.encoding,
                    text.is_ascii() ? Content::kAscii : Content::kUnknown);
}

String* string_substring(const String* string, size_t offset, size_t size) {
  StringBuffer* buffer = load(string->buffer);
  const StringState state = buffer->state();
  const std::string_view part = buffer->view(state).substr(std::min(offset, state.length()), size);
  if (is_worth_borrowing(part, state)) return string_from_buffer(borrow(buffer, state, part));
  return string_new(part, state.encoding(),
                    state.content() == Content::kAscii ? Content::kAscii : Content::kUnknown);
}

String* symbol_to_string(Value symbol) {
  const std::string_view name = symbol_name(symbol);
  if (ascii::is_ascii(name)) return string_new(name, Encoding::kUsAscii, Content::kAscii);
  return string_new(name, utf8::is_valid(name) ? Encoding::kUtf8 : Encoding::kBinary);
}

Value string_to_symbol(const String* string) {
  const Text text = string->text();
  if (!text.is_valid()) {
    raise(eEncodingError, "invalid symbol in encoding %s :%s", encoding_description(text.encoding),
          inspect_cstr(string));
  }
  return intern(text.bytes);
}

const char* string_cstr(const String* string) {
  const std::string_view bytes = string->view();
  if (bytes.find('\0') != std::string_view::npos)
    raise(eArgumentError, "string contains null byte");
  return buffer_with(bytes, bytes.size() + 1)->bytes();
}

void string_append(String* string, const String* other) {
  check_frozen(string);
  const Text added = other->text();
  Encoding encoding = string->encoding();
  if (encoding != added.encoding && !added.is_ascii()) [[unlikely]] {
    encoding = common_encoding(string->text(), added);
  }
  append(string, added.bytes, encoding, added.content);
}

void string_append_bytes(String* string, std::string_view bytes) {
  check_frozen(string);
  append(string, bytes, string->encoding(), glance_at(bytes));
}

void string_assign(String* string, std::string_view bytes, Encoding encoding) {
  check_frozen(string);
  const StringState state = StringState::of(bytes.size(), encoding, glance_at(bytes));
  StringBuffer* buffer = load(string->buffer);
  const size_t capacity = load(buffer->capacity);
  if (capacity == 0 || bytes.size() > capacity) {
    buffer = buffer_with(bytes, bytes.size());
    buffer->set_state(state);
    return store(string, string->buffer, buffer);
  }
  copy_bytes(buffer->bytes(), bytes);
  buffer->set_state(state);
}

void string_replace(String* string, const String* other) {
  check_frozen(string);
  if (string != other) store(string, string->buffer, shareable_buffer(other));
}

void string_set_encoding(String* string, Encoding encoding) {
  check_frozen(string);
  StringBuffer* buffer = load(string->buffer);
  const StringState state = buffer->state();
  if (state.encoding() == encoding) return;
  if (load(buffer->capacity) == 0) {
    return string_assign(string, buffer->view(state), encoding);
  }
  const bool is_ascii = state.content() == Content::kAscii;
  buffer->set_state(
      StringState::of(state.length(), encoding, is_ascii ? Content::kAscii : Content::kUnknown));
}

void string_splice(String* string, size_t offset, size_t size, std::string_view bytes) {
  check_frozen(string);
  StringBuffer* buffer = load(string->buffer);
  const StringState before = buffer->state();
  if (size == 1 && bytes.size() == 1 && offset < before.length() && load(buffer->capacity) != 0) {
    return overwrite_byte(buffer, before, offset, bytes[0]);
  }
  const std::string_view present = buffer->view(before);
  const std::string_view head = present.substr(0, offset);
  const std::string_view tail =
      present.substr(head.size() + std::min(size, present.size() - head.size()));
  const size_t length = head.size() + bytes.size() + tail.size();
  if (length == tail.size() && length < present.size() && is_worth_borrowing(tail, before)) {
    return store(string, string->buffer, borrow(buffer, before, tail));
  }
  const bool stays_ascii = before.content() == Content::kAscii && ascii::is_ascii(bytes);
  const size_t capacity = load(buffer->capacity);
  const bool overlaps =
      bytes.data() >= present.data() && bytes.data() < present.data() + present.size();

  StringBuffer* target = buffer;
  if (capacity == 0 || length > capacity || overlaps) {
    target = buffer_with(head, length > present.size() ? length + length / 2 : length);
  }
  char* tail_target = target->bytes() + head.size() + bytes.size();
  if (tail_target != tail.data()) copy_bytes(tail_target, tail);
  copy_bytes(target->bytes() + head.size(), bytes);
  target->set_state(StringState::of(length, before.encoding(),
                                    stays_ascii ? Content::kAscii : Content::kUnknown));
  if (target != buffer) store(string, string->buffer, target);
}

String* string_interpolate(const Value* parts, size_t count) {
  StringBuilder builder;
  for (size_t i = 0; i < count; ++i) builder.append_to_s(parts[i]);
  return builder.finish();
}

String* string_plus(const String* left, const String* right) {
  const Text first = left->text();
  const Text second = right->text();
  const Encoding encoding =
      first.encoding == second.encoding ? first.encoding : common_encoding(first, second);
  String* sum = string_allocate(first.size() + second.size(), encoding,
                                joined_content(first.content, second.content));
  copy_bytes(sum->buffer->bytes(), first.bytes);
  copy_bytes(sum->buffer->bytes() + first.size(), second.bytes);
  return sum;
}

// Folds in 16 bytes at a time. The last two words overlap what came before, or each other.
uint64_t hash_bytes(std::string_view bytes) {
  constexpr uint64_t kLeftSalt = 0x243F6A8885A308D3;
  constexpr uint64_t kRightSalt = 0x13198A2E03707344;
  const char* start = bytes.data();
  const size_t size = bytes.size();
  uint64_t state = kRightSalt + size;
  uint64_t left = 0;
  uint64_t right = 0;
  if (size >= 8) {
    for (size_t offset = 0; offset + 16 < size; offset += 16) {
      state += fold_multiply(load_unaligned<uint64_t>(start + offset) ^ kLeftSalt,
                             load_unaligned<uint64_t>(start + offset + 8) ^ state);
    }
    left = load_unaligned<uint64_t>(start + (size > 16 ? size - 16 : 0));
    right = load_unaligned<uint64_t>(start + size - 8);
  } else if (size >= 4) {
    left = load_unaligned<uint32_t>(start);
    right = load_unaligned<uint32_t>(start + size - 4);
  } else if (size > 0) {
    left = load_unaligned<uint8_t>(start) << 16 | load_unaligned<uint8_t>(start + size / 2) << 8 |
           load_unaligned<uint8_t>(start + size - 1);
  }
  return hash_word(fold_multiply(left ^ kLeftSalt, right ^ state) + size);
}

int string_compare(const String* left, const String* right) {
  const std::string_view ours = left->view();
  const std::string_view theirs = right->view();
  if (!ours.empty() && !theirs.empty() && ours[0] != theirs[0]) {
    return static_cast<uint8_t>(ours[0]) < static_cast<uint8_t>(theirs[0]) ? -1 : 1;
  }
  const int order = ours.compare(theirs);
  if (order != 0) return order < 0 ? -1 : 1;
  if (string_equal(left, right)) return 0;
  // Ruby numbers its encodings with binary first.
  return left->encoding() == Encoding::kBinary || right->encoding() == Encoding::kUsAscii ? -1 : 1;
}

}  // namespace rb
