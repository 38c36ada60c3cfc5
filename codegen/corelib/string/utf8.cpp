// UTF-8 decoding and validation, and scans that take a word at a time.
#include "corelib/string/utf8.h"

#include <algorithm>
#include <cstring>

namespace rb {
namespace {

constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kBlock = 240;
constexpr uint64_t kLowBits = 0x0101010101010101;
constexpr uint64_t kHighBits = kLowBits << 7;

uint64_t load_word(const char* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, kWord);
  return word;
}

// The number of bytes of `word` that are not continuation bytes (10xxxxxx).
size_t count_leads(uint64_t word) {
  const uint64_t one_per_lead = ((~word >> 7) | (word >> 6)) & kLowBits;
  return (one_per_lead * kLowBits) >> 56;
}

// The same for kBlock bytes, in a form that compilers vectorise.
size_t count_leads_in_block(const char* bytes) {
  uint8_t count = 0;
  for (size_t i = 0; i < kBlock; ++i) count += utf8::is_continuation(bytes[i]) ? 0 : 1;
  return count;
}

// What a lead byte demands. The second byte's range excludes overlong forms and surrogates.
struct Sequence {
  uint8_t length;  // 0 if no sequence starts this way.
  uint8_t second_min = 0x80;
  uint8_t second_max = 0xBF;
};

Sequence sequence_for(uint8_t lead) {
  if (lead < 0xC2 || lead > 0xF4) return {0};
  if (lead < 0xE0) return {2};
  if (lead == 0xE0) return {3, 0xA0, 0xBF};
  if (lead == 0xED) return {3, 0x80, 0x9F};
  if (lead < 0xF0) return {3};
  if (lead == 0xF0) return {4, 0x90, 0xBF};
  if (lead == 0xF4) return {4, 0x80, 0x8F};
  return {4};
}

size_t well_formed_prefix(std::string_view bytes, size_t offset, Sequence sequence) {
  const size_t limit = std::min<size_t>(sequence.length, bytes.size() - offset);
  if (limit < 2) return 1;
  const auto second = static_cast<uint8_t>(bytes[offset + 1]);
  if (second < sequence.second_min || second > sequence.second_max) return 1;
  size_t length = 2;
  while (length < limit && utf8::is_continuation(bytes[offset + length])) ++length;
  return length;
}

}  // namespace

size_t ascii::prefix_length(std::string_view bytes) {
  size_t offset = 0;
  while (offset + kWord <= bytes.size() && (load_word(&bytes[offset]) & kHighBits) == 0) {
    offset += kWord;
  }
  // The last word overlaps those that were read.
  const bool only_tail_left = offset > 0 && offset + kWord > bytes.size();
  if (only_tail_left && (load_word(&bytes[bytes.size() - kWord]) & kHighBits) == 0)
    return bytes.size();
  while (offset < bytes.size() && static_cast<uint8_t>(bytes[offset]) < 0x80) ++offset;
  return offset;
}

bool ascii::equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](char a, char b) { return to_lower(a) == to_lower(b); });
}

utf8::Char utf8::decode_multibyte(std::string_view bytes, size_t offset) {
  const auto lead = static_cast<uint8_t>(bytes[offset]);
  const Sequence sequence = sequence_for(lead);
  if (well_formed_prefix(bytes, offset, sequence) != sequence.length) return {lead, 1, false};
  uint32_t codepoint = lead & (0x7FU >> sequence.length);
  for (size_t i = 1; i < sequence.length; ++i) {
    codepoint = codepoint << 6 | (bytes[offset + i] & 0x3F);
  }
  return {codepoint, sequence.length, true};
}

size_t utf8::truncated_length(std::string_view bytes, size_t offset) {
  return well_formed_prefix(bytes, offset, sequence_for(bytes[offset]));
}

size_t utf8::encode(uint32_t codepoint, char* out) {
  if (codepoint < 0x80) {
    out[0] = static_cast<char>(codepoint);
    return 1;
  }
  const size_t length = codepoint < 0x800 ? 2 : codepoint < 0x10000 ? 3 : 4;
  for (size_t i = length - 1; i > 0; --i) {
    out[i] = static_cast<char>(0x80 | (codepoint & 0x3F));
    codepoint >>= 6;
  }
  out[0] = static_cast<char>((0xFF00 >> length) | codepoint);
  return length;
}

bool utf8::is_valid(std::string_view bytes) {
  while (true) {
    bytes.remove_prefix(ascii::prefix_length(bytes));
    if (bytes.empty()) return true;
    const Char next = decode_multibyte(bytes, 0);
    if (!next.valid) return false;
    bytes.remove_prefix(next.length);
  }
}

size_t utf8::count_valid(std::string_view bytes) {
  size_t count = 0;
  size_t offset = 0;
  for (; offset + kBlock <= bytes.size(); offset += kBlock)
    count += count_leads_in_block(&bytes[offset]);
  for (; offset + kWord <= bytes.size(); offset += kWord) {
    count += count_leads(load_word(&bytes[offset]));
  }
  for (; offset < bytes.size(); ++offset) count += is_continuation(bytes[offset]) ? 0 : 1;
  return count;
}

size_t utf8::offset_in_valid(std::string_view bytes, size_t index) {
  size_t offset = 0;
  for (; index >= kBlock && offset + kBlock <= bytes.size(); offset += kBlock)
    index -= count_leads_in_block(&bytes[offset]);
  for (; index >= kWord && offset + kWord <= bytes.size(); offset += kWord) {
    index -= count_leads(load_word(&bytes[offset]));
  }
  for (; offset < bytes.size(); ++offset) {
    if (!is_continuation(bytes[offset]) && index-- == 0) break;
  }
  return offset;
}

size_t utf8::char_start(std::string_view bytes, size_t offset) {
  if (offset >= bytes.size()) return offset;
  size_t start = offset;
  while (start > 0 && offset - start < kMaxLength - 1 && is_continuation(bytes[start])) --start;
  return start + decode(bytes, start).length > offset ? start : offset;
}

}  // namespace rb
