// Loads, copies and comparisons of the few bytes that most strings have, without a library call.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace rb {

template <class Word>
Word load_unaligned(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof(Word));
  return word;
}

// Copies the first and the last Word, which between them cover all the bytes.
template <class Word>
void copy_ends(char* to, std::string_view from) {
  const size_t last_offset = from.size() - sizeof(Word);
  const auto first = load_unaligned<Word>(&from[0]);
  const auto last = load_unaligned<Word>(&from[last_offset]);
  std::memcpy(to, &first, sizeof(Word));
  std::memcpy(to + last_offset, &last, sizeof(Word));
}

// memmove, without the call for the few bytes that most strings have.
inline void copy_bytes(char* to, std::string_view from) {
  const size_t size = from.size();
  if (size > 16) {
    std::memmove(to, from.data(), size);
  } else if (size >= 8) {
    copy_ends<uint64_t>(to, from);
  } else if (size >= 4) {
    copy_ends<uint32_t>(to, from);
  } else if (size >= 2) {
    copy_ends<uint16_t>(to, from);
  } else if (size == 1) {
    *to = from[0];
  }
}

template <class Word>
bool equal_ends(std::string_view left, std::string_view right) {
  const size_t last = left.size() - sizeof(Word);
  return ((load_unaligned<Word>(&left[0]) ^ load_unaligned<Word>(&right[0])) |
          (load_unaligned<Word>(&left[last]) ^ load_unaligned<Word>(&right[last]))) == 0;
}

inline bool equal_bytes(std::string_view left, std::string_view right) {
  const size_t size = left.size();
  if (size != right.size()) return false;
  if (size > 16) return left == right;
  if (size >= 8) return equal_ends<uint64_t>(left, right);
  if (size >= 4) return equal_ends<uint32_t>(left, right);
  if (size >= 2) return equal_ends<uint16_t>(left, right);
  return size == 0 || left[0] == right[0];
}

}  // namespace rb
