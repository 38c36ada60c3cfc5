// Reads magic comments and validates UTF-8.
#include "ruby/syntax/encoding.h"

#include <algorithm>
#include <string>

#include "ruby/syntax/lexer.h"

namespace heddle::ruby {
namespace {

// The length of the well-formed UTF-8 character that starts `text`, or 0.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  const size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || text.size() < length) return 0;
  unsigned code_point = lead & (0x7F >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xC0) != 0x80) return 0;
    code_point = code_point << 6 | (byte & 0x3F);
  }
  constexpr unsigned kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
  return code_point < kSmallest[length] || code_point > 0x10FFFF || is_surrogate ? 0 : length;
}

// The line itself is not shown, since it is not text.
void require_text(const Source& source, std::string_view code, bool is_ascii) {
  size_t line = 1;
  size_t column = 1;
  while (!code.empty()) {
    const size_t length = character_length(code);
    if (length == 0 || (is_ascii && length > 1)) {
      throw CompileError(
          source.path() + ":" + std::to_string(line) + ":" + std::to_string(column),
          is_ascii ? "invalid US-ASCII in the source" : "invalid UTF-8 in the source");
    }
    if (code.front() == '\n') ++line;
    column = code.front() == '\n' ? 1 : column + 1;
    code.remove_prefix(length);
  }
}

// Names and values in magic comments ignore case, and take '-' for '_'.
std::string normalised(std::string_view comment) {
  std::string result(comment);
  for (char& c : result) c = c == '-' ? '_' : is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

// The word after `name:` or `name=` in a comment, or nothing.
std::string_view setting(std::string_view comment, std::string_view name) {
  const size_t found = comment.find(name);
  if (found == std::string_view::npos) return {};
  comment.remove_prefix(found + name.size());
  const auto skip_spaces = [&] {
    while (!comment.empty() && is_space(comment.front())) comment.remove_prefix(1);
  };
  skip_spaces();
  if (!comment.starts_with(':') && !comment.starts_with('=')) return {};
  comment.remove_prefix(1);
  skip_spaces();
  return {comment.begin(), std::find_if_not(comment.begin(), comment.end(), continues_name)};
}

MagicComments read_magic_comments(const Source& source) {
  const std::string_view text = source.text();
  const uint32_t encoding_line = text.starts_with("#!") ? 2 : 1;
  MagicComments magic;
  for (Position at; at.offset < text.size(); ++at.line) {
    const std::string_view line = text.substr(at.offset, text.find('\n', at.offset) - at.offset);
    const auto first = std::find_if_not(line.begin(), line.end(), is_space);
    if (first != line.end() && *first != '#') break;

    const std::string comment = normalised(line);
    const std::string_view frozen = setting(comment, "frozen_string_literal");
    if (!frozen.empty()) magic.frozen_string_literal = frozen == "true";
    const std::string_view encoding = at.line == encoding_line ? setting(comment, "coding") : "";
    if (encoding == "binary" || encoding == "ascii_8bit") {
      magic.binary = true;
    } else if (encoding == "us_ascii" || encoding == "ascii") {
      magic.us_ascii = true;
    } else if (!encoding.empty() && !encoding.starts_with("utf_8")) {
      throw CompileError(source, at,
                         "an encoding other than UTF-8, US-ASCII and binary is not supported");
    }
    at.offset += line.size() + 1;
  }
  return magic;
}

}  // namespace

MagicComments check_encoding(const Source& source) {
  const std::string_view code = source.text().substr(0, source.text().find("\n__END__\n"));
  if (code.find('\0') != std::string_view::npos) {
    throw CompileError(source.path(), "a binary file, not Ruby source");
  }
  // Such a file would be one line, and often one comment.
  if (code.find('\n') == std::string_view::npos && code.find('\r') != std::string_view::npos) {
    throw CompileError(source.path(), "lines end in CR alone; save the file with LF or CRLF");
  }
  const MagicComments magic = read_magic_comments(source);
  if (!magic.binary) require_text(source, code, magic.us_ascii);
  return magic;
}

}  // namespace heddle::ruby
