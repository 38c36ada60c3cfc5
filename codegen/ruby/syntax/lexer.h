// Splits source text into tokens, one at a time, as the parser asks for them.
//
// The lexer does not guess whether `/`, `%`, `<<`, `?` or `:` starts a literal: it always yields
// the operator, and a quote is a token of its own. Where the parser wants a value, it seeks back
// to such a token and reads the literal through the character interface.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ruby/syntax/source.h"

namespace heddle::ruby {

struct Token {
  enum class Type : uint8_t {
    End,
    Newline,  // also ';'
    Integer,
    Float,
    Identifier,
    Constant,
    Keyword,
    InstanceVariable,
    ClassVariable,
    GlobalVariable,
    Punctuation,
  };

  Type type = Type::End;
  std::string_view text;
  Position position;
  bool space_before = false;

  bool is_word() const {
    return type == Type::Identifier || type == Type::Constant || type == Type::Keyword;
  }
};

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
inline bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
inline bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
inline bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || is_upper(c) || c == '_' || !is_ascii(c);
}
inline bool continues_name(char c) { return starts_name(c) || is_digit(c); }
// The value of a digit in any radix up to 16, or 16 for another character.
int digit_value(char c);
bool is_keyword(std::string_view word);
bool is_numbered_parameter(std::string_view word);
// Whether a program may give this name to a variable or parameter of its own.
bool is_local_name(std::string_view word);

class Lexer {
 public:
  explicit Lexer(const Source& source);

  Token next();
  // What follows `__END__`, once the End token has been read.
  std::optional<std::string_view> data() const { return data_; }

  // ---- The character interface. The cursor rests just after the last token.

  uint32_t offset() const { return offset_; }
  void seek(uint32_t offset) { offset_ = offset; }
  bool at_end() const { return offset_ >= text_.size(); }
  std::string_view rest() const { return text_.substr(offset_); }
  char peek(size_t ahead = 0) const {
    return offset_ + ahead < text_.size() ? text_[offset_ + ahead] : '\0';
  }
  // Taking a newline also steps over the bodies of the heredocs that its line opened.
  char take();
  bool take_if(char c);
  // Reads a method name as `def`, `alias` and symbols spell it: `a`, `a?`, `a=`, `[]=`, `+@`.
  // Returns an empty name if there is none.
  std::string_view take_method_name();
  // Reads what follows a backslash in a double-quoted string, and appends the bytes that it means.
  void take_escape(std::string& bytes);

  // Moves to where the body of a heredoc opened at the cursor starts. Returns the old cursor.
  uint32_t enter_heredoc();
  // Goes back to `opener`; the next newline will continue from the present cursor.
  void leave_heredoc(uint32_t opener);

  Position position() const;
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  void skip_blanks();
  void skip_empty_lines();
  void skip_embedded_document();
  bool line_continues_expression() const;
  bool at_line_start() const { return offset_ == 0 || text_[offset_ - 1] == '\n'; }

  Token::Type scan_token();
  Token::Type scan_word();
  Token::Type scan_number();
  void scan_digits(int radix);
  Token::Type scan_attribute();
  Token::Type scan_global();
  void scan_name();

  unsigned take_number(int radix, int min_digits, int max_digits);
  char take_escaped_byte(int modifiers_left);
  void take_unicode_escape(std::string& bytes);

  const Source& source_;
  std::string_view text_;
  std::vector<uint32_t> line_starts_;
  uint32_t offset_ = 0;
  uint32_t after_heredocs_ = 0;  // where the next line really starts, or 0
  std::optional<std::string_view> data_;
};

}  // namespace heddle::ruby
