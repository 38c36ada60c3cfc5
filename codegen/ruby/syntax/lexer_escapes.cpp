// Backslash escapes in double-quoted strings.
#include "ruby/syntax/lexer.h"

namespace heddle::ruby {
namespace {

void append_utf8(std::string& bytes, unsigned code_point) {
  if (code_point < 0x80) {
    bytes += static_cast<char>(code_point);
    return;
  }
  constexpr unsigned kLeadBits[] = {0, 0xC0, 0xE0, 0xF0};
  int trailing = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  bytes += static_cast<char>(kLeadBits[trailing] | (code_point >> (6 * trailing)));
  while (trailing-- > 0) bytes += static_cast<char>(0x80 | ((code_point >> (6 * trailing)) & 0x3F));
}

}  // namespace

void Lexer::take_escape(std::string& bytes) {
  constexpr int kMaxModifiers = 2;  // as in \M-\C-a
  if (take_if('\n')) return;
  if (take_if('u')) return take_unicode_escape(bytes);
  bytes += take_escaped_byte(kMaxModifiers);
}

unsigned Lexer::take_number(int radix, int min_digits, int max_digits) {
  unsigned value = 0;
  int digits = 0;
  for (; digits < max_digits && digit_value(peek()) < radix; ++digits) {
    value = value * radix + digit_value(take());
  }
  if (digits < min_digits) fail("too few digits in this escape sequence");
  return value;
}

char Lexer::take_escaped_byte(int modifiers_left) {
  if (digit_value(peek()) < 8) return static_cast<char>(take_number(8, 1, 3));
  const char letter = take();
  switch (letter) {
    case 'a': return '\a';
    case 'b': return '\b';
    case 'e': return '\x1B';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 's': return ' ';
    case 't': return '\t';
    case 'v': return '\v';
    case 'x': return static_cast<char>(take_number(16, 1, 2));
    case 'c':
    case 'C':
    case 'M': break;
    default: return letter;
  }
  if (modifiers_left == 0 || (letter != 'c' && !take_if('-')) || !is_ascii(peek())) {
    fail("invalid control or meta escape sequence");
  }
  const char operand = take_if('\\') ? take_escaped_byte(modifiers_left - 1) : take();
  if (letter == 'M') return static_cast<char>(operand | 0x80);
  return operand == '?' ? '\x7F' : static_cast<char>(operand & 0x9F);
}

void Lexer::take_unicode_escape(std::string& bytes) {
  const auto append = [&](unsigned code_point) {
    const bool is_surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
    if (code_point > 0x10FFFF || is_surrogate) fail("invalid Unicode code point");
    append_utf8(bytes, code_point);
  };
  if (!take_if('{')) return append(take_number(16, 4, 4));
  while (!take_if('}')) {
    if (take_if(' ') || take_if('\t')) continue;
    append(take_number(16, 1, 6));
    if (digit_value(peek()) < 16) fail("too many digits in this escape sequence");
  }
}

}  // namespace heddle::ruby
