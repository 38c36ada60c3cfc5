// Escape sequences in both directions, and the grammar of symbols that need no quotes.
#include "corelib/string/escape.h"

#include <algorithm>

#include "corelib/string/builder.h"
#include "corelib/string/unicode.h"

namespace rb {
namespace {

// Each character of the first is written as a backslash and its partner in the second.
constexpr std::string_view kEscapedCharacters = "\"\\\n\r\t\f\v\b\a\x1B";
constexpr std::string_view kEscapeLetters = "\"\\nrtfvbae";

enum class Style { kInspect, kDump };

bool starts_interpolation(std::string_view rest) {
  return rest.starts_with("#{") || rest.starts_with("#$") || rest.starts_with("#@");
}

void append_unicode_escape(StringBuilder& out, uint32_t codepoint) {
  if (codepoint <= 0xFFFF) return append_hex(out, "\\u", codepoint, 4);
  append_hex(out, "\\u{", codepoint, 1);
  out.append('}');
}

void append_ascii(StringBuilder& out, std::string_view rest, bool unicode_controls) {
  const char c = rest[0];
  if (ascii::is_print(c) && c != '"' && c != '\\') {
    if (starts_interpolation(rest)) out.append('\\');
    out.append(c);
  } else if (const size_t index = kEscapedCharacters.find(c); index != std::string_view::npos) {
    out.append('\\');
    out.append(kEscapeLetters[index]);
  } else if (unicode_controls) {
    append_unicode_escape(out, c);
  } else {
    append_hex(out, "\\x", c, 2);
  }
}

void append_quoted(StringBuilder& out, const Text& text, Style style) {
  const bool is_unicode = text.encoding == Encoding::kUtf8;
  out.append('"');
  for (size_t offset = 0; offset < text.size();) {
    const utf8::Char next = text.char_at(offset);
    if (next.codepoint < 0x80) {
      append_ascii(out, text.bytes.substr(offset), is_unicode && style == Style::kInspect);
    } else if (!is_unicode || !next.valid) {
      append_hex(out, "\\x", next.codepoint, 2);
    } else if (style == Style::kInspect && unicode::is_printable(next.codepoint)) {
      out.append(text.bytes.substr(offset, next.length));
    } else {
      append_unicode_escape(out, next.codepoint);
    }
    offset += next.length;
  }
  out.append('"');
}

// Takes from `fewest` to `most` hexadecimal digits off `rest`.
bool take_hex(std::string_view& rest, size_t fewest, size_t most, uint32_t& value) {
  size_t count = 0;
  for (value = 0; count < most && count < rest.size(); ++count) {
    const int digit = ascii::digit_value(rest[count]);
    if (digit >= 16) break;
    value = value * 16 + digit;
  }
  rest.remove_prefix(count);
  return count >= fewest;
}

// `rest` follows a `\u`.
bool take_unicode_escape(StringBuilder& out, std::string_view& rest) {
  const bool braced = rest.starts_with('{');
  do {
    if (braced) rest.remove_prefix(1);
    uint32_t codepoint;
    if (!take_hex(rest, braced ? 1 : 4, braced ? 6 : 4, codepoint)) return false;
    if (!utf8::is_scalar(codepoint)) return false;
    out.append_codepoint(codepoint);
  } while (braced && rest.starts_with(' '));
  if (!braced) return true;
  if (!rest.starts_with('}')) return false;
  rest.remove_prefix(1);
  return true;
}

bool is_identifier(std::string_view name) {
  if (name.empty() || ascii::is_digit(name[0])) return false;
  for (size_t offset = 0; offset < name.size();) {
    const utf8::Char next = utf8::decode(name, offset);
    const bool allowed = next.codepoint < 0x80
                             ? ascii::is_alnum(next.codepoint) || next.codepoint == '_'
                             : next.valid && unicode::is_printable(next.codepoint);
    if (!allowed) return false;
    offset += next.length;
  }
  return true;
}

// What may follow a `$`.
bool is_global_name(std::string_view name) {
  constexpr std::string_view kPunctuation = "~*$?!@/\\;,.=:<>\"&`'+0";
  if (name.size() == 1 && kPunctuation.find(name[0]) != std::string_view::npos) return true;
  if (name.size() == 2 && name[0] == '-') return ascii::is_alnum(name[1]) || name[1] == '_';
  if (name.empty() || name[0] == '0') return false;
  return is_identifier(name) || std::all_of(name.begin(), name.end(), ascii::is_digit);
}

bool is_operator(std::string_view name) {
  static constexpr std::string_view kOperators[] = {
      "+",  "-", "*",  "/", "%",  "**",  "+@", "-@",  "~",  "!",  "&",  "|",  "^",   "<<",
      ">>", "<", "<=", ">", ">=", "<=>", "==", "===", "!=", "=~", "!~", "[]", "[]=", "`"};
  return std::find(std::begin(kOperators), std::end(kOperators), name) != std::end(kOperators);
}

}  // namespace

void append_hex(StringBuilder& out, std::string_view prefix, uint32_t value, int digits) {
  while (digits < 8 && value >> (4 * digits) != 0) ++digits;
  out.append(prefix);
  while (digits-- > 0) out.append("0123456789ABCDEF"[(value >> (4 * digits)) & 0xF]);
}

void append_inspected_text(StringBuilder& out, const Text& text) {
  append_quoted(out, text, Style::kInspect);
}

void append_dumped_text(StringBuilder& out, const Text& text) {
  append_quoted(out, text, Style::kDump);
}

const char* append_undumped_text(StringBuilder& out, std::string_view dumped) {
  constexpr const char* kNotDumped =
      R"(invalid dumped string; not wrapped with '"' nor '"...".force_encoding("...")' form)";
  if (!ascii::is_ascii(dumped)) return "non-ASCII character detected";
  if (dumped.size() < 2 || dumped[0] != '"') return kNotDumped;
  std::string_view rest = dumped.substr(1);
  while (!rest.empty() && rest[0] != '"') {
    if (rest[0] != '\\' || rest.size() == 1) {
      out.append(rest[0]);
      rest.remove_prefix(1);
      continue;
    }
    const char letter = rest[1];
    rest.remove_prefix(2);
    if (const size_t index = kEscapeLetters.find(letter); index != std::string_view::npos) {
      out.append(kEscapedCharacters[index]);
    } else if (letter == 'u') {
      if (!take_unicode_escape(out, rest)) return "invalid Unicode escape";
    } else if (letter == 'x') {
      uint32_t byte;
      if (!take_hex(rest, 2, 2, byte)) return "invalid hex escape";
      out.append(static_cast<char>(byte));
    } else {
      if (letter != '#') out.append('\\');
      out.append(letter);
    }
  }
  if (rest.empty()) return "unterminated dumped string";
  return rest.size() == 1 ? nullptr : kNotDumped;
}

bool is_plain_symbol_key(std::string_view name) {
  if (name.ends_with('?') || name.ends_with('!')) name.remove_suffix(1);
  return is_identifier(name);
}

bool is_plain_symbol(std::string_view name) {
  if (is_plain_symbol_key(name) || is_operator(name)) return true;
  if (name.starts_with('$')) return is_global_name(name.substr(1));
  if (name.starts_with('@')) return is_identifier(name.substr(name.starts_with("@@") ? 2 : 1));
  return name.ends_with('=') && is_identifier(name.substr(0, name.size() - 1));
}

}  // namespace rb
