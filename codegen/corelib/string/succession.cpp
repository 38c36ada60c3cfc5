// String#succ, which counts in digits and letters, and String#upto.
#include <algorithm>
#include <charconv>
#include <optional>

#include "corelib/enumerable/enumerator.h"
#include "corelib/string/internal.h"
#include "corelib/string/unicode.h"

namespace rb {
namespace {

// One character counted up by one. With a carry, `next` is where it starts again.
struct Increment {
  uint32_t next;
  uint32_t carry;  // The character to put in front if nothing takes the carry; 0 for no carry.
};

std::optional<Increment> increment_alphanumeric(uint32_t code, Encoding encoding) {
  if (code == '9') return Increment{'0', '1'};
  if (code == 'z') return Increment{'a', 'a'};
  if (code == 'Z') return Increment{'A', 'A'};
  if (ascii::is_alnum(code)) return Increment{code + 1, 0};
  if (code <= INT8_MAX || encoding != Encoding::kUtf8 || !unicode::is_alphabetic(code)) {
    return std::nullopt;
  }
  // An alphabet is a run of letters, which may have a gap of one.
  for (const uint32_t next : {code + 1, code + 2}) {
    if (unicode::is_alphabetic(next)) return Increment{next, 0};
  }
  uint32_t first = code;
  while (unicode::is_alphabetic(first - 1)) --first;
  if (first == code) return std::nullopt;
  return Increment{first, first};
}

// A character stays within the codepoints that have its length.
Increment increment_any(uint32_t code, Encoding encoding) {
  if (code == (encoding == Encoding::kBinary ? 0xFFU : 0x7FU)) return {0, 1};
  switch (code) {
    case 0x7FF: return {0x80, 1};
    case 0xD7FF: return {0xE000, 0};
    case 0xFFFF: return {0x800, 1};
    case utf8::kMaxCodepoint: return {0x10000, 1};
    default: return {code + 1, 0};
  }
}

void put_character(String* string, size_t offset, size_t replaced, uint32_t code) {
  char bytes[utf8::kMaxLength] = {static_cast<char>(code)};
  const size_t length = string->encoding() == Encoding::kUtf8 ? utf8::encode(code, bytes) : 1;
  string_splice(string, offset, replaced, {bytes, length});
}

// Counts up from the right with the characters that `increment` accepts. False if there are none.
template <class Step>
bool count_up(const Text& text, String* result, const Step& increment) {
  size_t carry_offset = 0;
  uint32_t carry = 0;
  bool after_gap = false;
  for (size_t offset = text.size(); offset > 0;) {
    offset = text.previous(offset);
    const utf8::Char current = text.char_at(offset);
    // A carry crosses punctuation only between two letters or two digits.
    if (after_gap && ascii::is_alnum(carry) && ascii::is_alnum(current.codepoint) &&
        ascii::is_digit(carry) != ascii::is_digit(current.codepoint)) {
      break;
    }
    const std::optional<Increment> step =
        current.valid ? increment(current.codepoint, text.encoding) : std::optional<Increment>();
    after_gap = !step;
    if (!step) continue;
    put_character(result, offset, current.length, step->next);
    if (step->carry == 0) return true;
    carry = step->carry;
    carry_offset = offset;
  }
  if (carry != 0) put_character(result, carry_offset, 0, carry);
  return carry != 0;
}

// A number without leading zeros.
std::optional<int64_t> as_counter(std::string_view bytes) {
  int64_t number = 0;
  if (bytes.empty() || !ascii::is_digit(bytes[0]) || (bytes[0] == '0' && bytes.size() > 1)) {
    return std::nullopt;
  }
  const auto [end, error] = std::from_chars(bytes.begin(), bytes.end(), number);
  return error == std::errc() && end == bytes.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

String* string_succ(const String* string) {
  const Text text = string->text();
  String* result = string_new(text.bytes, text.encoding);
  if (text.size() > 0 && !count_up(text, result, increment_alphanumeric) &&
      !count_up(text, result, increment_any)) {
    put_character(result, 0, 0, 1);
  }
  return result;
}

void string_upto(const String* first, const String* last, bool exclusive,
                 bool (*visit)(void* data, String* each), void* data) {
  const Text from = first->text();
  const Text to = string_dup(last)->text();
  const auto emit = [&](String* each) {
    poll();
    return visit(data, each);
  };
  if (from.size() == 1 && to.size() == 1 && from.is_ascii() && to.is_ascii()) {
    for (int code = +from.bytes[0]; code < to.bytes[0] + int{!exclusive}; ++code) {
      const auto byte = static_cast<char>(code);
      if (!emit(string_new({&byte, 1}, from.encoding))) return;
    }
    return;
  }
  const std::optional<int64_t> low = as_counter(from.bytes);
  const std::optional<int64_t> high = as_counter(to.bytes);
  if (low && high) {
    StringBuilder digits(Encoding::kUsAscii);
    for (int64_t number = *low; number - int{!exclusive} < *high; ++number) {
      digits.append_integer(number);
      if (!emit(digits.finish())) return;
    }
    return;
  }
  if (string_compare(first, last) > 0) return;
  const String* after_last = string_succ(last);
  for (String* current = string_dup(first); !string_equal(current, after_last);) {
    const bool is_last = current->view() == to.bytes;
    if (is_last && exclusive) return;
    String* next = string_succ(current);
    if (!emit(current) || is_last || next->size() > to.size() || next->size() == 0) return;
    current = next;
  }
}

void define_string_succession() {
  def(cString, {"succ", "next"}, string_succ);
  def(cString, {"succ!", "next!"}, [](String* self) {
    string_replace(self, string_succ(self));
    return self;
  });
  def_iterator(cString, "upto", [](String* self, Value last, Optional exclusive, Block block) {
    const auto yield = [](void* data, String* each) {
      (*static_cast<Block*>(data))(each);
      return true;
    };
    string_upto(self, string_argument(last), exclusive.value_or(kFalse).truthy(), yield, &block);
    return self;
  });
}

}  // namespace rb
